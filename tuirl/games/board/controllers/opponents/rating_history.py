"""The rating that an agent had in each generation, stored with the player's data."""

from typing import NamedTuple

import numpy as np

from tuirl.gameplay.profile.store import PlayerStore

STORE_KEY = "generation_ratings"


class GenerationRating(NamedTuple):
    rating: int
    is_measured: bool
    """False if `rating` is interpolated, because the generation was never played."""


class RatingHistory:
    def __init__(self, store: PlayerStore, agent_id: str) -> None:
        self.store, self.agent_id = store, agent_id
        self.ratings: dict[int, int] = dict(store.get_value(agent_id, STORE_KEY, []))
        """The latest measured rating of each generation."""

    def record_rating(self, generation: int, rating: int, *, should_persist: bool) -> None:
        if self.ratings.get(generation) != rating:
            self.ratings[generation] = rating
            if should_persist:
                self.store.set_value(self.agent_id, STORE_KEY, [*self.ratings.items()])

    def get_rating(self, generation: int, untrained_rating: int) -> GenerationRating:
        """Return the rating of `generation`. `untrained_rating` is the default for generation 0."""
        generations, ratings = np.array(sorted(({0: untrained_rating} | self.ratings).items())).T
        return GenerationRating(
            round(np.interp(generation, generations, ratings)), generation in self.ratings
        )
