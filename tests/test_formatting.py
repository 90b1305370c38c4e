import pytest

from tuirl.errors import UsageError
from tuirl.formatting import (
    format_count,
    format_duration,
    format_long_count,
    parse_count,
    parse_duration,
)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("8h", 28_800),
        ("1h30m", 5400),
        ("1h30", 5400),
        ("90 min", 5400),
        (" 1.5 Hours ", 5400),
        ("1 hour and 30 minutes", 5400),
        ("2d", 172_800),
        ("0.5s", 0.5),
    ],
)
def test_parse_duration_accepts_common_formats(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "8", "-1h", "1,5h", "8 parsecs", "h", "1:30", "nan s"])
def test_parse_duration_rejects_invalid_text(text):
    with pytest.raises(UsageError, match="not a duration"):
        parse_duration(text)


@pytest.mark.parametrize("text", ["50000", "50,000", "50_000", "50 000", "5e4", "50k", "0.05M"])
def test_parse_count_accepts_common_formats(text):
    assert parse_count(text) == 50_000


@pytest.mark.parametrize("text", ["", "-5", "1.5", "50.000", "5,00", "many", "inf"])
def test_parse_count_rejects_invalid_text(text):
    with pytest.raises(UsageError, match="not a count"):
        parse_count(text)


def test_format_count_and_duration_abbreviate_values():
    assert [format_count(number) for number in (950, 9500, 95_000, 999_900, 1.2e12)] == [
        *("950", "9,500", "95k", "1M", "1.2T")
    ]
    assert [format_duration(seconds) for seconds in (0.25, 59.7, 90, 28_800)] == [
        "0.25s",
        "1m",
        "1m30s",
        "8h",
    ]


@pytest.mark.parametrize(
    ("number", "expected"),
    [(999_999, "999,999"), (9_500_000, "9.5M"), (10**15 - 1, "1e15"), (6 * 10**21, "6e21")],
)
def test_long_count_is_abbreviated_from_a_million(number, expected):
    assert format_long_count(number) == expected
