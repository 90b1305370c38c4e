"""The puzzle view: the task, the available pieces and the result of an attempt."""

import math
from pathlib import Path

import numpy as np
from textual.content import Content
from textual.geometry import Size

from tuirl.environments.maze.maze import DIRECTIONS, GOAL
from tuirl.formatting import format_quantity
from tuirl.games.maze.controllers.levels import format_stars
from tuirl.games.maze.controllers.puzzle import PuzzleController
from tuirl.games.maze.puzzles import progress, rules
from tuirl.games.maze.puzzles.judge import SEED_COUNT
from tuirl.games.maze.puzzles.puzzle import CELL_BY_PIECE_TYPE
from tuirl.games.maze.puzzles.trial import TOLERANCE, PuzzleAttempt
from tuirl.games.maze.views import status_text
from tuirl.games.maze.views.base import MazeView
from tuirl.games.maze.views.layout import COIN_MARK, PENALTY_MARK
from tuirl.games.maze.views.status_text import MUTED_STYLE, RIVAL_STYLE, highlight_keys
from tuirl.games.maze.views.tiles import GLYPHS
from tuirl.ui.screens.game import agent_panel
from tuirl.ui.widgets.canvas import PointerEvent
from tuirl.ui.widgets.text import Renderable, join_lines, measure_wrapped_height

SUCCESS_STYLE, FAILURE_STYLE = "bold $text-success", "bold $text-error"


FAULT_MESSAGES = {
    "pit": "fell into a pit",
    "flowers": "trampled the flowers",
    "order": "took a flag out of turn",
    "flag": "missed a flag",
}


def describe_failure(attempt: PuzzleAttempt, subject: str = "It") -> str:
    """Return a message that explains why the last episode of `attempt` failed."""
    steps, failure_reason = attempt.runner.steps, attempt.failure_reasons[-1]
    move_count_text = format_quantity(len(steps), "move")
    puzzle = attempt.puzzle
    if failure_reason == "flag" and puzzle.maze.cells[puzzle.flag_states[-1]] == GOAL:
        return f"{subject} ended at the wrong star."
    if failure_reason == "flag" and len(puzzle.flag_states) == 1:
        return f"{subject} missed the flag."
    if failure_reason in FAULT_MESSAGES:
        return f"{subject} {FAULT_MESSAGES[failure_reason]}."
    if failure_reason == "home":
        return f"{subject} got home in {move_count_text}."
    coin_states = {state for state, reward in attempt.maze.prizes if reward > 0}
    if sum(step.next_state in coin_states for step in steps[-8:]) > 2:
        return f"{subject} circles a coin, and never leaves."
    return f"{subject} is still lost after {move_count_text}."


def format_success_probability(attempt: PuzzleAttempt) -> str:
    """Round down, so that a probability below the objective's is never displayed as equal to it."""
    return f"{math.floor(100 * (attempt.success_probability + TOLERANCE))}%"


class PuzzleView(MazeView[PuzzleController]):
    help_markdown = Path(__file__).with_name("puzzle_help.md").read_text("utf-8")

    def get_heading(self) -> tuple[Renderable, Renderable]:
        controller, puzzle = self.controller, self.controller.puzzle
        best_stars = format_stars(int(controller.bests.get(puzzle.key, 0)))
        return (
            f"{progress.format_puzzle_title(puzzle)} · {puzzle.kind}",
            f"{progress.format_chapter_position(puzzle)} · par {puzzle.par} · {best_stars}",
        )

    def handle_click(self, state: int, pointer: PointerEvent) -> None:
        self.controller.select_cell(
            state, is_drag=pointer.is_dragged, is_erasing=pointer.is_right_button
        )

    def render_prompt(self) -> Renderable:
        controller, puzzle, attempt = (
            self.controller,
            self.controller.puzzle,
            self.controller.current_attempt,
        )
        if controller.log.finished:
            return join_lines(
                Content.styled(self._format_success_message(), SUCCESS_STYLE),
                highlight_keys(self._format_next_keys()),
            )
        subject = controller.agent_name if puzzle.roles else "It"
        if controller.is_judging:
            return f"Trying your pieces on {SEED_COUNT} learners…"
        if controller.is_running and attempt.is_training:
            return join_lines(
                f"{subject} practises by trial and error…",
                f"{attempt.training_step_count:,} of {puzzle.practice:,} steps",
            )
        if controller.is_running:
            episode_label = f"Run {len(attempt.runner.episodes)} of {puzzle.aim.runs} · " * (
                puzzle.aim.runs > 1
            )
            return (
                f"{episode_label}{len(attempt.runner.steps)} of "
                f"{format_quantity(puzzle.aim.moves, 'move')}"
            )
        if controller.is_awaiting_direction:
            return join_lines(
                "Which way from here?", highlight_keys("`←↑↓→` show the step · `esc` cancel")
            )
        verb = "show a step" if puzzle.kind == "teach" else "place"
        key_hints = highlight_keys(f"`←↑↓→` aim · `space` {verb} · `⏎` try")
        if controller.rejection_message:
            return join_lines(
                Content.styled(controller.rejection_message, FAILURE_STYLE), key_hints
            )
        if controller.has_started:
            return self._render_result(subject, key_hints)
        if controller.hinted_pieces:
            piece_type, state = controller.hinted_pieces[-1]
            piece_label = (
                f"the step {piece_type}" if piece_type in DIRECTIONS else f"the {piece_type}"
            )
            return join_lines(
                f"Hint: {piece_label}, at the ? in {puzzle.maze.get_state_name(state)}.", key_hints
            )
        return join_lines("" if controller.pieces else "⏎ shows what it does by itself.", key_hints)

    def _render_result(self, subject: str, key_hints: Content) -> Renderable:
        """Return the result of the displayed role, after an attempt that failed."""
        attempt = self.controller.current_attempt
        headline = (
            Content.styled(f"{subject} does as you asked.", SUCCESS_STYLE)
            if attempt.is_solved
            else Content.styled(describe_failure(attempt, subject), FAILURE_STYLE)
        )
        if attempt.success_probability < TOLERANCE:
            return join_lines(headline, key_hints)
        detail = f"It succeeds {format_success_probability(attempt)} of the time"
        if attempt.is_solved:
            return join_lines(headline, f"{detail}.")
        if not attempt.maze.slip:
            return join_lines(headline, "Two ways tie, and it takes either.")
        return join_lines(headline, f"{detail}, not {attempt.puzzle.aim.chance:.0%}.")

    def _format_success_message(self) -> str:
        controller = self.controller
        if not controller.log.rated:
            return "Solved, with a hint: no stars."
        pieces_over_par = len(controller.pieces) - controller.puzzle.par
        par_text = (
            "under par!"
            if pieces_over_par < 0
            else f"{pieces_over_par} over par."
            if pieces_over_par
            else "at par!"
        )
        return f"{format_stars(controller.star_count)} Solved, {par_text}"

    def _format_next_keys(self) -> str:
        is_daily = progress.is_daily(self.controller.puzzle.key)
        return "`⏎` next puzzle · " + ("`y` copy your result" if is_daily else "`n` again")

    def render_agent_panel(self, size: Size) -> Renderable:
        controller, puzzle, width = self.controller, self.controller.puzzle, size.width
        task = Content.styled(puzzle.task, "bold")
        if controller.log.finished:
            return join_lines(
                task,
                "",
                agent_panel.render_section_heading("Why it works", width),
                Content.styled(puzzle.fact, SUCCESS_STYLE),
                "",
                *(
                    [controller.share_text]
                    if progress.is_daily(puzzle.key)
                    else self._render_episode_results(width)
                ),
            )
        rule_lines: list[Renderable] = [
            Content.assemble((f"{label}: ", RIVAL_STYLE), text)
            for label, text in rules.describe_rules(puzzle)
        ]
        inventory = [
            *self._render_inventory(width),
            Content.styled(rules.describe_limits(puzzle), MUTED_STYLE),
        ]
        results = self._render_episode_results(width)
        policy_view, state = controller.policy_view, self.scene.focus_state
        is_learned = bool(policy_view.get_learned_mask(np.array(state)))
        action_values = status_text.render_action_values(policy_view, state, width) * is_learned
        spaced_rule_lines = [line for rule_line in rule_lines for line in (rule_line, "")]
        layouts: list[list[Renderable]] = [
            [task, "", *spaced_rule_lines, *inventory, *results, "", *action_values],
            [task, "", *rule_lines, "", *inventory, *results, *action_values],
            [task, "", *rule_lines, "", *inventory, *results],
            [task, *rule_lines, *inventory, *results],
        ]
        for lines in layouts:
            if measure_wrapped_height(join_lines(*lines), width) <= size.height:
                return join_lines(*lines)
        return join_lines(*rule_lines, *inventory, *results)

    def _render_inventory(self, width: int) -> list[Renderable]:
        controller, puzzle = self.controller, self.controller.puzzle
        usage_text = f"{len(controller.pieces)} of {puzzle.max_piece_count}, par {puzzle.par}"
        if puzzle.kind == "teach":
            return [agent_panel.render_labeled_value("steps shown", usage_text, width)]
        piece_labels = []
        for number, piece_type in enumerate(puzzle.piece_types, 1):
            reward = puzzle.rewards.get(piece_type)
            glyph = (
                GLYPHS[CELL_BY_PIECE_TYPE[piece_type]]
                if reward is None
                else (COIN_MARK if reward > 0 else PENALTY_MARK).glyph
            )
            name = Content.styled(
                piece_type, "underline" * (piece_type == controller.selected_piece_type)
            )
            piece_labels.append(
                Content.assemble(
                    highlight_keys(f"`{number}` {glyph} "),
                    name,
                    rules.describe_piece(puzzle, piece_type),
                )
            )
        return [agent_panel.render_labeled_value("pieces", usage_text, width), *piece_labels]

    def _render_episode_results(self, width: int) -> list[Renderable]:
        if self.controller.puzzle.aim.chance:
            return [
                agent_panel.render_labeled_value(
                    f"{attempt.puzzle.name} succeeds", format_success_probability(attempt), width
                )
                for attempt in self.controller.attempts
                if attempt.is_finished and self.controller.log.finished
            ]
        episode_count, failure_reasons = (
            self.controller.puzzle.aim.runs,
            self.controller.current_attempt.failure_reasons,
        )
        marks = [
            Content.styled(*(("✗", FAILURE_STYLE) if failure_reason else ("✓", SUCCESS_STYLE)))
            for failure_reason in failure_reasons
        ]
        marks += [Content.styled("·", MUTED_STYLE)] * (episode_count - len(failure_reasons))
        return [agent_panel.render_labeled_value("runs", Content(" ").join(marks), width)] * (
            episode_count > 1
        )
