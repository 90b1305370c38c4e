"""Hosts a `Student` in an enumerable game, alternating sides; the opponent is part of the
environment.
"""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tuirl.agents.student.code import StudentCode
from tuirl.agents.student.host import StudentHost
from tuirl.agents.student.hosting import HostingLearner
from tuirl.array_types import Array, Bools, Floats
from tuirl.environments.board.two_player import DRAW, PLAYER_INDICES, GameState, TwoPlayerGame
from tuirl.learners.base import NO_LIMIT, ActionChoice, UpdateDescription, validate_range
from tuirl.learners.board.tabular.learner import EnumerableGameLearner
from tuirl.learners.board.tabular.self_play import GameUpdateRule
from tuirl.learners.schedules import create_schedule
from tuirl.learners.tabular.policies import create_behaviour_policy
from tuirl.learners.tabular.values import MaskedQTable
from tuirl.settings import Settings

EPSILON_GREEDY = create_behaviour_policy({})


class TurnTransition(NamedTuple):
    """A move and the opponent's reply, as one transition."""

    state: int
    action: int
    reward: float
    next_state: int
    terminated: bool


class GameStudent(HostingLearner[TwoPlayerGame], EnumerableGameLearner):
    """With opponent `self`, the other player uses the same table and makes no updates."""

    @classmethod
    def get_default_settings(cls, environment: TwoPlayerGame) -> Settings:
        return {"alpha": 0.5, "epsilon": 0.2, "gamma": 1.0, "initial_value": DRAW}

    @property
    def q(self) -> Floats:
        return self.arrays["q"]

    def create_arrays(self) -> dict[str, Array]:
        legal, initial_value = self.position_table.legal_mask, self.settings["initial_value"]
        q = np.full(legal.shape, DRAW if initial_value is None else initial_value)
        return super().create_arrays() | {"q": q, "visits": np.zeros(q.shape, np.int64)}

    def validate_arrays(self) -> None:
        super().validate_arrays()
        validate_range("visits", self.arrays["visits"], 0, NO_LIMIT)

    def create_host(self, code: StudentCode) -> StudentHost:
        table = self.position_table
        # Terminal positions have no legal moves; set them to 0 for update rules that ignore
        # `ended`.
        self.q[table.is_terminal] = 0
        legal_mask = table.legal_mask | table.is_terminal[:, None]
        return StudentHost(
            code,
            self.q,
            legal_mask,
            self.settings,
            self.rng,
            self._select_epsilon_greedy,
            boards=table.states,
        )

    def create_update_rule(self) -> GameUpdateRule:
        raise NotImplementedError("a student learner has no compiled training loop")

    def get_policy(self) -> Bools:
        legal = self.position_table.legal_mask
        values = np.where(legal, self.q, -np.inf)
        greedy_mask: Bools = legal & (values == values.max(axis=1, keepdims=True))
        return greedy_mask

    def get_position_values(self) -> Floats:
        """Return for each position the maximum action value over the moves that lead to it."""
        table = self.position_table
        values = np.where(np.arange(len(table.is_terminal)) == 0, DRAW, 0.0)
        np.maximum.at(
            values, table.next_positions[table.legal_mask], self.q[table.legal_mask].clip(0, 1)
        )
        return values

    def get_best_moves(self, game: GameState[TwoPlayerGame]) -> list[int]:
        row, moves = (
            self.q[self.position_table.get_position_index(game.moves)],
            game.get_legal_actions(),
        )
        return [move for move in moves if row[move] == row[moves].max()]

    def get_move_values(self, game: GameState[TwoPlayerGame]) -> dict[int, float]:
        row = self.q[self.position_table.get_position_index(game.moves)].clip(0, 1)
        return {move: float(row[move]) for move in game.get_legal_actions()}

    def run(self, max_steps: int, max_episodes: int, *, compiled: bool = True) -> None:
        if not (max_steps and max_episodes):
            return
        self.__dict__.pop("_table", None)  # The settings may have changed.
        table, trajectory, length = self.position_table, self.arrays["trail"], self.arrays["length"]
        with self.host.guard_calls():
            while max_steps > 0 and max_episodes > 0:
                player_index, epsilon = self.episodes % 2, self.get_rate("epsilon", self.episodes)
                ply, is_terminal = int(length[0]), False
                while max_steps > 0 and not is_terminal:
                    position = int(trajectory[ply])
                    move = self._choose_training_move(position, ply % 2 == player_index, epsilon)
                    trajectory[ply + 1] = position = table.next_positions[position, move]
                    is_terminal, ply, max_steps = (
                        table.is_terminal[position],
                        ply + 1,
                        max_steps - 1,
                    )
                    length[0] = 0 if is_terminal else ply
                    self.counter_record["steps"] += 1
                    if (is_terminal or ply % 2 == player_index) and ply > player_index:
                        transition = self._learn_transition(
                            trajectory[: ply + 1], ply - 1 - (ply % 2 == player_index), epsilon
                        )
                if is_terminal:
                    self.host.end_episode()
                    self.total_reward += transition.reward
                    self.counter_record["episodes"] += 1
                    max_episodes -= 1

    def learn_from_game(
        self,
        game: GameState[TwoPlayerGame],
        player_index: int | None,
        exploratory_plies: Collection[int],
    ) -> UpdateDescription | None:
        if not self.has_code:
            return None
        self.__dict__.pop("_table", None)
        trajectory, previous_q = self.position_table.get_trajectory(game.moves), self.q.copy()
        transitions, epsilon = {}, self.get_rate("epsilon", self.episodes)
        with self.host.guard_calls():
            self.host.end_episode()  # End any training game in progress.
            self.arrays["length"][0] = 0
            for updated_player in PLAYER_INDICES if player_index is None else (player_index,):
                for ply in range(updated_player, len(game.moves), 2):
                    transitions[ply] = self._learn_transition(trajectory[: ply + 3], ply, epsilon)
                self.host.end_episode()
        self.counter_record["steps"] += len(game.moves)
        self.counter_record["episodes"] += 1
        change = np.abs(self.q - previous_q)
        ply = max(transitions, key=lambda ply: (change[transitions[ply][:2]], ply))
        transition, environment, states = (
            transitions[ply],
            self.environment,
            self.position_table.states,
        )
        return UpdateDescription(
            f"Q({environment.format_state(states[transition.state])}, "
            f"{environment.format_move(transition.action)})",
            f"your rule in {self.name}",
            f"learn(r {transition.reward:g}, s′ "
            f"{environment.format_state(states[transition.next_state])})",
            float(previous_q[transition[:2]]),
            float(self.q[transition[:2]]),
            int(self.arrays["visits"][transition[:2]]),
            ply in exploratory_plies,
        )

    def export_table(self) -> dict[str, list[object]]:
        positions, moves = np.nonzero(self.position_table.legal_mask)
        return {
            "position": [
                self.environment.format_state(state)
                for state in self.position_table.states[positions]
            ],
            "move": moves.tolist(),
            "value": self.q[positions, moves].tolist(),
            "visits": self.arrays["visits"][positions, moves].tolist(),
        }

    @cached_property
    def _table(self) -> MaskedQTable:
        alpha = create_schedule(self.settings, "alpha")
        return MaskedQTable(self.q, self.arrays["visits"], alpha, self.position_table.legal_mask)

    def _select_epsilon_greedy(self, state: int, epsilon: float) -> ActionChoice:
        return EPSILON_GREEDY.sample_action(self._table, state, epsilon, self.rng)

    def _choose_training_move(self, position: int, is_student_turn: bool, epsilon: float) -> int:
        if is_student_turn:
            return self.host.choose_action(position, epsilon).action
        if self.opponent_policy is None:
            return self._select_epsilon_greedy(position, epsilon).action
        candidate_moves = np.flatnonzero(self.opponent_policy[position])
        return int(candidate_moves[int(self.rng.random() * len(candidate_moves))])

    def _learn_transition(
        self, trajectory: Sequence[int] | Array, ply: int, epsilon: float
    ) -> TurnTransition:
        """Pass the student the transition from `ply` to the end of `trajectory`, and return it."""
        table, state, next_state = self.position_table, int(trajectory[ply]), int(trajectory[-1])
        action, reward = table.next_positions[state].tolist().index(trajectory[ply + 1]), 0.0
        if terminated := bool(table.is_terminal[next_state]):
            result = float(table.results[next_state])
            reward = result if len(trajectory) == ply + 2 else 1 - result
        transition = TurnTransition(state, action, reward, next_state, terminated)
        self.host.learn_transition(transition, self._table.record_visit(state, action), epsilon)
        return transition
