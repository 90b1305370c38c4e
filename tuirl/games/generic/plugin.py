"""The plugin for any environment type that has none of its own."""

from collections.abc import Sequence

from tuirl.environments.base import Environment
from tuirl.environments.finite.mdp import MdpEnvironment
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.plugin import GamePlugin
from tuirl.games.generic.controllers.mdp import GenericRaceController, GenericWatchController


class GenericPlugin(GamePlugin):
    default_rival_name = "Bolt"
    controller_classes = (GenericRaceController, GenericWatchController)

    def get_controller_classes(self, environment: Environment) -> Sequence[type[GameController]]:
        return self.controller_classes if isinstance(environment, MdpEnvironment) else ()
