"""tuirl's dungeons and mazes as Gymnasium environments. Importing this module registers them."""

from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from tuirl import registry
from tuirl.array_types import Bools
from tuirl.environments.base import resolve_environment
from tuirl.environments.finite.mdp import require_mdp
from tuirl.environments.maze.maze import Maze
from tuirl.errors import UsageError


class WorldEnv(gymnasium.Env[np.int64, np.int64]):
    """Any tuirl MDP. Like the toy-text environments, it exposes `P` and `initial_state_distrib`."""

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012 - Gymnasium's own field

    def __init__(self, world: str, render_mode: str | None = None) -> None:
        # A crafted save could otherwise import a module.
        if world.strip().lower().startswith("gym:"):
            raise UsageError(f"{world} is a Gymnasium environment already")
        environment = resolve_environment(world)
        environment = require_mdp(
            environment, f"{environment.name} is not an MDP, such as a dungeon or a maze"
        )
        self.world = environment
        self.render_mode = render_mode
        self.observation_space = gymnasium.spaces.Discrete(environment.mdp.state_count)
        self.action_space = gymnasium.spaces.Discrete(environment.mdp.action_count)
        self.initial_state_distrib = environment.mdp.start
        self.state = int(environment.mdp.start.argmax())

    @cached_property
    def P(self) -> dict[int, dict[int, list[tuple[float, int, float, bool]]]]:  # noqa: N802
        """The (probability, next state, reward, terminated) outcomes by state and action."""
        mdp = self.world.mdp
        columns = (mdp.probability, mdp.next_state, mdp.reward, mdp.terminated)
        return {
            state: {
                action: [outcome for outcome in outcomes if outcome[0] > 0]
                for action, outcomes in enumerate(row)
            }
            for state, row in enumerate(np.rec.fromarrays(columns).tolist())
        }

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = self.world.mdp.start_distribution.sample_state(self.np_random)
        return self.state, self._build_info()

    def action_masks(self) -> Bools:
        """Return the current state's legal-action mask, as maskable agents require."""
        return np.array(self.world.mdp.legal[self.state])

    def _build_info(self) -> dict[str, Any]:
        """Return the `info` dict. The mask is int8, which `action_space.sample` requires."""
        return {"action_mask": self.action_masks().astype(np.int8)}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise UsageError(
                f"action must be from 0 to {self.world.mdp.action_count - 1}, not {action!r}"
            )
        transition = self.world.mdp.dynamics.sample_transition(
            self.state, int(action), self.np_random.random()
        )
        self.state = transition.next_state
        return (
            self.state,
            float(transition.reward),
            bool(transition.terminated),
            False,
            self._build_info(),
        )

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if not isinstance(self.world, Maze):
            return f"{self.world.get_state_name(self.state)}\n"
        rows = [list(row) for row in self.world.rows]
        row, column = divmod(self.state, self.world.width)
        rows[row][column] = "@"
        return "".join("".join(row) + "\n" for row in rows)


def get_environment_id(environment_name: str) -> str:
    """Return the Gymnasium id for `environment_name`, such as `tuirl/MazeCliff-v0` for
    `maze:cliff`.
    """
    name_parts = environment_name.replace("-", ":").split(":")
    return f"tuirl/{''.join(part.capitalize() for part in name_parts)}-v0"


for entry in registry.WORLDS:
    if entry.family in registry.MDP_FAMILIES and not entry.pattern:
        gymnasium.register(
            get_environment_id(entry.name), "tuirl.gym:WorldEnv", kwargs={"world": entry.name}
        )
