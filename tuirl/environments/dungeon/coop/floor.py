"""The geometry and contents of a floor.

Rooms form a triangle, indexed in rows from the gate. Each has a left door (0) and a right door (1)
to the two rooms below it.
"""

from typing import NamedTuple

from tuirl.array_types import Ints
from tuirl.jit.decorators import jitable

MAX_DEPTH = 6
ROOM_DEPTHS = tuple(depth for depth in range(MAX_DEPTH + 1) for _ in range(depth + 1))
ROOM_COUNT = len(ROOM_DEPTHS)
GATE = 0
VAULT_GOLD = 120

GLINT, CLAWS = 1, -1
"""The omens. Each equals the sign of the gold that it indicates; 0 is no omen."""
OMENS = {GLINT: "glint", CLAWS: "claws"}
STAINS = ("soot", "rust", "ivy", "web")
STAIN_COUNT = len(STAINS)
# fmt: off
SOUNDS = (
    "bells", "buzzing", "chanting", "chimes", "clanking", "clicks", "creaks", "croaks",
    "drips", "drums", "echoes", "flutes", "gurgles", "hissing", "hooting", "humming",
    "knocks", "laughter", "murmurs", "purring", "rattles", "ringing", "rumbles", "rustling",
    "scraping", "sighs", "snores", "splashes", "squeaks", "ticking", "whistles", "wings",
)
SMELLS = (
    "apples", "ash", "bread", "brine", "cedar", "chalk", "cheese", "clay",
    "cloves", "fur", "garlic", "hay", "honey", "ink", "leather", "lemon",
    "mint", "musk", "oil", "onion", "peat", "pepper", "pine", "rain",
    "roses", "smoke", "soap", "tar", "thyme", "vinegar", "wax", "wine",
)
# fmt: on
SENSE_COUNT = len(SOUNDS)
"""The number of sounds, which equals the number of smells."""


class Floor(NamedTuple):
    """The true contents of a floor. Arrays are indexed by room."""

    gold: Ints
    """Positive for coins, a hoard or the vault, and negative for a trap."""
    is_coins: Ints
    """1 if the gold is visible from a distance and can be taken only once."""
    omens: Ints
    """Visible to the player only."""
    stains: Ints
    """A bit mask over `STAINS`, visible to both."""
    sounds: Ints
    smells: Ints
    key_room: int
    vault_room: int
    twist_omen: int
    twist_stain: int
    """The twist: `twist_omen` is false in rooms with this stain, and true elsewhere."""
    tie_bits: int
    """Random bits with which the companion breaks ties."""


@jitable
def get_next_room(room: int, door: int) -> int:
    return room + ROOM_DEPTHS[room] + 1 + door


@jitable
def get_column(room: int) -> int:
    depth = ROOM_DEPTHS[room]
    return room - depth * (depth + 1) // 2


@jitable
def get_leftmost_room(room: int, depth: int) -> int:
    """Return the leftmost room at `depth` that is reachable from `room`."""
    return depth * (depth + 1) // 2 + get_column(room)


@jitable
def is_reachable(room: int, target_room: int) -> bool:
    """Return whether `target_room` is `room` or lies on a route from it."""
    column_offset = get_column(target_room) - get_column(room)
    return 0 <= column_offset <= ROOM_DEPTHS[target_room] - ROOM_DEPTHS[room]


@jitable
def has_stain(stain_mask: int, stain: int) -> bool:
    return (stain_mask >> stain) & 1 == 1
