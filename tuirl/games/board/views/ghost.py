"""The view of a game against the ghost."""

from textual.content import Content
from textual.geometry import Size

from tuirl.formatting import format_progress_bar, format_quantity
from tuirl.games.board.controllers.ghost import GhostController
from tuirl.games.board.controllers.menus import GHOST_NAME
from tuirl.games.board.controllers.remarks import describe_last_move, format_owned_move
from tuirl.games.board.views.base import style_muted
from tuirl.games.board.views.move_input import MoveInputView
from tuirl.learners.board.player_model.model import count_remembered_games
from tuirl.ui.screens.game.agent_panel import (
    fit_sections,
    render_labeled_value,
    render_section_heading,
)
from tuirl.ui.widgets.text import Renderable, join_lines

RESERVED_ROW_COUNT = 12
"""The panel's rows that are not used for move probabilities."""


class GhostView(MoveInputView[GhostController]):
    help_markdown = """
# Your ghost

Your rival keeps a model of how you choose your moves. The ghost plays each move with the
probability that the model gives it, so it has your habits and makes your mistakes.

These games are unrated, and neither the rival nor the ghost learns from them.
"""

    def get_heading(self) -> tuple[Renderable, Renderable]:
        controller = self.controller
        return self.format_pairing("you", controller.human_index, GHOST_NAME), str(
            controller.results
        )

    def render_prompt(self) -> Renderable:
        controller, game = self.controller, self.controller.game
        if game.is_terminal:
            outcomes = {None: "A draw.", controller.human_index: "You beat your ghost!"}
            return Content.styled(outcomes.get(game.winner, "Your ghost wins."), "bold")
        if not controller.is_human_turn:
            return "Your ghost is thinking…"
        text = self.renderer.goal_text
        if game.moves:
            text = f"{describe_last_move(game, 'Your ghost')}."
        return join_lines(text, self.render_instruction(style_muted("Your move.")))

    def render_agent_panel(self, size: Size) -> Renderable:
        controller, probabilities = self.controller, self.controller.ghost_probabilities
        games = format_quantity(count_remembered_games(controller.learner), "game")
        intro = Content.styled(f"This is you, as I know you after {games}.", "bold")
        moves = sorted(probabilities, key=lambda move: -probabilities[move])
        rows: list[Renderable] = [render_section_heading("It thought you would play", size.width)]
        for move in moves[: max(3, size.height - RESERVED_ROW_COUNT)]:
            label = format_owned_move(self.environment, move)
            bar = format_progress_bar(probabilities[move], size.width // 4)
            rows.append(
                render_labeled_value(label, f"{bar} {probabilities[move]:4.0%}", size.width)
            )
        note = style_muted("It picks each move as often as I think that you would.")
        return fit_sections(size, [(0, [intro]), (1, rows if moves else []), (2, [note])])
