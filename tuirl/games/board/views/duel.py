"""The duel view: the cursor, and the text above and below the board."""

from dataclasses import replace

from textual.content import Content
from textual.geometry import Size

from tuirl.evaluation.elo import PLACEMENT_GAME_COUNT
from tuirl.formatting import format_quantity
from tuirl.gameplay.shared_games import SHARED_KEY
from tuirl.games.board.controllers.duel import DuelController
from tuirl.games.board.controllers.duel_scoring import DuelResult
from tuirl.games.board.controllers.menus import GHOST_KEY
from tuirl.games.board.controllers.opponents.base import Hint
from tuirl.games.board.controllers.remarks import describe_hint, describe_last_move
from tuirl.games.board.controllers.retry import is_goal_met
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.controllers.sharing import COPY_KEY, FRIEND_KEY
from tuirl.games.board.views.agent_panel import render_duel_panel
from tuirl.games.board.views.base import style_muted
from tuirl.games.board.views.move_input import MoveInputView
from tuirl.ui.widgets.canvas import Canvas
from tuirl.ui.widgets.text import Renderable, join_lines


class DuelView(MoveInputView[DuelController]):
    help_markdown = f"""
# A rival that grows up with you

It begins knowing only the rules. Each time you beat it, it studies and comes back at least a
generation stronger. **Your score is the generations you have beaten.** You take turns at
moving first.

- **Move** with the arrows, WASD, hjkl or the mouse, and place with Enter or a click.
  `1` to `9` place at once on the 3x3 board and where pieces drop.
- **Marks:** `( )` is the last move, `» «` a winning line and `★` a hint or a clue.
- **Its numbers** are behind `v`: values from 0 (the move loses) to 1 (it wins), the moves that it
  weighed, and your chances. They are its opinion, and may be wrong.
- **It learns how you play.** It guesses your moves from the second game, and after 15 games sets
  traps for the replies that it expects. `{GHOST_KEY}` lets you meet its model of you, your ghost,
  and `y` opens puzzles from your games. Your profile lists any habits that your games show.
- **A hint or an undo** makes the game unrated: it sets no score, rating or trophy.
- **With a friend:** `{FRIEND_KEY}` starts a game for two players. `{COPY_KEY}` copies a game as one
  line of text, and pasting such a line opens it.
- **Training** it, here or with `tuirl train`, makes it study the games that it played with you.
"""

    def __init__(self, controller: DuelController, canvas: Canvas) -> None:
        super().__init__(controller, canvas)
        self._applied_hint: Hint | None = None

    @property
    def cursor(self) -> int:
        if (hint := self.controller.hint) and hint is not self._applied_hint:
            self._applied_hint = hint
            self._cursor = self._cursor if hint.move is None else hint.move
        return super().cursor

    def get_view_model(self) -> BoardViewModel:
        view_model, line = super().get_view_model(), self.controller.hint_line
        return replace(view_model, cursor=None) if line and line.index else view_model

    def get_heading(self) -> tuple[Renderable, Renderable]:
        controller = self.controller
        setup = controller.log.setup
        unrated_label = "from a position" if SHARED_KEY in setup else "retry"
        game_label = f"game {setup['game']}" if controller.is_competitive else unrated_label
        return self.format_pairing(
            "you", controller.human_index, controller.agent_name
        ), f"{game_label} · {controller.tally}"

    def render_prompt(self) -> Renderable:
        controller = self.controller
        game = controller.game
        if controller.duel_result and "goal" in controller.log.setup:
            is_met = is_goal_met(controller.log.setup, game)
            return join_lines(
                Content.styled(
                    "Goal met!" if is_met else "Goal not met.",
                    "bold $text-success" if is_met else "bold $text-error",
                ),
                style_muted("⏎ goes on with the report."),
            )
        if controller.duel_result:
            return join_lines(
                self._format_outcome(controller.duel_result),
                self._format_achievements(controller.duel_result),
            )
        if not controller.is_human_turn:
            return f"{controller.agent_name} is thinking…"
        if (line := controller.hint_line) and line.index:
            return join_lines(
                line.describe_step(), style_muted("g steps on, ⏎ returns to the game")
            )
        last_move_text = f"{describe_last_move(game, controller.agent_name)}." if game.moves else ""
        if controller.hint and not (self.illegal_move_reason or self.renderer.has_selection(game)):
            return describe_hint(game, controller.hint)
        if instruction := self.render_instruction(""):
            return join_lines(last_move_text, instruction)
        if clue := controller.clue:
            return join_lines(last_move_text, Content.styled(clue.text, "$text-warning"))
        if controller.should_show_values:
            return join_lines(
                last_move_text, style_muted("What it thinks each move is worth to you")
            )
        if len(game.moves) > 1:
            return join_lines(last_move_text, style_muted("Your move."))
        digit_keys = f"1-{self.renderer.digit_key_count}, " * bool(self.renderer.digit_key_count)
        instructions = style_muted(f"You start: {digit_keys}←↑↓→ ⏎, or click")
        return (
            join_lines(f"{last_move_text} Your move.", style_muted(self.renderer.goal_text))
            if last_move_text
            else join_lines(self.renderer.goal_text, instructions)
        )

    def _format_outcome(self, duel_result: DuelResult) -> Content:
        if duel_result.result > 0:
            generation_text = (
                f" Generation {duel_result.generation} is beaten."
                if duel_result.is_first_win
                else " It adds nothing to your score."
            )
            return Content.assemble(("You win!", "bold $text-success"), generation_text)
        if duel_result.result < 0:
            return Content.styled(f"{self.controller.agent_name} wins.", "bold $text-error")
        return Content.styled("A draw.", "bold")

    def _format_achievements(self, duel_result: DuelResult) -> Content:
        controller = self.controller
        if controller.opponent.losing_line_count == 0:
            final_score_text = (
                "Final score: "
                f"{format_quantity(controller.stats.beaten_generation_count, 'generation')} "
                "beaten"
            )
            return Content.styled(final_score_text, "bold $text-warning")
        if duel_result.is_new_trophy and duel_result.trick:
            return Content.styled(f"★ New trophy: {duel_result.trick.name}", "bold $text-warning")
        parts = [duel_result.trick.name] if duel_result.trick else []
        if duel_result.rating_change is not None and controller.stats.remaining_placement_count:
            parts.append(
                f"{format_quantity(controller.stats.remaining_placement_count, 'more game')} "
                "to rate you"
            )
        elif duel_result.rating_change is not None:
            rating = controller.stats.rating
            parts.append(
                f"your first rating: {rating.rating:.0f}"
                if rating.game_count == PLACEMENT_GAME_COUNT
                else f"your rating {rating.rating:.0f} ({duel_result.rating_change:+})"
            )
        return style_muted(" · ".join(parts + ["unrated"] * (not controller.log.rated)))

    def render_agent_panel(self, size: Size) -> Renderable:
        return render_duel_panel(self.controller, size)
