"""The opponent on a large board, which trains in generations and supports a handicap."""

from collections.abc import Callable, Iterator
from functools import partial
from threading import Event
from typing import Any, cast

from tuirl.agents.agent import Agent
from tuirl.environments.board.two_player import GameState
from tuirl.evaluation.rating import RatingEvaluator
from tuirl.gameplay.commands import MenuOption
from tuirl.gameplay.profile.store import PlayerStore
from tuirl.games.board.controllers.opponents.base import (
    EVEN_LEVEL,
    Hint,
    Opponent,
    OpponentRating,
    OpponentTrainer,
    TrainingProgress,
)
from tuirl.games.board.controllers.opponents.calibration import (
    restore_calibration,
    save_calibration,
)
from tuirl.learners.board.handicap import DifficultyLevel
from tuirl.learners.board.search.learner import SearchLearner
from tuirl.training.task import BackgroundTask

HANDICAP_RATING_GAP = 200
"""The rating lead over the human above which a trained agent is handicapped by default."""
HANDICAP_LOSS_COUNT = 4
"""The human's consecutive losses after which any agent with that lead is handicapped by default."""
HINT_SECONDS = 0.3
LEVEL_LABELS: dict[str | float, str] = {
    0.0: "Instinct: all that it has learned, of the game and of you",
    EVEN_LEVEL: "Even: it plays at your rating",
    0.01: "Quick: it looks ahead for 0.01 s",
    0.1: "Careful: it looks ahead for 0.1 s",
    1.0: "Deep: it looks ahead for 1 s",
}


class LargeBoardOpponent(Opponent):
    """An opponent that plays without search until its kernels are compiled, so that no move
    blocks.
    """

    learner: SearchLearner[Any]

    def __init__(self, agent: Agent, store: PlayerStore) -> None:
        super().__init__(agent, store)
        self.evaluator = cast(RatingEvaluator, agent.evaluator)
        restore_calibration(store, agent, self.evaluator)
        self.requested_level: str | float | None = store.get_value(agent.id, "level")
        """`EVEN_LEVEL` or a search time in seconds, or None if the human has not selected a
        level.
        """
        self._calibrated_level: DifficultyLevel | None = None

    def warm_up(self, first_frame_shown: Event) -> None:
        def compile_kernels() -> Iterator[None]:
            first_frame_shown.wait(1)
            self.evaluator.compile_kernels()
            yield

        self.warm_up_task = BackgroundTask(compile_kernels).start()

    @property
    def is_ready(self) -> bool:
        return self.warm_up_task.is_finished

    @property
    def generation(self) -> int:
        return self.learner.generation

    @property
    def progress(self) -> TrainingProgress | None:
        if not (training := self.learner.self_play_progress):
            return None
        state = self.learner.get_training_state()
        return TrainingProgress(training.fraction, training.game_count, state)

    @property
    def next_generation_cost(self) -> tuple[int, float] | None:
        return (
            self.learner.estimate_next_generation()
            if self.learner.needs_background_training
            else None
        )

    @property
    def level(self) -> str | float:
        """The active level: `EVEN_LEVEL` or the search time in seconds."""
        return EVEN_LEVEL if self._calibrated_level else self.search_seconds

    def set_level(self, level: str | float) -> None:
        self.requested_level, self.requested_past_generation = level, None
        self.store.set_value(self.agent.id, "level", level)

    def get_level_options(self, trainer: OpponentTrainer) -> list[MenuOption]:
        def select_level(level: str | float) -> None:
            self.set_level(level)
            trainer.refresh_rating()

        current_level = self.level if self.past_generation is None else None
        return [
            MenuOption(label, "", partial(select_level, level), level == current_level)
            for level, label in LEVEL_LABELS.items()
        ] + self.get_past_generation_options(trainer)

    def measure_rating(self, human_rating: float) -> Callable[[], None]:
        generation, past_generation = self.generation, self.requested_past_generation
        full_strength_level, requested_level = (
            self.evaluator.calibrate_level(None),
            self.requested_level,
        )
        if requested_level is None:
            tally = self.store.get_tally(agent_id=self.agent.id)
            should_handicap = full_strength_level.rating > human_rating + HANDICAP_RATING_GAP and (
                tally.recent[-HANDICAP_LOSS_COUNT:].count(-1) == HANDICAP_LOSS_COUNT
                or (generation > tally.won + 1 and self.learner.has_extra_training)
            )
            requested_level = (
                EVEN_LEVEL if should_handicap else self.store.get_value(self.agent.id, "think", 0.0)
            )
        calibrated_level = None
        if past_generation is not None:
            past_rating = self.get_past_rating(past_generation).rating
            calibrated_level = self.evaluator.calibrate_level(
                min(past_rating, full_strength_level.rating)
            )
        elif requested_level == EVEN_LEVEL:
            calibrated_level = self.evaluator.calibrate_level(round(human_rating))
        search_seconds = (
            calibrated_level.search_seconds if calibrated_level else float(requested_level)
        )
        level = calibrated_level or full_strength_level
        # Ratings exclude search. At `EVEN_LEVEL` the search time is set to match `human_rating`.
        effective_rating = (
            level.rating if not search_seconds else human_rating if calibrated_level else None
        )

        def apply_rating() -> None:
            self._calibrated_level, self.search_seconds = calibrated_level, search_seconds
            self.past_generation = past_generation
            self.record_rating(generation, full_strength_level.rating)
            save_calibration(self.store, self.agent, self.evaluator)
            is_handicapped = level.is_handicapped or past_generation is not None
            self.current_rating = OpponentRating(
                level.rating, effective_rating, is_handicapped, search_seconds > 0
            )

        return apply_rating

    def choose_move(self, game: GameState[Any], is_full_strength: bool) -> int:
        if self.requested_level is None and self.past_generation is None:
            # At the default level, a line that has won must not win again.
            is_full_strength = is_full_strength or self.learner.is_replaying_win(game)
        if self._calibrated_level and not is_full_strength:
            return self.learner.choose_move_at_level(game, self._calibrated_level).action
        return super().choose_move(game, is_full_strength)

    def compute_hint(self, game: GameState[Any]) -> Hint:
        moves = self.learner.search_best_moves(game, HINT_SECONDS * self.is_ready)
        if len(moves) > 1:
            reason = f"it is one of {len(moves)} moves that your rival rates highest"
            return Hint(moves[len(moves) // 2], reason)
        return Hint(moves[0], "your rival would choose it here")

    def search_move_values(self, game: GameState[Any], seconds: float) -> dict[int, float]:
        return self.learner.search_move_values(game, seconds * self.is_ready)

    def cancel_training(self) -> None:
        if training := self.learner.self_play_progress:
            training.stop()
