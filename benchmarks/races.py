"""Measure transfer between fog mazes, the balance of races, and the exam of teach mode.

Races and exams run through the game's controllers, with scripted players.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.random import Generator

from benchmarks.table import ResultRow, print_table
from tuirl import Agent
from tuirl.array_types import Floats
from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.environment import create_level
from tuirl.environments.maze.fog.paths import compute_distances, find_shortest_path
from tuirl.environments.maze.fog.runner import GRIP, OUTSIDE, Runner
from tuirl.environments.maze.maze import DIRECTIONS
from tuirl.evaluation.first_run import compute_first_run_regrets, generate_held_out_courses
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.gameplay.race import BOTH
from tuirl.gameplay.session import Session
from tuirl.games.maze.controllers.fog.exam import ExamController
from tuirl.games.maze.controllers.fog.race import (
    FULL_STRENGTH_KEY,
    HINT_FOG_DELAY,
    FogRaceController,
)
from tuirl.games.maze.controllers.fog.syllabus import LESSON_COUNT, is_random
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.maze.descriptions import SPECIAL_GROUNDS
from tuirl.learners.maze.model import GroundModel
from tuirl.learners.maze.planner import DEFAULT_TOLERANCE, Planner, plan_action
from tuirl.repository.repository import AgentRepository

TRANSFER_SEED_COUNT, TRAINING_MAZE_COUNT = 10, 20
PLAYER_COUNT, RACE_COUNT, EXAM_COUNT = 12, 20, 64
ERROR_PROBABILITY = 0.05

type Player = Callable[[Planner, Generator], int]
"""Returns the action for a planner that holds the true rules and the player's own map."""
type Teacher = Callable[[ExamController, Generator], None]


def shuffle_grounds(model: GroundModel, rng: Generator) -> GroundModel:
    """Return `model` with the ground types other than floor and wall permuted, none in place.

    Evaluating it is equivalent to giving each ground type the appearance of another.
    """
    order, cycle = np.arange(g.GROUND_COUNT), rng.permutation(SPECIAL_GROUNDS)
    order[cycle] = np.roll(cycle, 1)
    reveal_counts = np.ascontiguousarray(model.reveal_counts[:, order][:, :, order])
    return GroundModel(*(counts[order] for counts in model[:3]), reveal_counts)


def measure_transfer(seed: int) -> tuple[float, float]:
    """Return the first-run regret after `TRAINING_MAZE_COUNT` mazes, plain and shuffled."""
    learner = Agent.create("maze:any", seed=seed).learner
    learner.run(NO_LIMIT, TRAINING_MAZE_COUNT)
    shuffled_model = shuffle_grounds(learner.model, np.random.default_rng(seed))
    courses = generate_held_out_courses()
    return (
        compute_first_run_regrets(learner.model, courses).mean(),
        compute_first_run_regrets(shuffled_model, courses).mean(),
    )


def play_carefully(planner: Planner, rng: Generator) -> int:
    """Take the best action under the true rules, on the cells seen so far."""
    return plan_action(compiled=True)(planner, DEFAULT_TOLERANCE, rng.random())


def play_with_errors(planner: Planner, rng: Generator) -> int:
    """Play carefully, but take the second-best direction with `ERROR_PROBABILITY`."""
    action, state = play_carefully(planner, rng), planner.runner.state
    if rng.random() >= ERROR_PROBABILITY:
        return action
    return min(
        (direction for direction in range(4) if direction != action % GRIP),
        key=lambda other: planner.get_action_value(
            planner.runner.get_stage(), state["cell"], other
        ),
    )


def play_shortest_path(planner: Planner, rng: Generator) -> int:
    """Take the fewest moves, around walls and pits. Spend a grip on ice beside a pit.

    It allows for springs, belts and rivers as the careful player does, but ignores risk and delay.
    """
    runner, rules = planner.runner, g.create_true_rules()
    for ground in (g.ICE, g.MUD, g.PLANKS, g.GATE, g.PORTAL):
        for array, plain_array in zip(rules, g.Rules.create_plain(), strict=True):
            array[ground] = plain_array[ground]
    action = play_carefully(planner._replace(rules=rules), rng)
    return action + GRIP * bool(runner.state["grip_count"] and is_on_ice_beside_pit(runner))


def is_on_ice_beside_pit(runner: Runner) -> bool:
    cell = runner.state["cell"]
    neighbors = [i for i in runner.layout.neighbors[cell] if i != OUTSIDE]
    return runner.grounds[cell] == g.ICE and g.PIT in runner.grounds[neighbors]


@contextmanager
def create_session(seed: int) -> Iterator[Session]:
    with tempfile.TemporaryDirectory() as saves_directory:
        player = PlayerProfile(AgentRepository(Path(saves_directory)))
        yield Session(player, Agent.create("maze:any", seed=seed), "Wren", None)
        player.store.close()


def start_controller[C: GameController](
    controller_class: type[C], session: Session, level: int, rng: Generator
) -> C:
    """Start a controller that stores only finished games, as disk writes would dominate."""

    def persist_if_finished(controller: GameController) -> None:
        if controller.log.finished:
            controller_class._persist_log(controller)

    subclass = type("Unlogged", (controller_class,), {"_persist_log": persist_if_finished})
    controller = subclass(session.set_environment(create_level(level)), rng)
    controller.wait()
    controller.start()
    return controller


def play_race(race: FogRaceController, player: Player, rng: Generator) -> None:
    planner = Planner.create(race.human.runner, race.course.rules, HINT_FOG_DELAY)
    while not race.log.finished:
        if race.is_between_heats:
            race.play_move([BOTH])
        while not race.human.is_heat_over:
            race.move_human(player(planner, rng))
        race.finish_rival_heat()
        race.wait()


def play_career(
    player: Player, seed: int, race_count: int = RACE_COUNT, *, is_full_strength: bool = False
) -> Floats:
    """Return each race's result, head start and whether the rival met its level's new ground.

    The player starts against an untrained rival, and goes up a level after each win.
    """
    rng, rows, level = np.random.default_rng(seed), [], 1
    with create_session(seed) as session:
        session.store.set_value(session.agent.id, FULL_STRENGTH_KEY, is_full_strength)
        for _ in range(race_count):
            race = start_controller(FogRaceController, session, level, rng)
            new_ground = g.NEW_GROUND_BY_LEVEL[level]
            is_new = not race.learner.model.effect_counts[new_ground].any()
            play_race(race, player, rng)
            is_surprised = new_ground in race.commentary.surprising_grounds if is_new else np.nan
            rows.append((race.log.result, race.head_start, is_surprised))
            level = race.next_level.level if race.next_level else level
            race.close()
    return np.array(rows, float)


def teach_by_syllabus(exam: ExamController, rng: Generator) -> None:
    """Steer to the nearest examined ground not yet seen to act; then repeat the random ones.

    The teacher sees what a human sees, which excludes the exam's maze.
    """
    model = exam.commentary.model

    def count_events(ground: int) -> int:
        if g.GROUNDS[ground].slip_probability:
            return model.slip_counts[ground, 1]
        effect = g.GROUNDS[ground].effect
        return model.effect_counts[ground, effect]

    while exam.remaining_step_count:
        grounds = exam.syllabus.grounds
        targets = [ground for ground in grounds if not count_events(ground)] or [
            ground for ground in grounds if is_random(ground) and count_events(ground) < 2
        ]
        options = [
            (distance, index, direction)
            for index in range(LESSON_COUNT)
            for distance, direction in list_approaches(exam, index, targets)
        ]
        if not options:
            return
        _, index, direction = min(options)
        exam.select_lesson(index)
        exam.handle_direction(DIRECTIONS[direction])


def list_approaches(
    exam: ExamController, lesson_index: int, targets: list[int]
) -> Iterator[tuple[int, int]]:
    """Yield the move count and first direction of walks to the grounds in `targets`."""
    lesson = exam.lessons[lesson_index]
    layout, grounds = lesson.course.layout, lesson.course.grounds.tolist()
    cell = layout.start if lesson.is_heat_over else lesson.cell
    is_on_target_ice = grounds[cell] == g.ICE and g.ICE in targets
    for direction, neighbor in enumerate(layout.neighbors[cell].tolist()):
        if neighbor != OUTSIDE and grounds[neighbor] in targets:
            yield 0, direction
        elif neighbor != OUTSIDE and grounds[neighbor] in (g.FLOOR, g.MUD, g.ICE):
            open_grounds = {g.FLOOR, g.MUD, *targets}
            for target, distance in compute_distances(
                layout, grounds, open_grounds, neighbor
            ).items():
                if grounds[target] in targets:
                    yield distance * (not is_on_target_ice), direction


def teach_at_random(exam: ExamController, rng: Generator) -> None:
    """Spend a third of the steps in each maze, on random moves that do not hit a wall."""
    step_limit = exam.syllabus.step_limit
    for step_index in range(step_limit):
        exam.select_lesson(LESSON_COUNT * step_index // step_limit)
        course = exam.history.course
        cell = course.layout.start if exam.history.is_heat_over else exam.history.cell
        directions = [
            direction
            for direction, neighbor in enumerate(course.layout.neighbors[cell])
            if neighbor != OUTSIDE and course.grounds[neighbor] != g.WALL
        ]
        exam.handle_direction(DIRECTIONS[rng.choice(directions or [0])])


def teach_safe_routes(exam: ExamController, rng: Generator) -> None:
    """Walk each maze's all-floor route to its goal."""
    for index, course in enumerate(exam.syllabus.lessons):
        exam.select_lesson(index)
        for cell in find_shortest_path(course.layout, course.grounds.tolist(), {g.FLOOR})[1:]:
            neighbors = course.layout.neighbors[exam.history.cell].tolist()
            if exam.remaining_step_count:
                exam.handle_direction(DIRECTIONS[neighbors.index(cell)])


def run_exams(teacher: Teacher, exam_count: int = EXAM_COUNT) -> Floats:
    """Return the stars of `exam_count` exams, which cycle through the levels."""
    star_counts = []
    with create_session(0) as session:
        for seed in range(exam_count):
            rng = np.random.default_rng(seed)
            exam = start_controller(ExamController, session, 1 + seed % g.LEVEL_COUNT, rng)
            teacher(exam, rng)
            exam.start_exam()
            exam.wait()
            exam.finish_exam()
            star_counts.append(exam.star_count)
            exam.close()
    return np.array(star_counts, float)


def iter_transfer_rows() -> Iterator[ResultRow]:
    blank = Agent.create("maze:any").evaluate().facts["first_run_regret"]
    trained, shuffled = np.transpose([*map(measure_transfer, range(TRANSFER_SEED_COUNT))])
    yield ResultRow("first-run regret, untrained", f"{blank:.1f} s")
    yield ResultRow(
        f"after {TRAINING_MAZE_COUNT} mazes",
        f"{trained.mean():.1f} s, {trained.mean() / blank:.0%} "
        f"(worst seed {trained.max() / blank:.0%})",
    )
    yield ResultRow("with the ground types shuffled", f"{shuffled.mean():.1f} s")


def iter_race_rows() -> Iterator[ResultRow]:
    for description, player, player_count, is_full_strength in (
        ("careful", play_carefully, 2 * PLAYER_COUNT, False),
        ("careful, rival at full strength", play_carefully, PLAYER_COUNT, True),
        ("careful with errors", play_with_errors, PLAYER_COUNT, False),
        ("shortest path", play_shortest_path, PLAYER_COUNT, False),
    ):
        careers = [
            play_career(player, seed, is_full_strength=is_full_strength)
            for seed in range(player_count)
        ]
        results, head_starts, surprises = np.moveaxis(careers, -1, 0)
        early, late = (results[:, :3] == 1).mean(), (results[:, 10:] == 1).mean()
        draw_rate, head_start = (results[:, 10:] == 0).mean(), head_starts[:, 10:].mean()
        yield ResultRow(
            f"{description}: wins in races 1 to 3, and 11 to 20",
            f"{early:.0%}, {late:.0%} (draws {draw_rate:.0%}, head start {head_start:.1f} s; "
            f"new ground surprised {np.nanmean(surprises):.0%})",
        )


def iter_exam_rows() -> Iterator[ResultRow]:
    random_rate = (run_exams(teach_at_random) > 0).mean()
    star_counts = run_exams(teach_by_syllabus)
    yield ResultRow("exams passed, random steps", f"{random_rate:.0%}")
    yield ResultRow("the safe routes", f"{(run_exams(teach_safe_routes) > 0).mean():.0%}")
    yield ResultRow(
        "the examined ground",
        f"{(star_counts > 0).mean():.0%} (three stars {(star_counts == 3).mean():.0%})",
    )


def run_benchmark() -> Iterator[ResultRow]:
    yield from iter_transfer_rows()
    yield from iter_race_rows()
    yield from iter_exam_rows()


if __name__ == "__main__":
    print_table(run_benchmark())
