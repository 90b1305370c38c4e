"""Decode user-supplied text files: mazes and Q tables."""

import math

lazy from charset_normalizer import from_bytes

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
"""In order of precedence."""


def decode_text(data: bytes) -> str | None:
    """Decode `data` with the first of `ENCODINGS` in which it is valid. Return None if binary."""
    # The library's own ranking measures resemblance to prose, which grids and numbers lack.
    matches = from_bytes(
        data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    return None if match is None or "\0" in str(match) else str(match).removeprefix("\ufeff")
