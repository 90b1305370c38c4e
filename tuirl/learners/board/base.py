"""The interface of learners that play two-player games against a human."""

from abc import abstractmethod
from collections.abc import Collection

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.learners.base import ActionChoice, Learner, UpdateDescription
from tuirl.learners.replay_buffer import ReplayBuffer

MAX_VARIATION_LENGTH = 4


class BoardLearner[W: TwoPlayerGame](Learner[W]):
    """A learner whose step is a move and whose episode is a game.

    A `game` argument must be non-terminal unless the method states otherwise.
    """

    opponent_policy: Bools | None = None
    """The move mask of an injected training opponent, or None for self-play."""

    @property
    def replay_buffer(self) -> ReplayBuffer | None:
        """The stored games against a human, or None if the learner stores none."""
        return None

    @abstractmethod
    def get_move_values(self, game: GameState[W]) -> dict[int, float]:
        """Return each legal move's value for the current player, from 0 (loss) to 1 (win)."""

    @abstractmethod
    def evaluate_sequences(self, sequences: Ints) -> Floats:
        """Return the logit of every move after each row of `sequences`, without search.

        Logits are as in `search.value_function`. A row may be a finished game only if it is drawn.
        """

    @abstractmethod
    def learn_from_game(
        self, game: GameState[W], player_index: int | None, exploratory_plies: Collection[int]
    ) -> UpdateDescription | None:
        """Learn from the terminal `game`, update the counters, and return the largest update.

        `player_index` is the learner's side, or None for both. `exploratory_plies` are the plies at
        which the learner moved randomly.
        """

    def get_best_moves(self, game: GameState[W]) -> list[int]:
        """Return all moves tied for the highest value, without search."""
        values = self.get_move_values(game)
        best_value = max(values.values())
        return [move for move, value in values.items() if value == best_value]

    def search_move_values(self, game: GameState[W], search_seconds: float) -> dict[int, float]:
        """Return move values after searching for `search_seconds`, if the learner supports
        search.
        """
        return self.get_move_values(game)

    def search_best_moves(self, game: GameState[W], search_seconds: float) -> list[int]:
        """Return the best moves after searching for `search_seconds`, if the learner supports
        search.
        """
        return self.get_best_moves(game)

    def list_near_best_moves(
        self, game: GameState[W], search_seconds: float, logit_margin: float
    ) -> list[int]:
        """Return moves within `logit_margin` of the best, best first and ties in random order.

        By default only the tied best moves are returned, so an optimal policy stays optimal.
        """
        moves = self.search_best_moves(game, search_seconds)
        self.rng.shuffle(moves)
        return moves

    def is_replaying_win(self, game: GameState[W]) -> bool:
        """Return whether the human, who moved last, follows a win that this learner has repaired.

        Only the greedy replies to such a line are known not to lose.
        """
        return False

    def get_principal_variation(self, game: GameState[W], search_seconds: float = 0.0) -> list[int]:
        """Return the next greedy moves of both players, stopping where all legal moves are tied."""
        future_game = game.copy_with_moves()
        while (
            not future_game.is_terminal
            and len(future_game.moves) < len(game.moves) + MAX_VARIATION_LENGTH
        ):
            best_moves = self.search_best_moves(future_game, search_seconds)
            if len(best_moves) == len(future_game.get_legal_actions()) > 1:
                break
            future_game.apply_action(best_moves[0])
        return future_game.moves[len(game.moves) :]

    def choose_move(
        self, game: GameState[W], *, search_seconds: float = 0.0, explore: bool = False
    ) -> ActionChoice:
        is_exploratory = explore and self.rng.random() < self.get_rate("epsilon", self.episodes)
        moves = (
            game.get_legal_actions()
            if is_exploratory
            else self.search_best_moves(game, search_seconds)
        )
        return ActionChoice(moves[int(self.rng.random() * len(moves))], is_exploratory)
