"""Habits: patterns in a human's games that pass a significance test.

Every test is one-sided. Their p-values share one Benjamini-Hochberg correction, with a false
discovery rate low enough to allow for a new look after every game.
"""

from collections.abc import Iterator, Sequence
from math import comb
from typing import NamedTuple

import numpy as np
lazy from scipy.special import bdtr, bdtrc

from tuirl.array_types import Bools
from tuirl.environments.board.two_player import WIN, TwoPlayerGame
from tuirl.learners.board.player_model.features import LOG_POTENTIAL_BASE
from tuirl.learners.board.player_model.lines import COLUMN, DIAGONAL, ROW, LineCounts, LineGame
from tuirl.learners.board.player_model.positions import (
    Decisions,
    collect_decisions,
    get_visible_states,
    list_transitions,
)
from tuirl.learners.replay_buffer import GameRecord

MIN_GAME_COUNT, MAX_GAME_COUNT = 5, 50
"""The games below which nothing is reported, and the number of latest games that are tested."""
FALSE_DISCOVERY_RATE = 0.02
ORDINARY_FOLLOW_FRACTION = 0.65
"""The null hypothesis for following a move: this fraction of the way from chance to always."""
ORDINARY_WIN_RATE = 0.8
"""The null hypothesis for the rate at which immediate wins are taken."""
ORDINARY_NEGLECT_RATE = 0.55
"""The null hypothesis for the rate of moves that ignore one direction, where it matters."""
COMPLETION_FACTOR, NEAR_MAXIMUM_FRACTION = 100, 0.9
DIRECTION_LABELS = {
    ROW: ("rows", "along a row", "in a column or on a diagonal"),
    COLUMN: ("columns", "in a column", "along a row or a diagonal"),
    DIAGONAL: ("diagonals", "on a diagonal", "along a row or a column"),
}


class Habit(NamedTuple):
    name: str
    text: str
    p_value: float
    moves: tuple[int, ...]
    """The position of the latest example, in which the human is to move."""
    played_move: int
    missed_move: int | None
    """The move that the example called for, if the habit is an oversight."""


class HabitTest(NamedTuple):
    name: str
    text: str
    p_value: float
    is_example: Bools
    """By decision, whether it shows the habit."""
    required_mask: Bools | None = None
    """By decision and move, the moves that the position called for."""


def find_habits(environment: TwoPlayerGame, games: Sequence[GameRecord]) -> list[Habit]:
    """Return the significant habits in `games` (oldest first), most significant first."""
    if len(games) < MIN_GAME_COUNT:
        return []
    games = games[-MAX_GAME_COUNT:]
    decisions = collect_decisions(environment, games)
    tests = sorted(
        _test_line_habits(environment, decisions)
        if isinstance(environment, LineGame)
        else _test_state_habits(environment, decisions),
        key=lambda test: test.p_value,
    )
    habits = []
    for test in tests[: count_discoveries([test.p_value for test in tests])]:
        index = np.flatnonzero(test.is_example)[-1]
        moves = games[decisions.game_indices[index]].moves[: decisions.positions.plies[index]]
        mask = test.required_mask
        missed_move = None if mask is None else int(mask[index].argmax())
        habits.append(Habit(*test[:3], moves, int(decisions.moves[index]), missed_move))
    return habits


# These two replace `scipy.stats`, whose import takes longer than loading the rest of the profile.
def count_discoveries(p_values: Sequence[float]) -> int:
    """Return how many of the ascending `p_values` the Benjamini-Hochberg procedure accepts."""
    ranked = enumerate(p_values, 1)
    return max((k for k, p in ranked if p * len(p_values) <= k * FALSE_DISCOVERY_RATE), default=0)


def compute_hypergeometric_pmf(total: int, hit_count: int, draw_count: int) -> list[float]:
    """Return the probability of each number of hits in `draw_count` draws without replacement."""
    return [
        comb(hit_count, k) * comb(total - hit_count, draw_count - k) / comb(total, draw_count)
        for k in range(draw_count + 1)
    ]


def _test_line_habits(board: LineGame, decisions: Decisions) -> Iterator[HabitTest]:
    lines = LineCounts(board, decisions.positions)
    legal_mask = board.get_legal_action_mask(decisions.positions.states)

    def find_completing_moves(line_mask: Bools) -> Bools:
        return (lines.select_moves(lines.sum_by_cell(line_mask)) > 0) & legal_mask

    lacks_one = lines.missing_counts == 1
    wins, blocks = find_completing_moves(lacks_one)
    yield _test_missed_wins(decisions, wins)

    is_free, can_win = ~(wins | blocks).any(axis=1), wins.any(axis=1)
    must_block = ~can_win & blocks.any(axis=1)
    fork_blocks = lines.select_moves(lines.find_forks(1)[1]) & legal_mask
    has_attacked = _is_played(decisions, find_completing_moves(lines.missing_counts[0] == 2))
    # A threat of one's own postpones the need to prevent a fork.
    must_prevent_fork = is_free & fork_blocks.any(axis=1) & ~has_attacked

    def find_situations(line_mask: Bools) -> Bools:
        """Return, by type and decision, whether a line of `line_mask` calls for a move."""
        has_win, has_threat = find_completing_moves(lacks_one & line_mask).any(axis=2)
        has_fork = lines.find_forks(1, line_mask)[0].any(axis=1)
        return np.array([must_block & has_threat, must_prevent_fork & has_fork, has_win])

    required_masks = np.array([blocks, fork_blocks, wins])
    for direction, (plural, *labels) in DIRECTION_LABELS.items():
        has_direction = lines.geometry.directions == direction
        group, rest = find_situations(has_direction), find_situations(~has_direction)
        name = f"misses_{plural}"
        test = _test_blind_spot(name, labels, decisions, required_masks, group & ~rest, rest)
        best_moves = (
            _find_busiest_moves(lines, legal_mask, mask) for mask in (True, ~has_direction)
        )
        yield _combine_tests(test, _test_neglect(name, plural, decisions, *best_moves))

    for side, name, owner in (
        (1, "follows_rival", "your rival's"),
        (0, "follows_self", "your own"),
    ):
        last_pieces = lines.last_pieces[side]
        if board.has_gravity:
            last_columns = last_pieces.argmax(axis=1)[:, None] % board.width
            is_near = abs(np.arange(board.width) - last_columns) <= 1
            phrase = f"within one column of {owner} last move"
        else:
            is_near, phrase = (
                last_pieces @ lines.geometry.is_adjacent > 0,
                f"beside {owner} last move",
            )
        is_near &= (is_free & last_pieces.any(axis=1))[:, None]
        yield _test_following(name, phrase, decisions, is_near, legal_mask)


def _test_state_habits(environment: TwoPlayerGame, decisions: Decisions) -> Iterator[HabitTest]:
    """Yield the tests that need only the rules' interface."""
    positions = decisions.positions
    rows, moves, next_states = list_transitions(environment, positions)
    legal_mask, wins, is_near = np.zeros((3, len(positions.plies), environment.action_count), bool)
    legal_mask[rows, moves] = True
    for player_index in np.unique(positions.plies % 2).tolist():
        is_player = positions.plies[rows] % 2 == player_index
        results = environment.get_result(next_states[is_player], player_index)
        wins[rows[is_player], moves[is_player]] = results == WIN
    yield _test_missed_wins(decisions, wins)
    states, previous_states, _ = get_visible_states(environment, positions.histories)[
        rows
    ].swapaxes(0, 1)
    is_changed = get_visible_states(environment, next_states) != states
    is_near[rows, moves] = (is_changed & (states != previous_states)).any(axis=1)
    is_near &= ~wins.any(axis=1, keepdims=True)
    phrase = (
        "to change a cell that your rival has just changed"
        if environment.shape
        else "where your rival has just played"
    )
    yield _test_following("follows_rival", phrase, decisions, is_near, legal_mask)


def _is_played(decisions: Decisions, move_mask: Bools) -> Bools:
    return move_mask[np.arange(len(move_mask)), decisions.moves]


def _is_new(decisions: Decisions, move_mask: Bools) -> Bools:
    """Return False where `move_mask` repeats the previous turn's, as an oversight counts once."""
    is_repeat = (move_mask[1:] == move_mask[:-1]).all(axis=1) & (
        np.diff(decisions.game_indices) == 0
    )
    return np.append(True, ~is_repeat)


def _test_missed_wins(decisions: Decisions, wins: Bools) -> HabitTest:
    can_win = wins.any(axis=1) & _is_new(decisions, wins)
    has_won = can_win & _is_played(decisions, wins)
    return HabitTest(
        "misses_wins",
        f"You take {has_won.sum()} of {can_win.sum()} chances to win at once.",
        float(bdtr(has_won.sum(), can_win.sum(), ORDINARY_WIN_RATE)),
        can_win & ~has_won,
        wins,
    )


def _test_blind_spot(
    name: str,
    labels: Sequence[str],
    decisions: Decisions,
    required_masks: Bools,
    group: Bools,
    rest: Bools,
) -> HabitTest:
    """Test whether the required moves are found less often in `group` than in `rest`.

    The masks' first axis is the type of situation: a threat, a threatened fork and a win. Types
    differ in difficulty, so Fisher's exact test is stratified by type.
    """
    is_found = np.array([_is_played(decisions, mask) for mask in required_masks])
    is_new = np.array([_is_new(decisions, mask) for mask in required_masks])
    group, rest = group & is_new, rest & is_new
    group_counts, rest_counts, group_hits, rest_hits = (
        mask.sum(axis=1) for mask in (group, rest, group & is_found, rest & is_found)
    )
    distribution = np.ones(1)
    for total, hit_count, count in zip(
        group_counts + rest_counts, group_hits + rest_hits, group_counts, strict=True
    ):
        if count:
            stratum = compute_hypergeometric_pmf(total, hit_count, count)
            distribution = np.convolve(distribution, stratum)
    sentences = [
        f"You {verb} {group_hits[rows].sum()} of {group_counts[rows].sum()} {noun} {labels[0]}"
        + f", and {rest_hits[rows].sum()} of {rest_counts[rows].sum()} {labels[1]}"
        * bool(rest[rows].any())
        + "."
        for rows, verb, noun in ((slice(2), "block", "threats"), (slice(2, 3), "take", "wins"))
        if (group & ~is_found)[rows].any()
    ]
    return HabitTest(
        name,
        " ".join(sentences),
        min(1.0, float(distribution[: group_hits.sum() + 1].sum())),
        (group & ~is_found).any(axis=0),
        (required_masks & group[..., None]).any(axis=0),
    )


def _find_busiest_moves(lines: LineCounts, legal_mask: Bools, line_mask: Bools | bool) -> Bools:
    """Return the moves on which the fullest open lines of `line_mask` meet, for either side."""
    missing_counts = lines.missing_counts
    potentials = (missing_counts > 0) * np.exp((3 - missing_counts) * LOG_POTENTIAL_BASE)
    potentials[missing_counts == 1] *= COMPLETION_FACTOR
    totals = lines.select_moves(lines.sum_by_cell(potentials.sum(axis=0) * line_mask)) * legal_mask
    is_busiest: Bools = totals >= NEAR_MAXIMUM_FRACTION * totals.max(axis=1, keepdims=True)
    return legal_mask & is_busiest


def _test_neglect(
    name: str, plural: str, decisions: Decisions, best_mask: Bools, blind_mask: Bools
) -> HabitTest:
    """Test whether moves follow `blind_mask`, which ignores a direction, more than `best_mask`.

    This sign test uses quiet moves too, so it has power when few threats were made.
    """
    best_mask, blind_mask = best_mask & ~blind_mask, blind_mask & ~best_mask
    has_choice = best_mask.any(axis=1) & blind_mask.any(axis=1)
    is_best, is_blind = (
        has_choice & _is_played(decisions, mask) for mask in (best_mask, blind_mask)
    )
    is_counted = is_best | is_blind
    chances = blind_mask[is_counted].sum(axis=1) / (best_mask | blind_mask)[is_counted].sum(axis=1)
    null_rate = max(ORDINARY_NEGLECT_RATE, chances.sum() / max(1, len(chances)))
    return HabitTest(
        name,
        f"You pass over {is_blind.sum()} of {is_counted.sum()} moves that {plural} make stronger.",
        float(bdtrc(is_blind.sum() - 1, is_counted.sum(), null_rate)),
        is_blind,
        best_mask,
    )


def _combine_tests(first: HabitTest, second: HabitTest) -> HabitTest:
    """Return the Bonferroni combination of two tests of one habit, preferring `first`'s example."""
    texts = [first.text, second.text * (second.p_value < first.p_value)]
    return (first if first.is_example.any() else second)._replace(
        text=" ".join(filter(None, texts)), p_value=min(1.0, 2 * first.p_value, 2 * second.p_value)
    )


def _test_following(
    name: str, phrase: str, decisions: Decisions, is_near: Bools, legal_mask: Bools
) -> HabitTest:
    """Test whether the moves of `is_near` are chosen more often than ordinary play explains."""
    chances = (is_near & legal_mask).sum(axis=1) / legal_mask.sum(axis=1)
    has_choice = (chances > 0) & (chances < 1)
    has_followed = has_choice & _is_played(decisions, is_near)
    count, total, chance_count = has_followed.sum(), has_choice.sum(), chances[has_choice].sum()
    null_rate = 1 - (1 - ORDINARY_FOLLOW_FRACTION) * (1 - chance_count / max(1, int(total)))
    return HabitTest(
        name,
        f"You play {phrase} on {count} of {total} unforced moves; chance would give "
        f"{chance_count:.0f}.",
        float(bdtrc(count - 1, total, null_rate)),
        has_followed,
    )
