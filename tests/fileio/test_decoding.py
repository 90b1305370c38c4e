import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuirl.fileio.decoding import decode_text


@given(
    st.text("SG.█▓é \n", max_size=20)
    | st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"))
)
def test_decode_text_prefers_utf8(text):
    assert decode_text(text.encode()) == text


def test_decode_text_ignores_encoding_declaration():
    text = "# coding: cp1252\nS█G"
    assert decode_text(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_decode_text_reads_other_encodings(encoding):
    assert decode_text("S·é\n··G".encode(encoding)) == "S·é\n··G"
