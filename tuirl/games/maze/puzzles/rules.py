"""Describe every rule of a puzzle, from its data."""

from collections.abc import Callable, Iterator

from tuirl.environments.maze.maze import CLIFF, OBSTACLE, PIT
from tuirl.formatting import format_quantity
from tuirl.games.maze.puzzles.judge import MAJORITY, SEED_COUNT
from tuirl.games.maze.puzzles.puzzle import ORDERED_FLAGS, ROLE_FLAGS, ROLE_GOALS, Puzzle

ENDING_FORMATS = {
    "home": "reach ★ within {}",
    "pit": "fall into ◎ within {}",
    "never": "still be lost after {}",
}
LEARNER_LABELS = {
    "q-learning": "Q-learner",
    "expected-sarsa": "Expected Sarsa",
    "prioritized-sweeping": "replans from its map",
}


def format_flag(puzzle: Puzzle, state: int) -> str:
    """Return the label of the flag in `state`, as it is drawn in the maze."""
    cell = puzzle.map_cells[state]
    if cell in ROLE_GOALS:
        return cell.upper()
    return "⚑" + cell * (cell in ORDERED_FLAGS + ROLE_FLAGS)


def iter_objective_clauses(puzzle: Puzzle) -> Iterator[str]:
    aim, ordered_count = puzzle.aim, puzzle.ordered_flag_count
    labels = [
        "★" * (puzzle.map_cells[state] in ROLE_GOALS) + format_flag(puzzle, state)
        for state in puzzle.flag_states
    ]
    if ordered_count:
        yield f"pass {' '.join(labels[:ordered_count])} in order"
    for label in dict.fromkeys(labels[ordered_count:]):
        verb = "end at" if "★" in label else "pass every" if labels.count(label) > 1 else "pass"
        yield f"{verb} {label}"
    if puzzle.flower_states:
        yield "keep off ✿"
    yield ENDING_FORMATS[aim.ending].format(format_quantity(aim.moves, "move"))
    if aim.chance:
        yield "every time" if aim.chance == 1 else f"{aim.chance:.0%} of the time"
    elif aim.runs > 1:
        yield f"in {aim.needed} of {aim.runs} runs"


def format_reward(reward: float) -> str:
    return f"{reward:+g}" if reward else "0"


def iter_maze_clauses(puzzle: Puzzle) -> Iterator[str]:
    maze = puzzle.maze
    yield f"step {format_reward(maze.step)}"
    yield f"★ {format_reward(maze.goal)}"
    if PIT in maze.cells or "pit" in puzzle.tiles:
        yield f"◎ {format_reward(maze.pit)}"
    if OBSTACLE in maze.cells or "mud" in puzzle.tiles:
        yield f"▒ {format_reward(maze.obstacle)}"
    if CLIFF in maze.cells:
        yield f"╳ {format_reward(maze.cliff)} and back to S"
    if maze.slip:
        yield f"{maze.slip:.0%} of moves slip sideways"


def iter_learner_clauses(puzzle: Puzzle) -> Iterator[str]:
    settings = puzzle.settings
    yield LEARNER_LABELS[puzzle.learner]
    yield "no discount" if settings["gamma"] == 1 else f"discount {settings['gamma']:g}"
    if puzzle.learner == "expected-sarsa":
        yield f"allows for {settings['epsilon']:.0%} random moves"
    if puzzle.practice:
        yield "practises until it is sure"
    elif not puzzle.experience:
        yield "starts blank"
    elif settings.get("start") == "anywhere":
        yield "knows this maze but not your pieces"
    else:
        yield f"knows only walks of {settings['step_limit']} moves from S"
    if puzzle.aim.chance:
        yield "then stops learning"
    else:
        alpha = settings.get("alpha", 1)
        yield "learns as it runs" + f" at rate {alpha:g}" * (alpha != 1)
    if puzzle.kind == "teach":
        yield (
            f"favours a shown step by {puzzle.trust:g}"
            if puzzle.trust
            else "takes a shown step as its own"
        )


def describe_rules(puzzle: Puzzle) -> list[tuple[str, str]]:
    """Return labelled sentences. A clause that does not hold for all roles is under their names."""
    sections: dict[str, Callable[[Puzzle], Iterator[str]]] = {
        "Aim": iter_objective_clauses,
        "Maze": iter_maze_clauses,
        "Both" if puzzle.roles else puzzle.name: iter_learner_clauses,
    }
    clauses_by_label: dict[str, list[str]] = {label: [] for label in sections}
    for label, iter_clauses in sections.items():
        clause_lists = [[*iter_clauses(part)] for part in puzzle.parts]
        for part, clauses in zip(puzzle.parts, clause_lists, strict=True):
            for clause in clauses:
                is_shared = all(clause in others for others in clause_lists)
                clauses_by_label.setdefault(label if is_shared else part.name, []).append(clause)
    return [
        (label, ", ".join(dict.fromkeys(clauses)) + ".")
        for label, clauses in clauses_by_label.items()
    ]


def describe_piece(puzzle: Puzzle, piece_type: str) -> str:
    """Return the text that follows the name of `piece_type` in the inventory."""
    reward = puzzle.rewards.get(piece_type)
    reward_text = "" if reward is None else f" {reward:+g} a visit"
    return reward_text + ", after its practice" * (piece_type in puzzle.late)


def describe_limits(puzzle: Puzzle) -> str:
    """Return where pieces may be placed, and how a placement is judged."""
    if puzzle.kind == "teach":
        text = "Steps count in the order shown" + ", and do not slip" * bool(puzzle.maze.slip)
    else:
        text = "Empty floor only" + "; ★ stays reachable" * bool(puzzle.tiles)
    return f"{text}. Of {SEED_COUNT} such learners, {MAJORITY} must pass."
