"""The base class of learners for enumerable games: training state and a tabular policy."""

from abc import abstractmethod

import numpy as np

from tuirl.array_types import Array, Bools, Floats, Ints
from tuirl.environments.board.positions import PositionTable, enumerate_positions
from tuirl.environments.board.two_player import LOSS, WIN, GameState, TwoPlayerGame
from tuirl.jit.random_stream import create_inline_rng
from tuirl.learners.base import NO_LIMIT, Counters, validate_range
from tuirl.learners.board.base import BoardLearner
from tuirl.learners.board.search.value_function import MASKED_LOGIT, WIN_LOGIT
from tuirl.learners.board.tabular.self_play import (
    SKIPPED,
    GameTrajectory,
    GameUpdateRule,
    TrainingConfig,
    play_games,
)
from tuirl.learners.replay_buffer import ReplayBuffer

TRAJECTORY_KEYS = ("trail", "non_greedy", "length")
"""The array keys of the training game in progress."""
REPLAY_PROBABILITY = 0.25
"""The probability that a training game starts from an opening in a non-empty replay buffer."""
MAX_RESULT = 0.999
"""The bound on an expected result that keeps its logit finite."""
EMPTY_REPLAY_BUFFER = ReplayBuffer.from_arrays(ReplayBuffer.create_arrays(1))


class EnumerableGameLearner(BoardLearner[TwoPlayerGame]):
    """A learner whose policy can be tabulated for all positions and so evaluated exactly."""

    @abstractmethod
    def create_update_rule(self) -> GameUpdateRule: ...

    @abstractmethod
    def get_position_values(self) -> Floats:
        """Return each position's value, from 0 to 1, for the player who moved last."""

    @property
    def position_table(self) -> PositionTable:
        return enumerate_positions(self.environment)

    def get_preferences(self) -> Floats:
        """Return the score of each position that move selection maximizes."""
        return self.get_position_values()

    def get_policy(self) -> Bools:
        """Return a mask of all greedy moves, indexed by position and move."""
        return self.position_table.get_greedy_mask(self.get_preferences())

    def get_best_moves(self, game: GameState[TwoPlayerGame]) -> list[int]:
        preferences = self._map_moves_to_values(self.get_preferences(), game)
        best_preference = max(preferences.values())
        return [move for move, preference in preferences.items() if preference == best_preference]

    def get_move_values(self, game: GameState[TwoPlayerGame]) -> dict[int, float]:
        return self._map_moves_to_values(self.get_position_values(), game)

    def evaluate_sequences(self, sequences: Ints) -> Floats:
        table, positions = self.position_table, np.zeros(len(sequences), np.int64)
        for moves in sequences.T:
            positions = table.next_positions[positions, moves]
        next_positions = table.next_positions[positions]
        results = 2 * self.get_position_values()[next_positions] - 1
        logits = np.arctanh(results.clip(-MAX_RESULT, MAX_RESULT))
        logits[table.results[next_positions] == WIN] = WIN_LOGIT
        logits[table.results[next_positions] == LOSS] = -WIN_LOGIT
        return np.where(table.legal_mask[positions], logits, MASKED_LOGIT)

    def _map_moves_to_values(
        self, values: Floats, game: GameState[TwoPlayerGame]
    ) -> dict[int, float]:
        next_positions = self.position_table.next_positions[
            self.position_table.get_position_index(game.moves)
        ]
        return {move: float(values[next_positions[move]]) for move in game.get_legal_actions()}

    def create_arrays(self) -> dict[str, Array]:
        return dict(zip(TRAJECTORY_KEYS, self.create_trajectory(), strict=False))

    def validate_arrays(self) -> None:
        super().validate_arrays()
        table, (positions, _, length, _) = self.position_table, self._get_training_trajectory()
        validate_range("length", length, 0, self.environment.max_game_length - 1)
        validate_range("trail", positions, 0, len(table.is_terminal) - 1)
        visited_positions = positions[: length[0] + 1]
        is_legal_transition = (
            table.next_positions[visited_positions[:-1]] == visited_positions[1:, None]
        ).any(axis=1)
        if (
            positions[0] != 0
            or not is_legal_transition.all()
            or table.is_terminal[visited_positions[-1]]
        ):
            raise ValueError("trail is not a game in progress")

    def create_training_config(self) -> TrainingConfig:
        rates = (self.settings.get(name, 0.0) for name in TrainingConfig._fields[:4])
        has_opponent = self.opponent_policy is not None
        opponent_policy, replay_buffer = (
            self.opponent_policy if has_opponent else self.position_table.legal_mask,
            self.replay_buffer or EMPTY_REPLAY_BUFFER,
        )
        return TrainingConfig._make(
            [
                *rates,
                has_opponent,
                opponent_policy,
                replay_buffer,
                REPLAY_PROBABILITY * bool(replay_buffer.game_count[0]),
            ]
        )

    def run(self, max_steps: int, max_episodes: int, *, compiled: bool = True) -> None:
        play_games(compiled=compiled)(
            self.create_update_rule(),
            self.position_table,
            self.create_training_config(),
            self._get_training_trajectory(),
            self.counter_record,
            self.total_reward,
            create_inline_rng(self.rng) if compiled else self.rng,
            max_steps,
            max_episodes,
        )

    def simulate_games(self, config: TrainingConfig, opening: Ints, game_count: int = 1) -> None:
        """Train on `game_count` games without advancing the counters.

        The first game continues from `opening`, a sequence of position indices.
        """
        trajectory, counters, total_reward = (
            self.create_trajectory(),
            Counters(steps=0, episodes=0),
            np.zeros(1),
        )
        trajectory.positions[: len(opening)], trajectory.length[0] = opening, len(opening) - 1
        play_function = play_games(compiled=False)
        update_rule, table = self.create_update_rule(), self.position_table
        play_function(
            update_rule,
            table,
            config,
            trajectory,
            counters,
            total_reward,
            self.rng,
            NO_LIMIT,
            game_count,
        )

    def create_trajectory(self) -> GameTrajectory:
        max_length = self.environment.max_game_length
        positions, length = np.zeros(max_length + 1, np.int64), np.zeros(1, np.int64)
        return GameTrajectory(
            positions, np.zeros(max_length, bool), length, np.full(max_length, SKIPPED)
        )

    def _get_training_trajectory(self) -> GameTrajectory:
        return GameTrajectory._make(
            [*(self.arrays[name] for name in TRAJECTORY_KEYS), self.create_trajectory().targets]
        )

    def format_table_states(self, row_indices: Ints) -> list[object]:
        """Return one formatted state per table row, where `row_indices` maps positions to rows."""
        first_positions = np.unique(row_indices, return_index=True)[1]
        return [
            self.environment.format_state(state)
            for state in self.position_table.states[first_positions]
        ]
