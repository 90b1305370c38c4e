"""Evolutionary search for enumerable games: one gene per position holds the preference for moving
to it.

Sutton and Barto contrast this method with value learning in section 1.5. Positions that are
rotations or reflections of each other share a gene.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from tuirl.array_types import Array, Floats
from tuirl.environments.board.positions import PositionTable
from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.jit.decorators import jitable
from tuirl.learners.base import UpdateDescription
from tuirl.learners.board.tabular.learner import EnumerableGameLearner
from tuirl.learners.board.tabular.self_play import BOTH_PLAYERS, GameTrajectory, GameUpdateRule
from tuirl.learners.evolution.population import (
    Population,
    create_population_arrays,
    create_population_view,
    describe_last_selection,
    validate_population,
)
from tuirl.settings import Settings

ALLELE_COUNT = 256
POST_GAME_TRIAL_COUNT = 200
"""Trial games simulated after each interactive game."""


class GameEvolutionRule(NamedTuple):
    population: Population
    has_sparring_partner: bool

    @jitable
    def learn_game(
        self, table: PositionTable, trajectory: GameTrajectory, player_index: int, alpha: float
    ) -> None:
        """Record the game result as the current member's trial result, without per-move credit
        assignment.
        """
        final_position = trajectory.positions[trajectory.length[0]]
        member_player_index = (
            self.population.progress["trial_index"] % 2
            if player_index == BOTH_PLAYERS
            else player_index
        )
        result = table.results[final_position]
        self.population.record_trial(
            result if table.last_player[final_position] == member_player_index else 1 - result
        )

    @jitable
    def get_preference(self, table: PositionTable, position: Any) -> Any:
        """Return the gene for `position`.

        Without a sparring partner, the opponent uses the best genes.

        The current member then alternates sides from trial to trial.
        """
        population, gene_index = self.population, table.canonical_ids[position]
        if (
            self.has_sparring_partner
            or table.last_player[position] == population.progress["trial_index"] % 2
        ):
            return float(population.get_gene(gene_index))
        return float(population.best_genes[gene_index])


class BoardEvolution(EnumerableGameLearner):
    @classmethod
    def get_default_settings(cls, environment: TwoPlayerGame) -> Settings:
        return {"opponent": "random", "trials": 100, "mutations": 20, "temperature": 0.01}

    def create_arrays(self) -> dict[str, Array]:
        gene_count = int(self.position_table.canonical_ids.max()) + 1
        return super().create_arrays() | create_population_arrays(
            self.settings, gene_count, ALLELE_COUNT, self.rng
        )

    def validate_arrays(self) -> None:
        super().validate_arrays()
        validate_population(create_population_view(self, ALLELE_COUNT))

    def create_update_rule(self) -> GameUpdateRule:
        return GameEvolutionRule(
            create_population_view(self, ALLELE_COUNT), self.opponent_policy is not None
        )

    def get_position_values(self) -> Floats:
        """Return the best member's preferences by position. They are not value estimates."""
        return self._get_normalized_genes()[self.position_table.canonical_ids]

    def learn_from_game(
        self,
        game: GameState[TwoPlayerGame],
        player_index: int | None,
        exploratory_plies: Collection[int],
    ) -> UpdateDescription | None:
        """Count `game` and simulate further uncounted trials, since one game cannot rank two
        policies.
        """
        self.simulate_games(
            self.create_training_config(), np.zeros(1, np.int64), POST_GAME_TRIAL_COUNT
        )
        self.counter_record["steps"] += len(game.moves)
        self.counter_record["episodes"] += 1
        return describe_last_selection(create_population_view(self, ALLELE_COUNT))

    def export_table(self) -> dict[str, list[object]]:
        position_names = self.format_table_states(self.position_table.canonical_ids)
        return {"position": position_names, "liking": self._get_normalized_genes().tolist()}

    def _get_normalized_genes(self) -> Floats:
        return self.arrays["champion"] / (ALLELE_COUNT - 1)
