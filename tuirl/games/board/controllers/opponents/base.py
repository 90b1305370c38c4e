"""The interface through which a duel uses an agent, independent of the game's state-space size."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from threading import Event
from typing import Any, ClassVar, NamedTuple, Protocol, cast

from tuirl import registry
from tuirl.agents.agent import Agent
from tuirl.array_types import Floats, Ints
from tuirl.environments.board.two_player import GameState
from tuirl.gameplay.commands import MenuOption, MenuRequest
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.profile.store import PlayerStore
from tuirl.games.board.controllers.opponents.rating_history import GenerationRating, RatingHistory
from tuirl.games.board.controllers.proof_line import ProofLine
from tuirl.learners.board.base import BoardLearner
from tuirl.learners.board.player_model.traps import ModelChoice, choose_with_model

EVEN_LEVEL = "even"
"""The difficulty level that matches the human's rating.

Any other level is a search time in seconds.
"""
MIN_OPINION_GAME_COUNT = 1_000
"""The training games below which a rival's estimates are not offered as advice."""
PAST_GENERATION_KEY = "past_generation"
"""The `GameLog.setup` key of a game in which the opponent played at an earlier rating."""
PAST_GENERATION_INTRO = (
    "Today's rival makes mistakes on purpose, to play at the rating that it had then. "
    "A win moves your rating but not your score, and it does not study these games."
)


class Hint(NamedTuple):
    move: int | None
    """None if no move can be recommended."""
    reason: str = ""
    text: str = ""
    """A whole sentence, which replaces the one that is built from `move` and `reason`."""
    line: ProofLine | None = None


class OpponentRating(NamedTuple):
    """The rating of the opponent at its current difficulty level."""

    rating: int
    effective_rating: float | None
    """The opponent rating used to update the human's rating, or None if the game cannot be
    rated.
    """
    is_handicapped: bool = False
    is_lower_bound: bool = False
    """Whether the opponent searches, and so exceeds `rating` by an unknown amount."""

    def __str__(self) -> str:
        return f"{self.rating}{'+' * self.is_lower_bound}"


class WinningOpening(NamedTuple):
    """An opening from which some of the remaining winning lines against the opponent start."""

    player_index: int
    """The human's player index."""
    opening: list[int]
    """The moves up to and including the human's first move."""
    line_count: int


class TrainingProgress(NamedTuple):
    """The progress of a self-play run."""

    fraction: float
    game_count: int
    state: Ints | None = None
    """A snapshot of the board in the current self-play game."""


class OpponentTrainer(Protocol):
    """The operations that a level option can start."""

    def start_self_play(self, run_self_play: Callable[[], int]) -> None: ...

    def refresh_rating(self) -> None: ...


class Opponent(ABC):
    is_exact = False
    """Whether `search_move_values` returns the results of perfect play."""
    random_opening_plies = 2
    """The random plies that open a greedy game, where value ties are too rare to vary the games."""
    fixed_player_descriptions: ClassVar[Mapping[str, str]] = {}
    """The fixed players that are available in this game, by name."""
    is_synchronous = False
    """Whether queries are fast enough to run on the UI thread."""
    search_seconds = 0.0
    """The search time per move."""
    losing_line_count: int | None = None
    """The number of move sequences by which the opponent can lose, or None if they cannot be
    enumerated.
    """
    untrained_rating = 0
    """The rating that is assumed for generation 0 if it was not measured."""

    def __init__(self, agent: Agent, store: PlayerStore) -> None:
        self.agent, self.store = agent, store
        self.learner = cast(BoardLearner[Any], agent.learner)
        self.current_rating: OpponentRating | None = None
        """The rating at the current level, or None before the first `measure_rating`."""
        self.winning_openings: list[WinningOpening] = []
        """The best opening for each player index that has one, best first.

        Empty unless few losing lines remain.
        """
        self.human_win_probabilities: list[Floats] = []
        """By player index and position, the probability that the human's best moves win.

        Empty unless the game is enumerable.
        """
        self.model_choice: tuple[list[int], ModelChoice] | None = None
        """The latest choice that could use the player model, after the moves that it led to."""
        self.rating_history = RatingHistory(store, agent.id)
        self.requested_past_generation: int | None = None
        self.past_generation: int | None = None
        """The earlier generation at whose rating the opponent plays, or None."""

    @property
    @abstractmethod
    def generation(self) -> int: ...

    @property
    def is_ready(self) -> bool:
        """Whether compilation of the training and search kernels has finished."""
        return True

    @property
    def has_opinion(self) -> bool:
        """Whether reviews and hints may use `search_move_values` and `compute_hint`."""
        return self.is_exact or self.agent.episodes >= MIN_OPINION_GAME_COUNT

    @property
    def can_set_traps(self) -> bool:
        return self.is_ready

    @property
    def progress(self) -> TrainingProgress | None:
        return None

    @property
    def next_generation_cost(self) -> tuple[int, float] | None:
        """The games and seconds needed for the next generation, or None if post-game training
        suffices.
        """
        return None

    @abstractmethod
    def measure_rating(self, human_rating: float) -> Callable[[], None]:
        """Compute the opponent's level for `human_rating`, and return a callback that applies the
        result.
        """

    @abstractmethod
    def get_level_options(self, trainer: OpponentTrainer) -> list[MenuOption]:
        """Return the menu options that change the opponent's strength through `trainer`."""

    def get_past_rating(self, generation: int) -> GenerationRating:
        return self.rating_history.get_rating(generation, self.untrained_rating)

    def record_rating(self, generation: int, rating: int) -> None:
        """Record the full-strength `rating` of `generation`. An untrained agent has no save yet."""
        self.rating_history.record_rating(
            generation, rating, should_persist=self.agent.episodes > 0
        )

    def get_past_generation_options(self, trainer: OpponentTrainer) -> list[MenuOption]:
        """Return the option that opens the menu of earlier generations, if there are any."""

        def select_generation(generation: int | None) -> None:
            self.requested_past_generation = generation
            trainer.refresh_rating()

        def create_option(generation: int) -> MenuOption:
            rating, is_measured = self.get_past_rating(generation)
            return MenuOption(
                f"Generation {generation}",
                f"rated {rating}" if is_measured else f"estimated at {rating}",
                partial(select_generation, generation),
                generation == self.past_generation,
            )

        def create_menu() -> MenuRequest:
            label = f"Generation {self.generation}"
            options = [
                MenuOption(label, "as it is now", partial(select_generation, None)),
                *map(create_option, reversed(range(self.generation))),
            ]
            return MenuRequest("Which generation?", lambda: options, PAST_GENERATION_INTRO)

        if not (self.generation and self.current_rating):
            return []
        is_current = self.past_generation is not None
        return [MenuOption("An earlier generation…", "for practice", create_menu, is_current)]

    @abstractmethod
    def compute_hint(self, game: GameState[Any]) -> Hint: ...

    def warm_up(self, first_frame_shown: Event) -> None:
        """Start compiling the kernels once `first_frame_shown` is set."""

    @abstractmethod
    def search_move_values(self, game: GameState[Any], seconds: float) -> dict[int, float]:
        """Return the value of each legal move in `game` after a search of up to `seconds`."""

    def choose_move(self, game: GameState[Any], is_full_strength: bool) -> int:
        """Return a move for `game` without exploration.

        `is_full_strength` disables the handicap and the traps, as a retry needs the greedy move.
        """
        if self.can_set_traps and not is_full_strength:
            choice = choose_with_model(self.learner, game, self.search_seconds)
            self.model_choice = [*game.moves, choice.move], choice
            return choice.move
        return self.learner.choose_move(game, search_seconds=self.search_seconds).action

    def cancel_training(self) -> None:
        """Stop any self-play run early."""


def create_opponent(controller: GameController) -> Opponent:
    """Create the `Opponent` for the agent of `controller` and start its warm-up."""
    opponent: Opponent = registry.import_object(registry.OPPONENTS[controller.agent.world.family])(
        controller.agent, controller.store
    )
    opponent.warm_up(controller.jobs.first_frame_shown)
    return opponent
