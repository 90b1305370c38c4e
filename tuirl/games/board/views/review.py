"""The review view: a chart of expected scores, and the human's worst move."""

from textual.geometry import Size

from tuirl.formatting import format_possessive
from tuirl.games.board.controllers.mistakes import Evidence, Mistake
from tuirl.games.board.controllers.proof_line import describe_win, format_win_length
from tuirl.games.board.controllers.remarks import describe_last_move
from tuirl.games.board.controllers.review import ReviewController
from tuirl.games.board.controllers.sharing import SIDE_NAMES
from tuirl.games.board.views.base import BoardView, style_muted
from tuirl.games.board.views.graph import render_score_chart
from tuirl.ui.screens.game.agent_panel import (
    OPTIONAL_SECTION_RANK,
    RankedSection,
    fit_sections,
    render_section_heading,
)
from tuirl.ui.widgets.text import Renderable, join_lines

EXACT_SCORE_LABELS = {0.0: "a loss", 0.5: "a draw", 1.0: "a win"}
SECOND_PLAYER_ROW_COUNT = 6
"""The panel rows that are reserved for the worst move of a second reviewed player."""


class ReviewView(BoardView[ReviewController]):
    help_markdown = """
# Review

The graph shows the result that you could expect after each move. In a small game it is exact. On a
large board a solid bar is a forced win that a search has proved, and a shaded bar is your rival's
opinion. An untrained rival gives none. `g` shows a proof, and the arrows step through it.

`?` marks a mistake of yours, and `★` a better move. `x` goes to your next mistake. Enter plays on
from the position on show. A game between two people, or from text, is reviewed for both players.
"""

    def _get_player_name(self, player_index: int) -> str:
        controller = self.controller
        side = int(player_index != controller.human_index)
        if not controller.has_two_sides:
            return ("you", controller.agent_name)[side]
        return self.format_player(SIDE_NAMES[side], player_index, side).plain

    def get_heading(self) -> tuple[Renderable, Renderable]:
        controller = self.controller
        result_text = {0.0: "you lost", 0.5: "a draw", 1.0: "you won"}[
            controller.game.get_score(controller.human_index)
        ]
        pairing = self.format_pairing("you", controller.human_index, controller.agent_name)
        if controller.has_two_sides:
            pairing = self.format_pairing(SIDE_NAMES[0], controller.human_index, SIDE_NAMES[1])
            if (winner := controller.game.winner) is not None:
                result_text = f"{self._get_player_name(winner)} won"
        return pairing, result_text if controller.game.is_terminal else "not played out"

    def render_prompt(self) -> Renderable:
        controller = self.controller
        if not controller.game.moves:
            return "There is no game to review yet."
        if controller.line:
            return join_lines(
                controller.line.describe_step(), style_muted("The proof, not the game")
            )
        if controller.ply == len(controller.game.moves):
            return join_lines("The end of the game.", style_muted("← steps back"))
        player_name = self._get_player_name(controller.ply % 2)
        mistake = controller.find_mistake(controller.ply)
        move_text = describe_last_move(controller.positions[controller.ply + 1], player_name)
        next_move = f"{'? ' * bool(mistake)}{'Here ' * (not controller.has_two_sides)}{move_text}."
        return join_lines(next_move, self._describe_position(mistake))

    def _describe_position(self, mistake: Mistake | None) -> str:
        controller, format_move = self.controller, self.environment.format_move
        if mistake and mistake.better_move is not None:
            move_name = format_move(mistake.better_move)
            if mistake.evidence == Evidence.MISSED_WIN:
                win = describe_win(controller.game, [mistake.better_move], mistake.win_length)
                return f"★ Proved: {win}."
            return {
                Evidence.EXACT_VALUES: f"★ Better: {move_name}.",
                Evidence.CONCEDED_WIN: f"★ {move_name} stops a win in {mistake.win_length}."
                if mistake.win_length
                else f"★ {move_name} avoids that loss.",
                Evidence.OPINION: f"★ Opinion: {move_name} was better.",
            }[mistake.evidence]
        if not (proof := controller.get_proof(controller.ply)):
            return ""
        if proof.winner == controller.ply % 2:
            return f"Proved: {describe_win(controller.game, proof.moves[:1], proof.length)}."
        return f"Proved: every move loses {format_win_length(proof.length)}."

    def render_agent_panel(self, size: Size) -> Renderable:
        controller, width = self.controller, size.width
        mistakes, first_index = controller.mistakes, controller.human_index
        player_indices = [first_index, 1 - first_index][: 1 + controller.has_two_sides]
        worst_mistakes = [controller.find_worst_mistake([index]) for index in player_indices]
        markers = {mistake.ply + 1: "?" for mistake in mistakes} | {controller.ply: "▲"}
        chart_space = size.height - SECOND_PLAYER_ROW_COUNT * controller.has_two_sides
        height = min(11, max(0, chart_space) // 6 * 2 + 1)  # Odd, so that a row is the middle.
        plies = range(len(controller.positions))
        opinion_plies = {ply for ply in plies if not controller.is_certain(ply)}
        bars = render_score_chart(
            controller.expected_scores, len(plies), width, height, markers, opinion_plies
        )
        if controller.has_two_sides:
            chart_title = f"Chances of {self._get_player_name(first_index)}"
            titles = [f"Worst move of {self._get_player_name(index)}" for index in player_indices]
        else:
            chart_title, titles = "Your chances", ["Your worst move"]
        chart = [render_section_heading(chart_title, width), *bars, self._render_legend()]
        worst_sections: list[RankedSection] = [
            (0, [render_section_heading(title, width), self._describe_worst_move(mistake)])
            for title, mistake in zip(titles, worst_mistakes, strict=True)
        ]
        other_sections = [
            [render_section_heading("Other mistakes", width)] * (index == 0)
            + [
                f"{self._get_player_name(mistake.ply % 2)}: " * controller.has_two_sides
                + self._describe_mistake(mistake)
            ]
            for index, mistake in enumerate(
                other for other in mistakes if other not in worst_mistakes
            )
        ]
        return fit_sections(
            size,
            [
                (1, chart),
                *worst_sections,
                *((OPTIONAL_SECTION_RANK, section) for section in other_sections),
            ],
        )

    def _render_legend(self) -> Renderable:
        opponent = self.controller.opponent
        if opponent.is_exact:
            return style_muted("with perfect play")
        if opponent.has_opinion:
            return style_muted(
                f"█ proved  ░ {format_possessive(self.controller.agent_name, 'opinion')}"
            )
        return style_muted("█ proved  · unknown")

    def _describe_worst_move(self, mistake: Mistake | None) -> str:
        controller = self.controller
        if mistake and (controller.is_analysed or mistake.win_length):
            return self._describe_mistake(mistake)
        if not controller.is_analysed:
            return "Going through the game…"
        if controller.opponent.is_exact:
            subject = "they" if controller.has_two_sides else "you"
            return f"None: {subject} never gave anything away."
        if controller.opponent.has_opinion:
            return "None stands out."
        name = controller.agent_name
        return f"The search found no mistake. {name} has trained too little to add an opinion."

    def _describe_mistake(self, mistake: Mistake) -> str:
        controller, format_move = self.controller, self.environment.format_move
        ply, better_move, score_before, score_after, evidence, length = mistake
        subject = f"Move {ply + 1}, {format_move(controller.game.moves[ply])},"
        if better_move is not None and evidence == Evidence.MISSED_WIN:
            return f"{subject} missed a proved win in {length} with {format_move(better_move)}."
        if better_move is not None and evidence == Evidence.CONCEDED_WIN:
            return (
                f"{subject} let {self._get_player_name(1 - ply % 2)} win "
                f"{format_win_length(length)}. "
                f"Proved: {format_move(better_move)} stops that."
            )
        advice = (
            "Several other moves looked better."
            if better_move is None
            else f"Better was {format_move(better_move)}."
        )
        if evidence == Evidence.OPINION:
            owner = "their" if controller.has_two_sides else "your"
            cost = f"took {owner} chances from {score_before:.0%} to {score_after:.0%}"
            return f"Opinion: {subject} {cost}. {advice}"
        cost = f"turned {EXACT_SCORE_LABELS[score_before]} into {EXACT_SCORE_LABELS[score_after]}"
        return f"{subject} {cost}. {advice}"
