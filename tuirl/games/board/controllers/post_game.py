"""Train the opponent on finished games, and schedule its training and rating between games."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any
from weakref import proxy

from tuirl.agents.budget import Budget
from tuirl.environments.base import Environment, resolve_environment
from tuirl.environments.board.two_player import GameState
from tuirl.gameplay.commands import Command, OpenRequest, TrainRequest
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.profile.backlog import get_unlearned_entries, mark_learned
from tuirl.games.board.controllers import clues, remarks
from tuirl.games.board.controllers.learning_result import LearningResult, learn_from_game
from tuirl.games.board.controllers.opponents.base import Opponent
from tuirl.games.board.controllers.player_stats import DUEL_MODE, PlayerStats
from tuirl.games.board.controllers.result_remarks import describe_result
from tuirl.registry.board_screens import SUCCESSORS


class PostGameTrainer:
    def __init__(self, controller: GameController, opponent: Opponent, stats: PlayerStats) -> None:
        # The controller owns this object, so avoid a reference cycle.
        self.controller: GameController = proxy(controller)
        self.opponent, self.stats = opponent, stats
        self.learning_result: LearningResult | None = None
        self.remark: remarks.Remark | None = None
        """The opponent's remark on the latest game or self-play run."""
        self._remark_history: list[remarks.Remark] = []
        self.previous_losing_line_count: int | None = None
        self._backlog = get_unlearned_entries(controller.store, controller.agent)
        self.is_measuring = False
        """Whether a background job is about to replace the opponent's `current_rating`."""
        self._has_measured = False
        self._measurement_count = 0
        self.process_pending_work(is_between_games=False)

    @property
    def has_pending_work(self) -> bool:
        """Whether training or rating is due as soon as the opponent is ready."""
        return not self._has_measured or bool(self._backlog)

    @property
    def clue_level(self) -> clues.ClueLevel:
        return clues.get_clue_level(self.opponent, self.controller.tally)

    def process_pending_work(self, *, is_between_games: bool) -> None:
        """Start learning from a queued game if `is_between_games`, or else the first rating
        measurement.
        """
        if not self.opponent.is_ready or self.controller.jobs.is_learning:
            return
        if self._backlog and is_between_games:
            self._submit_training(self._learn_next_game, self._record_learning_result)
        elif not self._has_measured:
            self.refresh_rating()

    def learn_backlog(self) -> None:
        """Start learning from the queued games, of which one has just finished."""
        self._backlog = get_unlearned_entries(self.controller.store, self.controller.agent)
        self.learning_result = None
        self.remark = None if self.opponent.is_ready else remarks.POSTPONED_REMARK
        self.process_pending_work(is_between_games=True)

    def start_self_play(self, run_self_play: Callable[[], int]) -> None:
        """Run `run_self_play`, which returns its game count, unless a training job is active."""
        if not self.controller.jobs.is_learning:
            self.learning_result = self.remark = None
            self._submit_training(run_self_play, remarks.describe_self_play)

    def _learn_next_game(self) -> LearningResult:
        controller = self.controller
        entry = self._backlog[0]
        try:
            game = GameState(self.stats.environment, entry.moves)
            return learn_from_game(self.opponent.learner, game, entry.seat)
        finally:  # An entry that raises is not retried, as it would block the queue.
            mark_learned(controller.store, controller.agent, entry)
            self._backlog = get_unlearned_entries(controller.store, controller.agent)

    def _record_learning_result(self, result: LearningResult) -> remarks.Remark:
        self.learning_result, self.controller.last_update = result, result.update
        self._remark_history.append(describe_result(result, self._remark_history))
        return self._remark_history[-1]

    def _submit_training(
        self, job: Callable[[], Any], describe_outcome: Callable[[Any], remarks.Remark]
    ) -> None:
        """Run `job` in the background, and pass its result to `describe_outcome`."""
        self.previous_losing_line_count = self.opponent.losing_line_count

        def handle_outcome(outcome: Any) -> None:
            self.remark = describe_outcome(outcome)
            self.refresh_rating()

        self.controller.submit_learning(job, handle_outcome)

    def refresh_rating(self) -> None:
        """Measure the opponent's rating again.

        If two measurements overlap, only the later one is applied.
        """
        if not self.opponent.is_ready:
            return
        self._has_measured, self._measurement_count = True, self._measurement_count + 1
        measure_rating = partial(self.opponent.measure_rating, self.stats.rating.rating)

        def apply_if_latest(sequence_number: int, apply_rating: Callable[[], None]) -> None:
            if sequence_number == self._measurement_count:
                apply_rating()
                self.is_measuring = False

        if self.opponent.is_synchronous:
            measure_rating()()
        else:
            self.is_measuring = True
            self.controller.jobs.submit_background(
                measure_rating, partial(apply_if_latest, self._measurement_count)
            )

    def select_human_index(self, default_index: int) -> int:
        """Return the human's next player index: `default_index`, unless only the other one can
        still win or a clue is more likely to win with it.
        """
        if self.clue_level:
            probabilities = self.opponent.human_win_probabilities
            return max(
                (default_index, 1 - default_index),
                key=lambda index: probabilities[index][0].round(9),
            )
        winning_indices = [opening.player_index for opening in self.opponent.winning_openings]
        return (
            default_index
            if default_index in winning_indices or not winning_indices
            else winning_indices[0]
        )

    def iter_next_game_remarks(self) -> Iterator[remarks.Remark]:
        """Yield the opponent's remarks on clues, on the next game to try and on its training."""
        opponent = self.opponent
        if not self.clue_level:
            yield from remarks.describe_winning_openings(
                self.stats.environment, opponent.losing_line_count, opponent.winning_openings
            )
        elif self.controller.log.finished:
            yield clues.describe_clue_level(self.clue_level)
        if clues.should_suggest_easier_level(opponent, self.controller.tally):
            yield clues.EASIER_LEVEL_REMARK
        if next_game := self._get_suggested_game():
            yield clues.describe_next_game(next_game)
        if cost := self._get_requested_training():
            yield remarks.describe_training_request(opponent.generation + 1, *cost)

    def iter_commands(self) -> Iterator[Command]:
        if next_game := self._get_suggested_game():
            open_game = partial(OpenRequest, next_game.name, DUEL_MODE)
            yield Command(
                clues.NEXT_GAME_KEY, next_game.title.lower(), open_game, "try the next game"
            )
        if cost := self._get_requested_training():
            request_training = partial(TrainRequest, Budget(episodes=cost[0]))
            yield Command("z", "let it study", request_training, "let it study in the background")

    def _get_suggested_game(self) -> Environment | None:
        """Return the game to try if this enumerable one is exhausted or the human stays winless."""
        line_count = self.opponent.losing_line_count
        if line_count == 0 and (name := SUCCESSORS.get(self.stats.environment.name)):
            return resolve_environment(name)
        is_winless = (
            clues.count_winless_games(self.controller.tally) >= clues.NEXT_GAME_STREAK_LENGTH
        )
        return self._next_game if line_count == 0 or (line_count and is_winless) else None

    @cached_property
    def _next_game(self) -> Environment:
        return clues.find_next_game(self.controller.store, self.stats.environment)

    def _get_requested_training(self) -> tuple[int, float] | None:
        """Return the cost of the next generation if the human has beaten the current one, or else
        None.
        """
        opponent = self.opponent
        is_generation_beaten = any(
            win.is_unassisted and win.generation == opponent.generation for win in self.stats.wins
        )
        return (
            opponent.next_generation_cost
            if is_generation_beaten and not self.controller.jobs.is_learning
            else None
        )
