"""The view of the pathfinder's training."""

from textual.geometry import Size

from tuirl.environments.maze.fog.runner import HEAT_COUNT
from tuirl.games.maze.controllers.fog.watch import FogWatchController
from tuirl.games.maze.views.fog import base
from tuirl.learners.maze.descriptions import SPECIAL_GROUNDS, describe_fog
from tuirl.ui.screens.game.agent_panel import fit_sections, render_section_heading
from tuirl.ui.widgets.text import Renderable, join_lines


class FogWatchView(base.FogView[FogWatchController]):
    def get_heading(self) -> tuple[Renderable, Renderable]:
        return "Watch · any maze", self.controller.learner.training_summary

    def render_prompt(self) -> Renderable:
        controller, state = self.controller, self.controller.runner.state
        message: Renderable = "Arrows show its plan."
        if controller.trainer:
            message = controller.learner.labels.no_step_message
        elif controller.moves:
            message = base.render_move("It", controller.moves[-1])
        grips = base.format_grips(int(state["grip_count"]))
        heat = f"heat {state['heat'] + 1} of {HEAT_COUNT}"
        return join_lines(message, f"{heat} · {state['seconds']} s · {grips}")

    def render_agent_panel(self, size: Size) -> Renderable:
        controller, model = self.controller, self.controller.learner.model
        grounds = base.list_special_grounds(controller.course.grounds)
        heading = render_section_heading("What it has learned", size.width)
        other_grounds = [ground for ground in SPECIAL_GROUNDS if ground not in grounds]
        sections: list[list[Renderable]] = [
            [] if controller.trainer else [base.render_remark(controller.commentary)],
            [heading, *base.render_counts(model, grounds, size.width)],
            base.render_counts(model, other_grounds, size.width),
            [f"{sentence}." for sentence in describe_fog(model)[:2]],
            base.render_rules(grounds),
        ]
        return fit_sections(size, enumerate(sections))
