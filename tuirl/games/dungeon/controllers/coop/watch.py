"""Watch mode for the co-op companion, which trains with the scripted partner."""

from collections.abc import Iterator
from typing import Any, cast

from tuirl.environments.dungeon.coop.partner import PlanningPartner
from tuirl.environments.dungeon.coop.run import Run
from tuirl.gameplay.commands import Command
from tuirl.gameplay.watch import WatchController
from tuirl.games.dungeon.controllers import menus
from tuirl.games.dungeon.controllers.coop.scene import CoopScene, build_scene
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.dungeon.coop.learner import Teammate

FRAMES_PER_DEMO_STEP = 8


class CoopWatchController(WatchController):
    description = "It trains with a scripted partner."
    view = "games.dungeon.views.coop.view:CoopWatchView"

    @property
    def learner(self) -> Teammate:
        return cast(Teammate, self.agent.learner)

    def start(self, **setup: Any) -> None:
        self.is_inspecting = False  # This learner has no single update to show.
        super().start(**setup)

    def reset(self) -> None:
        self.team = self.learner.create_training_team()
        """The displayed run: the training run, or a sample with a copy of the model."""
        self._scene, self._demo_frame_count = build_scene(self.team), 0

    def train_one_step(self) -> None:
        self.learner.run(1, NO_LIMIT, compiled=False)
        self.reset()

    def set_speed(self, steps_per_second: int | None, *, is_paused: bool = False) -> None:
        super().set_speed(steps_per_second, is_paused=is_paused)
        if self.trainer and not self._demo_frame_count:
            self.advance_demo()  # Stop displaying arrays that the trainer now writes.

    def advance_demo(self) -> None:
        if self._demo_frame_count % FRAMES_PER_DEMO_STEP == 0:
            if self._demo_frame_count:
                self.team.play(PlanningPartner.create(), 1, compiled=False)
            if not self._demo_frame_count or self.team.run.is_over:
                run = Run(int(self.rng.integers(menus.RANDOM_SEED_COUNT)))
                self.team = self.learner.create_team(run, self.learner.model.copy())
            self._scene = build_scene(self.team)
        self._demo_frame_count += 1

    def build_scene(self) -> CoopScene:
        return self._scene

    def get_commands(self) -> Iterator[Command]:
        yield from super().get_commands()
        yield from menus.get_menu_commands(self)
