"""The view of teach mode: the practice mazes and the exam."""

from textual.content import Content
from textual.geometry import Size

from tuirl.formatting import format_quantity
from tuirl.games.maze.controllers import levels
from tuirl.games.maze.controllers.fog import syllabus
from tuirl.games.maze.controllers.fog.exam import ExamController
from tuirl.games.maze.views.fog import base
from tuirl.games.maze.views.fog.tiles import APPEARANCES
from tuirl.games.maze.views.status_text import HUMAN_STYLE, MUTED_STYLE, highlight_keys
from tuirl.learners.maze.descriptions import get_generic_name
from tuirl.ui.screens.game.agent_panel import (
    fit_sections,
    render_labeled_value,
    render_section_heading,
)
from tuirl.ui.widgets.text import Renderable, join_lines


class ExamView(base.FogView[ExamController]):
    def get_heading(self) -> tuple[Renderable, Renderable]:
        controller = self.controller
        star_count = controller.star_counts[controller.level - 1]
        return f"Teach · {controller.environment.title}", levels.format_stars(star_count)

    def render_prompt(self) -> Renderable:
        controller, moves = self.controller, self.controller.history.moves
        if controller.log.finished:
            return self._render_result()
        if controller.jobs.has_pending_query:
            return "Setting the exam…"
        if not controller.log.moves:
            return join_lines(
                highlight_keys("Steer with `←↑↓→` onto the exam's ground."),
                highlight_keys("`space` next maze · `⏎` exam"),
            )
        message = base.render_move(controller.agent_name, moves[-1]) if moves else ""
        if controller.exam:
            return join_lines(message, "It runs alone. Arrows show its plan.")
        keys = "`space` next maze" if controller.remaining_step_count else "No steps left"
        return join_lines(message, highlight_keys(f"{keys} · `⏎` exam"))

    def render_agent_panel(self, size: Size) -> Renderable:
        controller, width = self.controller, size.width
        grounds, model = controller.syllabus.grounds, controller.commentary.model
        rules = [render_section_heading("In the exam", width), *base.render_rules(grounds)]
        knowledge = [
            render_section_heading("What it has seen", width),
            *base.render_counts(model, grounds, width),
        ]
        if controller.should_show_values:
            rules, knowledge = knowledge, rules
        visible_grounds = base.list_special_grounds(controller.history.course.grounds)
        distractors = [ground for ground in visible_grounds if ground not in grounds]
        distractor_rules = [
            render_section_heading("Not in the exam", width),
            *base.render_rules(distractors),
        ]
        remark = self._render_diagnosis() or base.render_remark(controller.commentary)
        star_lines: list[Renderable] = [
            render_section_heading("Stars", width),
            f"★   within {syllabus.PASS_MARGIN_SECONDS} s of par",
            "★★  at par, an expert's time",
            f"★★★ and {syllabus.SPARE_STEPS_FOR_THIRD_STAR} steps to spare",
        ]
        sections = [self._render_progress(width), rules, [remark], knowledge]
        sections += [distractor_rules if distractors else [], star_lines]
        sections.append(base.render_levels(controller.star_counts, controller.level, width))
        return fit_sections(size, enumerate(sections))

    def _render_progress(self, width: int) -> list[Renderable]:
        controller = self.controller
        if controller.exam:
            par_seconds = controller.par_seconds
            fields: dict[str, Renderable] = {
                "its time": Content.styled(f"{controller.exam.heat_seconds[0]} s", "bold"),
                "to pass": f"{par_seconds + syllabus.PASS_MARGIN_SECONDS} s",
                "par": f"{par_seconds} s",
            }
            return [render_labeled_value(label, value, width) for label, value in fields.items()]
        steps = f"{controller.remaining_step_count} of {controller.syllabus.step_limit}"
        tabs = []
        for index, course in enumerate(controller.syllabus.lessons):
            examined = [i for i in controller.syllabus.grounds if i in course.grounds]
            glyphs = ((APPEARANCES[i].glyph, APPEARANCES[i].colour) for i in examined)
            is_current = index == controller.lesson_index
            number = (
                (f"[{index + 1}]", HUMAN_STYLE) if is_current else (f" {index + 1} ", MUTED_STYLE)
            )
            tabs.append(Content.assemble(number, *glyphs))
        return [
            render_labeled_value("steps left", Content.styled(steps, "bold"), width),
            render_labeled_value("maze", Content("  ").join(tabs), width),
        ]

    def _render_diagnosis(self) -> Renderable:
        """Return what the lessons omitted, once the exam is over; otherwise an empty string."""
        controller = self.controller
        if not controller.log.finished:
            return ""
        if names := [get_generic_name(i) for i in controller.commentary.surprising_grounds]:
            text = f"The lessons never showed me what {' or '.join(names)} can do."
        elif controller.star_count:
            text = "Nothing in there surprised me."
        else:
            text = "Nothing was new, but with so few tries I misjudged the odds."
        return Content.styled(f"“{text}”", "italic")

    def _render_result(self) -> Renderable:
        controller = self.controller
        if controller.log.abandoned or not controller.exam:
            return "You gave up."
        seconds, stars = controller.exam.heat_seconds[0], levels.format_stars(controller.star_count)
        if not controller.star_count:
            excess = seconds - controller.par_seconds - syllabus.PASS_MARGIN_SECONDS
            message = Content.styled(f"{stars} Failed, by {excess} s.", "bold $text-error")
        else:
            spare = format_quantity(controller.remaining_step_count, "step")
            message = Content.styled(
                f"{stars} Passed, with {spare} to spare.", "bold $text-success"
            )
        keys = "`⏎` next level · `n` again" if controller.next_level else "`⏎` a new pupil"
        return join_lines(message, highlight_keys(keys))
