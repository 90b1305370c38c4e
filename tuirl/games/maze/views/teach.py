"""The views of the manual and teach modes."""

import numpy as np
from textual.content import Content
from textual.geometry import Size

from tuirl.environments.maze.maze import GOAL
from tuirl.formatting import format_quantity, format_signed
from tuirl.gameplay.policy_view import NO_PREFERRED_ACTION, PolicyView
from tuirl.games.maze.controllers.steps import has_reached_goal
from tuirl.games.maze.controllers.teach import ManualController, TeachController
from tuirl.games.maze.views import status_text
from tuirl.games.maze.views.base import MazeView
from tuirl.games.maze.views.status_text import highlight_keys, render_step
from tuirl.ui.screens.game import agent_panel
from tuirl.ui.widgets.text import Renderable, join_lines

UNTEACHABLE_MESSAGE = "Single steps tell me nothing, so I cannot be taught. `f` brings a pupil."


class ManualView(MazeView[ManualController]):
    should_show_action_values = True

    def get_heading(self) -> tuple[Renderable, Renderable]:
        return self.format_title(), self.controller.agent.learner.training_summary

    def render_prompt(self) -> Renderable:
        controller, runner = self.controller, self.controller.runner
        if not runner.steps:
            return join_lines(
                highlight_keys("Each of `←↑↓→` is one plain update."),
                highlight_keys("`f` a table of zeros, at α 0.5"),
            )
        message = render_step(controller.maze, runner.steps[-1], "You", "pressed")
        if runner.is_terminated:
            return join_lines(
                message,
                highlight_keys(f"Rewards {format_signed(runner.total_reward)} · `⏎` next episode"),
            )
        return join_lines(message, f"Reward {runner.steps[-1].reward:+g}")

    def render_agent_panel(self, size: Size) -> Renderable:
        controller, width = self.controller, size.width
        if not controller.is_teachable:
            return highlight_keys(UNTEACHABLE_MESSAGE)
        action_value_lines = status_text.render_action_values(
            PolicyView(controller.learner), controller.runner.state, width
        )
        return join_lines(
            *action_value_lines,
            *self.render_heat_legend(width),
            "",
            *status_text.render_reward_legend(controller.maze, width),
        )


class TeachView(MazeView[TeachController]):
    def get_heading(self) -> tuple[Renderable, Renderable]:
        return self.format_title(), format_quantity(len(self.controller.runner.steps), "move")

    def render_prompt(self) -> Renderable:
        controller, steps = self.controller, self.controller.runner.steps
        if controller.runner.is_terminated:
            return join_lines(
                self._render_episode_result(),
                highlight_keys("`⏎` let it try alone · `n` steer again"),
            )
        if controller.is_truncated:
            return join_lines(
                f"{controller.agent_name} is lost.", highlight_keys("Show it the way with `←↑↓→`.")
            )
        if not steps:
            instruction = highlight_keys("Steer it to the ★ with `←↑↓→`.")
            if controller.learner.steps or not controller.is_teachable:
                return join_lines(
                    instruction, highlight_keys("`⏎` let go · `f` start with a fresh pupil")
                )
            return join_lines(instruction, "Its arrows will form behind you.")
        subject_and_verb = ("You", "pressed") if controller.is_last_move_human else ("It", "chose")
        key_hints = highlight_keys("`←↑↓→` take over" if controller.is_autonomous else "`⏎` let go")
        return join_lines(render_step(controller.maze, steps[-1], *subject_and_verb), key_hints)

    def _render_episode_result(self) -> Renderable:
        steps, demonstrated_count = self.controller.runner.steps, len(self.controller.demonstration)
        if not has_reached_goal(self.controller.maze, steps):
            return Content.styled("Into the pit.", "bold $text-error")
        suffix = (
            f", {demonstrated_count} of them yours" if demonstrated_count else ", all by itself!"
        )
        message = f"Home in {format_quantity(len(steps), 'move')}" + suffix * (
            demonstrated_count < len(steps)
        )
        return Content.styled(message, "bold $text-success")

    def render_agent_panel(self, size: Size) -> Renderable:
        controller, width, state = self.controller, size.width, self.controller.runner.state
        policy_view = self.scene.policy_view or PolicyView(controller.learner)
        if not controller.is_teachable:
            message = UNTEACHABLE_MESSAGE
        elif controller.maze.cells[self.scene.route[-1]] == GOAL:
            message = "My arrows lead home (▶). Teach me what to do when I slip off that route."
        else:
            message = "I trust you, unless I know a cell well. At the ★ I review the walk backward."
        return join_lines(
            *(
                self.render_goal_offset(state, width)
                or self._render_policy_statistics(policy_view, width)
            ),
            "",
            highlight_keys(message),
            "",
            *status_text.render_action_values(policy_view, state, width),
            *self.render_heat_legend(width),
            "",
            *status_text.render_reward_legend(controller.maze, width),
        )

    def _render_policy_statistics(self, policy_view: PolicyView, width: int) -> list[Renderable]:
        """Return the policy's coverage and accuracy.

        This is too slow per key press for a clipped maze.
        """
        decision_states = np.flatnonzero(policy_view.mdp.decision_state_mask)
        greedy_actions = policy_view.get_best_actions(decision_states)
        has_preference = greedy_actions != NO_PREFERRED_ACTION
        fields = {"arrows": f"{has_preference.sum():,} of {len(decision_states):,} cells"}
        if has_preference.any() and (scorer := self.controller.scorer):
            states, actions = decision_states[has_preference], greedy_actions[has_preference]
            fields["pointing the best way"] = (
                f"{scorer.is_near_optimal(states, actions).mean():.0%}"
            )
        return [
            agent_panel.render_labeled_value(label, value, width) for label, value in fields.items()
        ]
