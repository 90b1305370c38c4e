"""Parsing and formatting of numbers, durations, counts, sizes and timestamps."""

import math
import re
import time
from fractions import Fraction

from tuirl.errors import UsageError

SECONDS_PER_UNIT = {
    name: seconds
    for names, seconds in (
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86400),
    )
    for name in names.split()
}
QUANTITY_PATTERN = r"(\d+(?:\.\d*)?|\.\d+)\s*([a-z]+)"


def parse_duration(text: str) -> float:
    """Return the seconds in `text`, such as `8h`, `1h30m`, `90 min` or `1 hour and 30 minutes`."""
    normalized = re.sub(r"(\d\s*h\s*\d\d)$", r"\1m", text.strip().lower())
    parts = re.findall(QUANTITY_PATTERN, normalized)
    full_match = re.fullmatch(rf"(?:{QUANTITY_PATTERN}(?:,?\s+(?:and\s+)?)?)+", normalized)
    if not full_match or any(unit not in SECONDS_PER_UNIT for _, unit in parts):
        raise UsageError(f"{text!r} is not a duration; give a unit, as in 45s, 90 min, 1h30m or 8h")
    return sum(float(amount) * SECONDS_PER_UNIT[unit] for amount, unit in parts)


def parse_count(text: str) -> int:
    """Return the integer in `text`, such as `50000`, `50,000`, `50_000`, `5e4` or `50k`."""
    normalized = re.sub(r"(?<=\d)[,_ ](?=\d{3}(?!\d))", "", text.strip().lower())
    if match := re.fullmatch(r"(\d{1,30}(?:\.\d{1,30})?(?:e\+?\d{1,2})?) ?([kmbt]?)", normalized):
        number = Fraction(match[1]) * 1000 ** " kmbt".index(match[2] or " ")
        if number.denominator == 1 and not re.fullmatch(r"\d+\.\d{3}", normalized):
            return int(number)
    raise UsageError(f"{text!r} is not a count; give a whole number, as in 50000 or 2M")


def format_duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.2g}s" if seconds >= 0.001 else "0s"
    minutes, remaining_seconds = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m{remaining_seconds:02}s" if remaining_seconds else f"{minutes}m"
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes:02}m" if minutes else f"{hours}h"


def format_count(number: float) -> str:
    """Format `number` in at most five characters: 950, 9,500, 95k, 9.5M, 1e22."""
    if number >= 0.9995e15:
        return f"{number:.0e}".replace("+", "")
    for magnitude, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if number >= magnitude * 0.9995:
            return f"{number / magnitude:.3g}{suffix}"
    return f"{number / 1e3:.3g}k" if number >= 10_000 else f"{number:,.0f}"


def format_long_count(number: int) -> str:
    """Format `number` in full below a million, and otherwise like `format_count`."""
    return f"{number:,}" if number < 1e6 else format_count(number)


def format_bytes(size_bytes: int) -> str:
    return f"{size_bytes / 1e6:,.1f} MB" if size_bytes >= 1e6 else f"{size_bytes / 1e3:.0f} kB"


def format_number(number: float) -> str:
    """Format `number` with four significant digits, but as 12,345 rather than 1.234e+04."""
    return f"{number:,.0f}" if 9_999 < abs(number) < 1e9 else f"{number:.4g}"


def format_significant(number: float, digit_count: int) -> str:
    number = round(number, 9)
    return (
        f"{number:,.0f}" if abs(number) >= 10 ** (digit_count - 1) else f"{number:z.{digit_count}g}"
    )


def format_compact_number(value: float, width: int) -> str:
    """Format `value` with up to three decimals in `width` characters, or return an ellipsis."""
    for decimals in (3, 2, 1, 0):
        text = f"{value:z.{decimals}f}"
        text = text.replace("0.", ".") if abs(float(text)) < 1 else text
        if len(text) <= min(width, 5) or (not decimals and len(text) <= width):
            return text
    return "…"


def format_signed(number: float) -> str:
    return f"{number:+z.2f}" if abs(number) < 1000 else f"{number:+.3g}"


def format_return(value: float, decimals: int = 6) -> str:
    if math.isinf(value):
        return f"unbounded ({'+' if value > 0 else '-'}∞)"
    return f"{value:.{decimals}g}" if 0 < abs(value) < 0.001 else f"{value:z,.{decimals}f}"


def format_short_return(value: float) -> str:
    return format_number(value + 0.0) if value == 0 or 0.001 <= abs(value) < 1e9 else f"{value:.2g}"


def format_probability(probability: float) -> str:
    """Format `probability` as a percentage that is 0% or 100% only within floating-point error."""
    if 1e-12 < probability < 0.0005:
        return "under 0.1%"
    return "over 99.9%" if 0.9995 <= probability < 1 - 1e-6 else f"{probability:.1%}"


def format_short_quantity(number: int, noun: str) -> str:
    """Format like `format_quantity`, with `number` abbreviated by `format_count`."""
    return f"{format_count(number)} {noun}{'' if number == 1 else 's'}"


def format_long_quantity(number: int, noun: str) -> str:
    """Format like `format_quantity`, with `number` abbreviated by `format_long_count`."""
    return f"{format_long_count(number)} {noun}{'' if number == 1 else 's'}"


def format_quantity(number: int, noun: str) -> str:
    """Return `number` followed by `noun`, pluralised unless `number` is 1."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_progress_bar(fraction: float, width: int) -> str:
    filled_width = round(fraction * width)
    return "█" * filled_width + "░" * (width - filled_width)


def sanitize_text(text: str) -> str:
    """Replace control characters in untrusted `text`, to prevent terminal escape injection."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", text)


def format_timestamp(unix_time: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(unix_time))


def format_possessive(name: str, noun: str) -> str:
    """Return a title: `Wren's mind`, or `The mind of Wren trained` if `name` has several words."""
    return f"The {noun} of {name}" if " " in name else f"{name}'s {noun}"
