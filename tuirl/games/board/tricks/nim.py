"""The tricks of Nim with heaps of 3, 4 and 5."""

from tuirl.environments.board.nim import Nim
from tuirl.environments.board.two_player import GameState
from tuirl.games.board.controllers.tricks import Trick, TrickSet, find_forced_win_ply

CLEAN_SWEEP = Trick("Clean sweep", "it leaves you the only heap")
LAST_PAIR = Trick("Last pair", "leave it two single stones")
MIRROR = Trick("Mirror", "leave equal heaps, and copy it")
STAIRCASE = Trick("Staircase", "leave it 1, 2 and 3")
NEVER_IN_DOUBT = Trick("Never in doubt", "leave it 1, 4 and 5")


def _classify_nim_win(game: GameState[Nim]) -> Trick:
    """Classify `game` by the heaps at the start of the winner's unbroken run of winning
    positions.
    """
    ply = find_forced_win_ply(game)
    heap_sizes = game.copy_at_ply(ply + (ply % 2 == game.winner)).state.tolist()
    heaps = tuple(sorted(heap for heap in heap_sizes if heap))
    return {
        (): CLEAN_SWEEP,
        (1, 1): LAST_PAIR,
        (1, 2, 3): STAIRCASE,
        (1, 4, 5): NEVER_IN_DOUBT,
    }.get(heaps, MIRROR)


TRICK_SET = TrickSet(
    Nim(), [CLEAN_SWEEP, LAST_PAIR, MIRROR, STAIRCASE, NEVER_IN_DOUBT], _classify_nim_win
)
