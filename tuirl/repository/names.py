"""Agent name validation. A name is also a file name, so it must be valid on every platform."""

import re
import unicodedata

from tuirl.errors import UsageError
from tuirl.registry.user_games import remove_digest

MAX_NAME_LENGTH = 50
FORBIDDEN_CHARACTERS = r'/\:*?"<>|'
WINDOWS_DEVICE_PATTERN = r"(con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]) *(\..*)?"


def normalize_name(name: str) -> str:
    """Return a comparison key for `name` that ignores letter case and Unicode normalization
    form.
    """
    return unicodedata.normalize("NFC", name.strip().casefold())


def validate_name(name: str) -> str:
    """Return `name` stripped and in NFC form, or raise `UsageError` if it is invalid."""
    name = unicodedata.normalize("NFC", name.strip())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise UsageError(f"a name must have 1 to {MAX_NAME_LENGTH} characters, not {len(name)}")
    for character in name:
        if _is_forbidden_character(character):
            raise UsageError(f"a name cannot contain {character!r}, as {name!r} does")
    if name.startswith(".") or name.endswith("."):
        raise UsageError(f"a name cannot begin or end with a dot, as {name!r} does")
    if re.fullmatch(WINDOWS_DEVICE_PATTERN, name, re.I):
        raise UsageError(f"{name!r} cannot be a file's name on Windows; choose another name")
    return name


def sanitize_name(text: str, suffix: str = "") -> str:
    """Return the valid name closest to `text` that ends in `suffix`."""
    text = "".join("-" if _is_forbidden_character(character) else character for character in text)
    text = text[: MAX_NAME_LENGTH - len(suffix)].strip(". ") or "agent"
    if re.fullmatch(WINDOWS_DEVICE_PATTERN, text + suffix, re.I):
        return sanitize_name(f"agent {text}", suffix)
    return validate_name(text + suffix)


def get_default_name(environment_name: str, learner_name: str) -> str:
    """Return the agent name that `tuirl train` uses when none is specified."""
    return sanitize_name(remove_digest(environment_name), f"-{learner_name}")


def _is_forbidden_character(character: str) -> bool:
    return character in FORBIDDEN_CHARACTERS or not character.isprintable()
