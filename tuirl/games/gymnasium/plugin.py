"""The plugin for sampled Gymnasium environments, which have only a watch mode."""

from tuirl.gameplay.plugin import GamePlugin
from tuirl.games.gymnasium.controllers.watch import SampledWatchController


class GymnasiumPlugin(GamePlugin):
    default_rival_name = "Bolt"
    controller_classes = (SampledWatchController,)
