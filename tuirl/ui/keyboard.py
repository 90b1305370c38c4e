"""Maps the keys of other keyboard layouts to the key names that bindings use."""

from textual.keys import _character_to_key as get_key_name

LAYOUT_ROWS = (
    ("йцукенгшщзхъ", "qwertyuiop[]"),  # Russian
    ("фывапролджэ", "asdfghjkl;'"),
    ("ячсмитьбю", "zxcvbnm,."),
    ("іїєў", "s]'o"),  # Ukrainian and Belarusian, where they differ from Russian
    ("ςερτυθιοπασδφγηξκλζχψωβνμ", "wertyuiopasdfghjklzxcvbnm"),  # Greek
    ("&é\"'(-è_çà", "1234567890"),  # AZERTY
    ("§", "6"),  # Belgian AZERTY
)
"""Pairs of a layout's characters and the US QWERTY characters on the same physical keys."""
QWERTY_KEYS = {
    get_key_name(character): get_key_name(qwerty_character)
    for row in LAYOUT_ROWS
    for character, qwerty_character in zip(*row, strict=True)
}
CASE_MODIFIERS = ("shift", "caps_lock")


def normalize_case(key: str) -> str:
    """Return `key` with a letter in lower case and without Shift or Caps Lock."""
    *modifiers, name = key.split("+")
    if (
        len(name) == 1
        and name.isalpha()
        and all(modifier in CASE_MODIFIERS for modifier in modifiers)
    ):
        return name.lower()
    return key


def translate_to_qwerty(key: str) -> str:
    """Return the name of the US QWERTY key at the position of `key`, with the same modifiers."""
    *modifiers, name = key.split("+")
    return "+".join([*modifiers, QWERTY_KEYS.get(name, name)])
