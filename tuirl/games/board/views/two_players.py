"""The view of a game between two people."""

from textual.content import Content
from textual.geometry import Size

from tuirl.environments.board.two_player import LOSS, WIN
from tuirl.games.board.controllers.remarks import describe_last_move, format_owned_move
from tuirl.games.board.controllers.sharing import (
    COPY_KEY,
    FRIEND_KEY,
    SIDE_NAMES,
    describe_two_player_result,
)
from tuirl.games.board.controllers.spectator import MIN_REMARK_INTERVAL
from tuirl.games.board.controllers.two_players import TwoPlayerController
from tuirl.games.board.views.base import render_description, style_muted
from tuirl.games.board.views.move_input import MoveInputView
from tuirl.games.board.views.pieces import SIDE_COLOURS
from tuirl.ui.screens.game.agent_panel import (
    RankedSection,
    fit_sections,
    render_labeled_value,
    render_section_heading,
)
from tuirl.ui.widgets.text import Renderable, join_lines, measure_wrapped_height

GREETING = "I am only watching, and I give nothing away until the game is over."
KEY_DESCRIPTIONS = {
    "u": "take the last move back",
    "n": "resign, or agree a draw",
    "r": "review a finished game",
    COPY_KEY: "copy the game as text",
    FRIEND_KEY: "open a game from text",
    "b": "another board",
}


class TwoPlayerView(MoveInputView[TwoPlayerController]):
    help_markdown = f"""
# Two players

Take turns with the same keys or the mouse. Each player keeps a colour, and the cursor has the
colour of the player to move. In a rematch the other player moves first.

Your rival looks on, and says nothing that helps either of you unless you ask for its values with
`v`. It does not learn from these games, and they change no rating, streak or record.

`{COPY_KEY}` copies the game as one line of text. Paste such a line to open it.
"""

    def _format_side(self, player_index: int) -> Content:
        side = self.controller.get_side(player_index)
        return self.format_player(SIDE_NAMES[side], player_index, side)

    def get_heading(self) -> tuple[Renderable, Renderable]:
        controller, score = self.controller, self.controller.running_score
        pairing = self.format_pairing(SIDE_NAMES[0], controller.human_index, SIDE_NAMES[1])
        return pairing, f"{score.won}–{score.lost}" + f" · {score.drawn} drawn" * bool(score.drawn)

    def render_prompt(self) -> Renderable:
        log, game = self.controller.log, self.controller.game
        if log.finished:
            colour = SIDE_COLOURS[log.score == LOSS] if log.score in (WIN, LOSS) else ""
            return join_lines(
                Content.styled(f"{describe_two_player_result(log)}.", f"bold {colour}"),
                style_muted("⏎ rematch, with the sides swapped"),
            )
        text = self.renderer.goal_text
        if game.moves:
            name = SIDE_NAMES[self.controller.get_side(1 - game.current_player)]
            text = f"{describe_last_move(game, name)}."
        return join_lines(
            text, self.render_instruction(self._format_side(game.current_player) + " to move.")
        )

    def render_agent_panel(self, size: Size) -> Renderable:
        sections: list[RankedSection] = [
            (0, [self._render_remark()]),
            (1, self._render_score(size.width)),
        ]
        if not self.controller.game.moves:
            sections.append((3, render_description(self.environment, size.width)))
        used_height = measure_wrapped_height(fit_sections(size, sections), size.width)
        keys = [
            Content.assemble((f"{key:^3} ", "bold"), style_muted(text))
            for key, text in KEY_DESCRIPTIONS.items()
        ]
        sections += [
            (2, self._render_move_log(Size(size.width, size.height - used_height - 2))),
            (4, [render_section_heading("Keys", size.width), *keys]),
        ]
        return fit_sections(size, sections)

    def _render_remark(self) -> Content:
        controller, remarks = self.controller, self.controller.spectator.remarks
        if controller.log.finished:
            return Content.styled(controller.final_remark or "I am going over the game…", "bold")
        ply = max(remarks, default=-1)
        age = len(controller.game.moves) - 1 - ply
        if age >= MIN_REMARK_INTERVAL:
            return style_muted(GREETING)
        text = remarks.get(ply, GREETING)
        return style_muted(f"Move {ply + 1}: {text}") if age else Content.styled(text, "bold")

    def _render_score(self, width: int) -> list[Renderable]:
        score = self.controller.running_score
        counts = {SIDE_NAMES[0]: score.won, SIDE_NAMES[1]: score.lost, "Drawn": score.drawn}
        rows: list[Renderable] = [render_section_heading("Score", width)]
        rows += [render_labeled_value(label, str(count), width) for label, count in counts.items()]
        return rows + [style_muted("This game does not count.")] * self.controller.log.has_opening

    def _render_move_log(self, size: Size) -> list[Renderable]:
        """Render a heading and up to `size.height` of the latest moves."""
        moves = self.controller.game.moves
        rows = [
            Content.assemble(
                style_muted(f"{ply + 1:>3} "),
                self._format_side(ply % 2),
                f": {format_owned_move(self.environment, moves[ply])}",
            ).truncate(size.width, ellipsis=True)
            for ply in range(max(0, len(moves) - size.height), len(moves))
        ]
        return [render_section_heading("Moves", size.width), *rows] if rows else []
