"""The race view: the prompt below the maze, and the agent panel."""

from textual.content import Content
from textual.geometry import Size

from tuirl.environments.maze.maze import ARROWS, DIRECTIONS
from tuirl.formatting import format_quantity, format_signed
from tuirl.games.maze.controllers import levels
from tuirl.games.maze.controllers.race import MazeRaceController, RaceResult
from tuirl.games.maze.controllers.referee import Mistake
from tuirl.games.maze.controllers.steps import describe_step, has_reached_goal
from tuirl.games.maze.views import status_text
from tuirl.games.maze.views.base import MazeView
from tuirl.games.maze.views.status_text import (
    HUMAN_STYLE,
    MUTED_STYLE,
    RIVAL_STYLE,
    highlight_keys,
    render_step,
)
from tuirl.ui.screens.game import agent_panel
from tuirl.ui.widgets.text import Renderable, join_lines, to_content

OUTCOME_LABELS = {1: ("W", "$text-success"), 0: ("D", ""), -1: ("L", "$text-error")}
SOLVING_MESSAGE = "Working out the exact solution…"
DECISION_SCORE_TOLERANCE = 0.005
"""Decision scores that differ by less than this count as equal."""


def describe_result(result: RaceResult, rival_name: str, *, is_rival_truncated: bool) -> str:
    if result.outcome == 0:
        return "A dead heat." if result.human.mistakes else "A dead heat, and a flawless run."
    winner, loser = (result.human, result.rival)[:: result.outcome]
    message = "You win" if result.outcome > 0 else f"{rival_name} wins"
    if not winner.mistakes and (loser.mistakes or result.outcome > 0):
        return f"{message} with a flawless run."
    if is_rival_truncated and result.outcome > 0:
        return f"{message}: {rival_name} got lost."
    if not loser.mistakes and result.outcome < 0:
        return f"{message}, though you were flawless."
    return (
        f"{message}, on skill."
        if winner.decision_score > loser.decision_score + DECISION_SCORE_TOLERANCE
        else f"{message}, by luck."
    )


class RaceView(MazeView[MazeRaceController]):
    def get_heading(self) -> tuple[Renderable, Renderable]:
        controller = self.controller
        title = f"{levels.get_maze_title(controller.maze)} · you v {controller.agent_name}"
        return title, f"{controller.tally} {levels.format_stars(controller.star_count)}"

    def render_prompt(self) -> Renderable:
        controller, (human_steps, rival_steps) = (
            self.controller,
            self.controller.get_displayed_steps(),
        )
        if controller.replay_step_count is not None:
            return join_lines(
                self._render_replay_line(), highlight_keys("`←→` step · `r` end replay")
            )
        if controller.result:
            message = describe_result(
                controller.result,
                controller.agent_name,
                is_rival_truncated=not controller.rival_runner.is_terminated,
            )
            message += " New best!" * (
                levels.BEST_SCORE_KEY in controller.new_best_names and bool(controller.bests)
            )
            style = "bold $text-success" if controller.result.outcome > 0 else "bold"
            key_hints = "`⏎` next level · `n` again" if controller.next_level else "`⏎` race again"
            return join_lines(
                Content.styled(message, style), highlight_keys(f"{key_hints} · `r` replay")
            )
        if controller.is_over or (controller.is_hint_visible and not controller.scorer):
            return SOLVING_MESSAGE
        if controller.is_hint_visible and controller.scorer:
            best_action = controller.scorer.get_best_action(controller.human_runner.state)
            is_blocked = (
                controller.maze.destinations[controller.human_runner.state, best_action]
                == controller.human_runner.state
            )
            explanation = (
                "Lean on the wall, and slide along it."
                if is_blocked
                else "This race earns no star."
            )
            return join_lines(
                highlight_keys(
                    f"The best move is `{ARROWS[best_action]} {DIRECTIONS[best_action]}`."
                ),
                explanation,
            )
        if not (human_steps and rival_steps):
            return join_lines(
                highlight_keys("Run to the ★ with `←↑↓→`."),
                "It moves when you do. Best score wins.",
            )
        rival_status = describe_step(controller.maze, rival_steps[-1], "chose")
        if controller.rival_runner.is_terminated:
            rival_status = (
                "is home" if has_reached_goal(controller.maze, rival_steps) else "fell into a pit"
            )
        elif controller.human_runner.is_terminated:
            rival_status = "is still running…"
        return join_lines(
            render_step(controller.maze, human_steps[-1], "You", "pressed"),
            Content.styled(f"{controller.agent_name} {rival_status}", MUTED_STYLE),
        )

    def _render_replay_line(self) -> Renderable:
        controller, (human_steps, _) = self.controller, self.controller.get_displayed_steps()
        if mistake := controller.get_displayed_mistake():
            return Content.styled(_format_mistake(mistake), "bold $text-error")
        if not human_steps or len(human_steps) < (controller.replay_step_count or 0):
            return f"Move {controller.replay_step_count} of {controller.replay_length}"
        return render_step(
            controller.maze, human_steps[-1], f"{controller.replay_step_count}:", "pressed"
        )

    def render_agent_panel(self, size: Size) -> Renderable:
        controller, width, episodes = (
            self.controller,
            size.width,
            self.controller.get_displayed_steps(),
        )
        names = (
            Content.styled("you", HUMAN_STYLE),
            Content.styled(controller.agent_name, RIVAL_STYLE),
        )
        parts: list[Renderable] = [
            render_table_row("", *names, width=width),
            render_table_row("moves", *(str(len(steps)) for steps in episodes), width=width),
        ]
        if controller.result and controller.replay_step_count is None:
            parts += self._render_scorecards(controller.result, width)
            return join_lines(
                *parts, "", self._render_training_summary(), "", *self._render_recent_results(width)
            )
        total_rewards = (format_signed(sum(step.reward for step in steps)) for steps in episodes)
        parts += [
            render_table_row("score", *total_rewards, width=width),
            *self.render_goal_offset(self.scene.focus_state, width),
        ]
        parts += ["", *status_text.render_reward_legend(controller.maze, width), ""]
        if policy_view := self.scene.policy_view:
            action_value_lines = status_text.render_action_values(
                policy_view, self.scene.sprites[1].state, width
            )
            return join_lines(*parts, *self.render_heat_legend(width), *action_value_lines)
        if controller.result:
            sorted_mistakes = sorted(
                controller.result.human.mistakes, key=lambda mistake: -mistake.regret
            )
            mistake_lines = [
                f"{mistake.step_index + 1:>3} {_format_mistake(mistake)}"
                for mistake in sorted_mistakes[: size.height]
            ]
            return join_lines(
                *parts,
                agent_panel.render_section_heading("Your mistakes", width),
                *mistake_lines or ["None!"],
            )
        return join_lines(
            *parts, self._render_rival_remark(), "", *self._render_recent_results(width)
        )

    def _render_recent_results(self, width: int) -> list[Renderable]:
        controller, fields = self.controller, {}
        if controller.rival_mistake_counts:
            fields["my mistakes"] = Content(
                " → ".join(map(str, controller.rival_mistake_counts[-4:]))
            )
        if recent_outcomes := controller.tally.recent[-10:]:
            fields["your races"] = Content(" ").join(
                Content.styled(*OUTCOME_LABELS[outcome]) for outcome in recent_outcomes
            )
        best_score = (
            controller.log.score
            if levels.BEST_SCORE_KEY in controller.new_best_names
            else controller.bests.get(levels.BEST_SCORE_KEY)
        )
        if best_score is not None:
            fields["your best score"] = Content(format_signed(best_score))
        return [
            agent_panel.render_labeled_value(label, value, width) for label, value in fields.items()
        ]

    def _render_scorecards(self, result: RaceResult, width: int) -> list[Renderable]:
        scorer, scorecards = self.controller.scorer, (result.human, result.rival)
        assert scorer
        footnotes = (
            [] if self.controller.rival_runner.is_terminated else ["its score counts the way left"]
        )
        if scorer.gamma < 1:
            footnotes.append(f"discounted at gamma {scorer.gamma:g}")
        return [
            render_table_row(
                "✗ mistakes", *(str(len(card.mistakes)) for card in scorecards), width=width
            ),
            "",
            render_table_row(
                "perfect play",
                *(format_signed(scorer.optimal_return) for _ in scorecards),
                width=width,
            ),
            render_table_row(
                "+ decisions",
                *(format_signed(card.decision_score) for card in scorecards),
                width=width,
            ),
            render_table_row(
                "+ luck", *(format_signed(card.noise) for card in scorecards), width=width
            ),
            render_table_row(
                "= score",
                *(Content.styled(format_signed(card.score), "bold") for card in scorecards),
                width=width,
            ),
            *(Content.styled(f"({footnote})", MUTED_STYLE) for footnote in footnotes),
        ]

    def _render_training_summary(self) -> Renderable:
        controller = self.controller
        if controller.training_step_count is None:
            return "Let me think about that…"
        review_text = "gone over your run, and " * bool(
            controller.demonstration and controller.learner.can_learn_from_transitions
        )
        step_count_text = format_quantity(
            controller.training_step_count, controller.learner.labels.step_unit
        )
        return highlight_keys(
            f"I have {review_text}practised {step_count_text}. `v` shows my arrows."
        )

    def _render_rival_remark(self) -> Renderable:
        controller = self.controller
        if controller.learner.is_planner:
            return "I do not learn. I plan from the maze's true rules, a few sweeps between races."
        if controller.learner.episodes == 0:
            return "I have never seen this maze. After each race I study your run, and practise."
        return (
            f"I have learned from {format_quantity(controller.learner.steps, 'step')} "
            "here. Beat me if you can."
        )


def _format_mistake(mistake: Mistake) -> str:
    chosen_direction, best_direction = DIRECTIONS[mistake.action], DIRECTIONS[mistake.best_action]
    return f"✗ {best_direction} beats {chosen_direction} by {mistake.regret:.2f}"


def render_table_row(label: str, *cells: Renderable, width: int) -> Content:
    column_width = max(0, (width - 14) // 2)
    truncated = (to_content(cell).truncate(column_width - 1, ellipsis=True) for cell in cells)
    padded = (cell.pad_left(column_width - cell.cell_length) for cell in truncated)
    return Content.styled(f"{label:<14}", MUTED_STYLE) + Content("").join(padded)
