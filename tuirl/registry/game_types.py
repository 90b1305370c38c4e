"""The code that is specific to a type of two-player game. The defaults suit any game."""

from typing import NamedTuple


class GameTypeEntry(NamedTuple):
    """Import paths of callables. Each takes the environment, except `tactics_path`."""

    renderer_path: str = "games.board.views.cells:create_default_renderer"
    """A `BoardRenderer`."""
    tactics_path: str = "environments.board.tactics:Tactics"
    """A `Tactics` class, which takes a `GameState`."""
    commentary_path: str = "games.board.controllers.commentary:Commentary"
    """A `Commentary`."""
    proof_solver_path: str = "solvers.games.forced_wins:RulesSolver"
    """A `ForcedWinSolver`, for a game that is too large to enumerate."""
    ladder_path: str = "evaluation.uct_ladder:UctLadder"
    """A `Ladder`, for a game that is too large to enumerate."""
    position_path: str = "learners.board.network.position:create_rules_position"
    """The network learner's `Position`."""


GAME_TYPES = {
    "board": GameTypeEntry(
        renderer_path="games.board.views.board:GridBoardRenderer",
        tactics_path="environments.board.line_tactics:LineTactics",
        proof_solver_path="solvers.games.line_solver:LineSolver",
        ladder_path="evaluation.line_ladder:LineSearchLadder",
        position_path="learners.board.network.board_position:create_board_position",
    ),
    "ultimate": GameTypeEntry(
        renderer_path="games.board.ultimate.renderer:UltimateRenderer",
        tactics_path="environments.board.ultimate_tactics:UltimateTactics",
        commentary_path="games.board.ultimate.commentary:UltimateCommentary",
    ),
    "nim": GameTypeEntry(renderer_path="games.board.views.nim:NimRenderer"),
}


def get_game_type(type_name: str) -> GameTypeEntry:
    return GAME_TYPES.get(type_name, GameTypeEntry())
