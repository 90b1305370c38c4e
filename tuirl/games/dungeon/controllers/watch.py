"""Watch mode for an agent in one dungeon, or for the companion across successive dungeons."""

from collections.abc import Iterator
from typing import Any

from tuirl.environments.dungeon.dungeon import DEFAULT_SIZE, Dungeon
from tuirl.environments.dungeon.signs import generate_signs
from tuirl.environments.finite.mdp import Transition
from tuirl.gameplay.commands import Command
from tuirl.gameplay.watch import MdpWatchController
from tuirl.games.dungeon.controllers import menus
from tuirl.games.dungeon.controllers.advice import DoorPolicyView
from tuirl.games.dungeon.controllers.learner_adapters import create_adapter
from tuirl.games.dungeon.controllers.routes import Route
from tuirl.games.dungeon.controllers.view_models import (
    MapViewModel,
    RoomViewModel,
    build_room_view_model,
)
from tuirl.learners.dungeon.companion import Companion
from tuirl.learners.dungeon.sign_reader import SignExplorer
from tuirl.learners.dungeon.sign_regression import SignRegression
from tuirl.learners.tabular.learner import MdpLearner


class DungeonWatchController(MdpWatchController):
    view = "games.dungeon.views.expedition:DungeonWatchView"
    _demo_learner: SignExplorer | None = None
    """A learner with a copy of the companion's sign statistics, displayed during fast training."""

    def start(self, **setup: Any) -> None:
        if self.companion and isinstance(self.session.environment, Dungeon):
            self.companion.enter_dungeon(self.session.environment)
        self.is_inspecting = not self.companion  # The sign statistics use that panel space.
        super().start(**setup)

    @property
    def companion(self) -> Companion | None:
        return self.agent.learner if isinstance(self.agent.learner, Companion) else None

    @property
    def learner(self) -> MdpLearner:
        if not (companion := self.companion):
            return super().learner
        if not (self.trainer or self.jobs.is_learning):
            return companion.explorer
        if not self._demo_learner:
            dungeon, regression = (
                menus.generate_random_dungeon(DEFAULT_SIZE, self.rng),
                SignRegression.create_empty().add_statistics(companion.regression),
            )
            self._demo_learner = SignExplorer(
                dungeon, generate_signs(dungeon), regression, companion.settings, self.rng
            )
            self.last_transition = None
        return self._demo_learner

    @property
    def is_testing(self) -> bool:
        return not self.companion and super().is_testing

    @property
    def arrival_transition(self) -> Transition | None:
        """The transition into the displayed room, or None."""
        steps = self.test_runner.steps if self.is_testing else [self.last_transition]
        return steps[-1] if steps else None

    def reset(self) -> None:
        super().reset()
        self._demo_learner = None

    def train_one_step(self) -> None:
        """Advance one tick.

        The end of a life takes a separate tick so that the last room is displayed.
        """
        if self.last_transition and self.learner.current_state != self.last_transition.next_state:
            self.last_transition = None
            if self.companion and self.learner is not self.companion.advance_dungeon_if_finished():
                self.last_update = None
        else:
            if self.companion:
                self.companion.advance_dungeon_if_finished()
            super().train_one_step()

    def advance_demo(self) -> None:
        if not self.companion:
            super().advance_demo()
            return
        if (
            self._demo_learner
            and self._demo_learner.episodes >= self._demo_learner.environment.lives
        ):
            self._demo_learner = None
        self.last_transition = self.learner.run_explained_step().step

    def get_commands(self) -> Iterator[Command]:
        yield from super().get_commands()
        yield from menus.get_menu_commands(self)

    def create_policy_view(self) -> DoorPolicyView:
        return create_adapter(self.agent).view_class(self.learner)

    def build_scene(self) -> RoomViewModel:
        view = self.create_policy_view()
        explored_map = view.explored_map
        map_model = MapViewModel(
            explored_map, Route.from_policy(view.dungeon, view.policy).edges & explored_map.edges
        )
        advice = view.get_advice(self.state) if self.should_show_values else None
        return build_room_view_model(
            view,
            map_model,
            self.arrival_transition or self.state,
            advice,
            should_show_values=self.should_show_values,
        )
