"""The view of watch mode for two-player games."""

from textual.geometry import Size

from tuirl.formatting import format_count
from tuirl.games.board.controllers.remarks import describe_last_move
from tuirl.games.board.controllers.watch import BoardWatchController
from tuirl.games.board.views.base import BoardView, style_muted
from tuirl.ui.screens.game.agent_panel import render_labeled_value
from tuirl.ui.widgets.text import Renderable, join_lines


class BoardWatchView(BoardView[BoardWatchController]):
    help_markdown = """
# Watch it learn

It plays itself, tries a random move now and then, and learns when a game ends. The numbers are its
opinion of each move, for the player to move: 0 loses and 1 wins.

Against another agent or a fixed player, both play their best and neither learns.
"""

    def get_heading(self) -> tuple[Renderable, Renderable]:
        controller, results = self.controller, self.controller.results
        if controller.guest_name:
            return self.format_pairing(
                controller.agent_name, controller.agent_index, controller.guest_name
            ), str(results)
        first_player, second_player = self._get_player_label(0), self._get_player_label(1)
        tally = (
            f"{first_player} {results.won} · draws {results.drawn} · {second_player} {results.lost}"
        )
        return f"{self.environment.title} · {controller.agent_name} plays itself", tally

    def render_prompt(self) -> Renderable:
        controller, game = self.controller, self.controller.game
        if controller.trainer:
            return join_lines(
                "It is training too fast to see.", style_muted("These are sample games.")
            )
        if game.is_terminal:
            return (
                "A draw." if game.winner is None else f"{self._get_player_label(game.winner)} wins."
            )
        if not game.moves:
            return "A new game."
        reason = "its best move"
        if len(game.moves) - 1 in controller.exploratory_plies:
            reason = "a random move"
        elif "ghost" in controller.log.setup and game.current_player == controller.agent_index:
            reason = "a move that you might make"
        move_text = describe_last_move(game, self._get_player_label(1 - game.current_player))
        return join_lines(move_text, style_muted(reason))

    def render_agent_panel(self, size: Size) -> Renderable:
        controller, agent, width = self.controller, self.controller.agent, size.width
        if "ghost" in controller.log.setup:
            return "I play my best, and your ghost moves as I expect you to. Neither of us learns."
        if controller.guest_name:
            return "A match: both play their best, and neither learns."
        rows: list[Renderable] = [
            render_labeled_value("Games learned from", format_count(agent.episodes), width),
            render_labeled_value(
                "Random moves",
                f"{controller.learner.get_rate('epsilon', agent.episodes):.0%}",
                width,
            ),
        ]
        if (visits := agent.learner.arrays.get("visits")) is not None:
            rows.append(
                render_labeled_value(
                    "Entries met", f"{(visits > 0).sum():,} of {visits.size:,}", width
                )
            )
        if not controller.opponent.is_ready:
            rows.append(style_muted("It learns once it has warmed up."))
        return join_lines(*rows)

    def _get_player_label(self, player_index: int) -> str:
        symbol = self.renderer.get_piece_symbol(
            player_index, int(player_index != self.controller.agent_index)
        )
        return symbol or self.environment.player_names[player_index].capitalize()
