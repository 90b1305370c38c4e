"""Race mode: the agent steps whenever the human does, with the same slip outcomes.

The higher score wins.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

from numpy.random import Generator

from tuirl.environments.finite.mdp import Transition
from tuirl.environments.maze.maze import ARROWS, DIRECTIONS, Maze
from tuirl.gameplay.commands import Command, OpenRequest
from tuirl.gameplay.policy_view import PolicyView
from tuirl.gameplay.profile.store import GameLog
from tuirl.gameplay.race import EpisodeRunner, RaceController
from tuirl.gameplay.session import Session
from tuirl.games.maze.controllers import levels
from tuirl.games.maze.controllers.referee import EpisodeScorer, Mistake, Scorecard
from tuirl.games.maze.controllers.scene import (
    AGENT_STEP_MARK,
    HUMAN_STEP_MARK,
    MISTAKE_MARK,
    Mark,
    Scene,
    Sprite,
    mark_visited_states,
)
from tuirl.games.maze.controllers.steps import (
    compute_demonstration_margin,
    compute_step_limit,
    has_reached_goal,
    trace_corridor,
)
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.tabular.demonstration import replay_demonstration
from tuirl.learners.tabular.learner import MdpLearner
from tuirl.registry.mazes import TITLES

HINT = "hint"
MIN_TRAINING_STEPS_PER_STATE, TRAINING_GROWTH_FRACTION, MAX_TRAINING_STEPS = 8, 0.6, 30_000
"""The training budget between races.

It grows with the total step count, because the error falls only with the square root of that count.
"""
TIE_TOLERANCE = 1e-6
FRAME_SECONDS, CATCH_UP_FRAME_COUNT = 1 / 24, 60
REPLAY_STEP_SECONDS, REPLAY_MISTAKE_SECONDS = 0.2, 2.0
"""How long a replay displays an ordinary step and a mistake."""


class RaceResult(NamedTuple):
    human: Scorecard
    rival: Scorecard
    outcome: int
    """1 if the human won, 0 for a tie, -1 if the human lost."""


def train_between_races(
    maze: Maze, learner: MdpLearner, demonstration: Sequence[Transition]
) -> int:
    """Replay `demonstration` to `learner`, train it in `maze`, and return the training step
    count.
    """
    if demonstration:
        replay_demonstration(learner, demonstration, compute_demonstration_margin(maze))
        learner.end_episode()
    target_step_count = max(
        MIN_TRAINING_STEPS_PER_STATE * int(maze.mdp.decision_state_mask.sum()),
        int(TRAINING_GROWTH_FRACTION * learner.steps),
    )
    step_count = learner.scale_training_steps(min(target_step_count, MAX_TRAINING_STEPS))
    learner.run(step_count, NO_LIMIT, compiled=False)
    learner.end_episode()
    return step_count


class MazeRaceController(RaceController):
    """A race in a maze.

    The agent receives the human's transitions only afterwards, so it cannot copy them.
    """

    name, title, description = "race", "Race", "It moves when you move, and slips when you slip."
    view = "games.maze.views.race:RaceView"

    def __init__(self, session: Session, rng: Generator) -> None:
        super().__init__(session, rng)
        self.maze = cast(Maze, session.environment)
        self.max_steps = compute_step_limit(self.maze)
        self.scorer: EpisodeScorer | None = None
        """None until the maze has been solved."""
        self.jobs.submit_background(
            partial(EpisodeScorer, self.maze), partial(setattr, self, "scorer")
        )

    def reset(self) -> None:
        super().reset()
        self.hinted_step_indices: set[int] = set()
        """The indices of the human's steps that followed a hint."""
        self.result: RaceResult | None = None
        self.demonstration: list[Transition] = []
        """The human's transitions that the agent learns from after the race."""
        self.training_step_count: int | None = None
        self.replay_step_count: int | None = None
        """The number of steps displayed during a replay, or None outside a replay."""
        self.is_replay_playing = False
        self.star_count = levels.count_stars(self.store, self.environment_name)
        self.bests = self.store.get_best_scores(self.environment_name)
        self.rival_mistake_counts: list[int] = self.store.get_value(self.agent.id, "mistakes", [])
        """The agent's mistake count in each recent race."""

    def apply_move(self, move: Any) -> None:
        if move[0] == HINT:
            self.hinted_step_indices.add(len(self.human_runner.steps))
        else:
            super().apply_move(move)

    def record_move(self, move: Any) -> None:
        """Record `move`.

        After the human has finished, defer the write until the result is stored.

        In a large maze the agent can have thousands of steps left.
        """
        if self.human_runner.is_terminated:
            self.apply_move(move)
            self.log.moves.append(move)
        else:
            super().record_move(move)

    def is_episode_over(self, runner: EpisodeRunner) -> bool:
        """Return whether `runner` has finished.

        Only the agent is truncated, and only after the human finishes.
        """
        return runner.is_terminated or (
            runner is self.rival_runner
            and self.human_runner.is_terminated
            and super().is_episode_over(runner)
        )

    # Human input

    def handle_direction(self, direction: str) -> None:
        if self.replay_step_count is None:
            self.move_human(self.maze.direction_to_action(self.human_runner.state, direction))
        else:
            self._seek_replay(1 if direction in ("right", "down") else -1)

    def follow_corridor(self, action: int) -> None:
        """Move along a corridor to the next junction, starting with `action`.

        Stop if a slip leaves the corridor.
        """
        action_by_state = trace_corridor(self.maze, self.human_runner.state, action)
        for _ in range(4 * len(action_by_state)):
            if self.human_runner.is_terminated or self.human_runner.state not in action_by_state:
                break
            self.handle_direction(DIRECTIONS[action_by_state[self.human_runner.state]])
            if len(action_by_state) == 1:
                break

    def _continue_along_corridor(self) -> None:
        """Repeat the last action if possible; otherwise take the only direction that does not lead
        back.
        """
        state, landing = self.human_runner.state, self.maze.destinations[self.human_runner.state]
        last_displacing_step = next(
            (step for step in reversed(self.human_runner.steps) if step.state != state), None
        )
        actions = [
            action
            for action in range(4)
            if landing[action] not in (state, last_displacing_step and last_displacing_step.state)
        ]
        if self.human_runner.steps and self.human_runner.steps[-1].action in actions:
            actions = [self.human_runner.steps[-1].action]
        if len(actions) == 1:
            self.follow_corridor(actions[0])

    def get_hint_callback(self) -> Callable[[], None] | None:
        return (
            None
            if self.human_runner.is_terminated or self.is_hint_visible
            else partial(self.record_move, [HINT])
        )

    @property
    def is_hint_visible(self) -> bool:
        return len(self.human_runner.steps) in self.hinted_step_indices

    def get_commands(self) -> Iterator[Command]:
        if not self.human_runner.is_terminated:
            yield Command(
                "space", "run on", self._continue_along_corridor, "run on to the next junction"
            )
            for action, direction in enumerate(DIRECTIONS):
                description = "run that way to the next junction" * (not action)
                yield Command(
                    f"shift+{direction}",
                    "",
                    partial(self.follow_corridor, action),
                    description,
                    "⇧←↑↓→",
                )
        elif not self.log.finished:
            yield Command(
                "enter,n", "skip", self._advance_rival, "skip to the result", allows_repeat=False
            )
        if next_level := self.next_level:
            yield Command(
                "enter", "next level", partial(OpenRequest, next_level), allows_repeat=False
            )
        yield from super().get_commands()
        if self.replay_step_count is not None:
            yield Command("escape,r", "end replay", self._toggle_replay)
        elif self.result:
            yield Command(
                "r", "replay", self._toggle_replay, "replay the race, stopping at your mistakes"
            )
        yield levels.create_maze_menu_command(self)

    @property
    def next_level(self) -> str | None:
        """The next level's name after a win with at least two stars earned, otherwise None."""
        won = self.result and self.result.outcome > 0 and self.star_count >= 2
        return (
            levels.get_next_level(self.environment_name)
            if won and self.environment_name in TITLES
            else None
        )

    # Animation and scoring

    def finish_rival_episode(self) -> None:
        """Do nothing: `tick` animates the agent's remaining steps."""

    def get_tick_interval(self) -> float | None:
        if self.human_runner.is_terminated and not (
            self.is_over or self.log.finished or self.error_message
        ):
            return FRAME_SECONDS
        return (
            (REPLAY_MISTAKE_SECONDS if self.get_displayed_mistake() else REPLAY_STEP_SECONDS)
            if self.is_replay_playing
            else None
        )

    def tick(self) -> None:
        if self.is_replay_playing:
            self._seek_replay(1)
            self.is_replay_playing = self.replay_step_count != self.replay_length
        else:
            self._advance_rival(1 + self.max_steps // CATCH_UP_FRAME_COUNT // 2)

    def _advance_rival(self, max_steps: int = NO_LIMIT) -> None:
        while max_steps and not self.is_episode_over(self.rival_runner):
            self.move_rival()
            max_steps -= 1
        self.advance_game()

    def prepare_to_close(self) -> None:
        if self.human_runner.is_terminated and not self.log.finished:
            self._advance_rival()
        super().prepare_to_close()

    def conclude_race(self) -> None:
        self.jobs.submit_learning(lambda: self.scorer or EpisodeScorer(self.maze), self._score_race)

    def _score_race(self, scorer: EpisodeScorer) -> None:
        self.scorer, steps = scorer, self.human_runner.steps
        human_scorecard, rival_scorecard = (
            scorer.score_episode(steps),
            scorer.score_episode(self.rival_runner.steps),
        )
        score_difference, is_at_goal = (
            human_scorecard.score - rival_scorecard.score,
            has_reached_goal(self.maze, steps),
        )
        outcome = (
            1
            if is_at_goal and not self.rival_runner.is_terminated
            else (score_difference > TIE_TOLERANCE) - (score_difference < -TIE_TOLERANCE)
        )
        bests = {
            levels.BEST_SCORE_KEY: round(human_scorecard.score, 6),
            levels.MIN_MISTAKES_KEY: -len(human_scorecard.mistakes),
        }
        self.finish_game(outcome, human_scorecard.score, bests if is_at_goal else None)
        self.result, self.star_count = (
            RaceResult(human_scorecard, rival_scorecard, outcome),
            levels.count_stars(self.store, self.environment_name),
        )
        self.store.append_to_list(
            self.agent.id, "mistakes", len(rival_scorecard.mistakes), max_length=10
        )
        self.rival_mistake_counts = self.store.get_value(self.agent.id, "mistakes", [])
        self.demonstration = self._get_demonstration()
        training_job = partial(train_between_races, self.maze, self.learner, self.demonstration)
        self.submit_learning(training_job, partial(setattr, self, "training_step_count"))

    def _get_demonstration(self) -> list[Transition]:
        steps = self.human_runner.steps
        if not has_reached_goal(self.maze, steps):
            return []
        # Hints come from the exact solution, which must not leak into a learned table.
        return [step for index, step in enumerate(steps) if index not in self.hinted_step_indices]

    def learn_from_log(self, log: GameLog, start_index: int) -> None:
        super().learn_from_log(log, start_index)
        if log.finished and not log.abandoned:
            train_between_races(self.maze, self.learner, self._get_demonstration())

    # Replay and scene

    @property
    def replay_length(self) -> int:
        return max(len(self.human_runner.steps), len(self.rival_runner.steps))

    def _toggle_replay(self) -> None:
        self.replay_step_count, self.is_replay_playing = (
            (0, True) if self.replay_step_count is None else (None, False)
        )

    def _seek_replay(self, step_offset: int) -> None:
        self.replay_step_count = max(
            0, min((self.replay_step_count or 0) + step_offset, self.replay_length)
        )
        self.is_replay_playing = False

    def get_displayed_mistake(self) -> Mistake | None:
        mistakes = self.result.human.mistakes if self.result else ()
        return next(
            (mistake for mistake in mistakes if mistake.step_index + 1 == self.replay_step_count),
            None,
        )

    def get_displayed_steps(self) -> tuple[list[Transition], list[Transition]]:
        """Return the human's and the agent's transitions, up to the replay position if
        replaying.
        """
        return self.human_runner.steps[: self.replay_step_count], self.rival_runner.steps[
            : self.replay_step_count
        ]

    def build_scene(self) -> Scene:
        maze, (human_steps, rival_steps) = self.maze, self.get_displayed_steps()
        human_sprite = Sprite.from_steps(maze, human_steps, "you", "you")
        rival_sprite = Sprite.from_steps(maze, rival_steps, "rival", self.agent_name)
        marks = (
            {}
            if self.should_show_values
            else mark_visited_states(rival_steps, AGENT_STEP_MARK)
            | mark_visited_states(human_steps, HUMAN_STEP_MARK)
        )
        if self.result:
            marks |= {
                mistake.state: MISTAKE_MARK
                for mistake in self.result.human.mistakes
                if mistake.step_index < len(human_steps)
            }
        if self.is_hint_visible and self.scorer:
            best_action = self.scorer.get_best_action(human_sprite.state)
            marks[int(maze.destinations[human_sprite.state, best_action])] = Mark(
                ARROWS[best_action], "goal"
            )
        focused_sprite = (
            rival_sprite if self.human_runner.is_terminated and not self.is_over else human_sprite
        )
        policy_view = PolicyView(self.learner) if self.should_show_values else None
        return Scene(
            maze, focused_sprite.state, [human_sprite, rival_sprite], policy_view, marks=marks
        )
