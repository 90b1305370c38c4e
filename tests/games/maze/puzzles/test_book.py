from datetime import date, timedelta

import pytest

from tuirl.errors import UsageError
from tuirl.games.maze.puzzles.book import (
    find_puzzle,
    load_chapters,
    load_daily_puzzle,
    load_puzzles,
)
from tuirl.games.maze.puzzles.judge import Judge

SAMPLE_DATES = [date(2027, 3, 1) + timedelta(days) for days in range(6)]
RELEASED_KEYS = (
    "roadblock toll fork round-and-round moved-star bad-example impatient strange-ground thin-ice "
    "daredevil herding backwards way-out once-bitten missing-link vertigo honey off-the-path "
    "breadcrumbs planner grand-tour"
)
UNUSED_SEED = 77_777


@pytest.mark.parametrize(
    "puzzle", [*load_puzzles().values(), *map(load_daily_puzzle, SAMPLE_DATES)], ids=lambda p: p.key
)
def test_solution_passes_and_empty_attempt_fails_on_unused_seed(puzzle):
    def is_solved(pieces):
        return all(
            judge.create_attempt(pieces, UNUSED_SEED).run_to_completion() for judge in judges
        )

    judges = [Judge(part) for part in puzzle.parts]
    puzzle.validate_pieces(puzzle.solution)
    assert is_solved(puzzle.solution)
    assert not is_solved([])


def test_released_puzzles_keep_their_keys_and_numbers():
    assert " ".join([*load_puzzles()][:21]) == RELEASED_KEYS


def test_chapters_are_contiguous_and_cover_the_book():
    puzzles = [puzzle for chapter in load_chapters().values() for puzzle in chapter]
    assert puzzles == [*load_puzzles().values()]
    assert len(puzzles) >= 21 + 24
    assert 3 * sum(bool(puzzle.maze.slip) for puzzle in puzzles[21:]) >= len(puzzles[21:])


def test_exact_objective_is_used_only_after_practice():
    for puzzle in load_puzzles().values():
        if puzzle.aim.chance:
            assert puzzle.practice
            assert puzzle.aim.runs == 1


def test_daily_puzzles_are_unique_within_year():
    assert (
        len({load_daily_puzzle(SAMPLE_DATES[0] + timedelta(days)).map for days in range(365)})
        == 365
    )


def test_find_puzzle_rejects_unknown_key():
    with pytest.raises(UsageError, match="no puzzle"):
        find_puzzle("2027-02-30")
