"""Draws any MDP outside a game."""

from textual.geometry import Size

from tuirl.gameplay.policy_view import MdpPreviewModel
from tuirl.games.generic.controllers.mdp import Scene
from tuirl.games.generic.views.tiles import get_grids, render_tiles
from tuirl.ui.widgets.canvas import StyledLine


def render_preview(model: MdpPreviewModel, size: Size, _is_plain: bool) -> list[StyledLine]:
    scene = Scene(model.environment, None, model.policy_view)
    return render_tiles(scene, get_grids(model.environment), size)
