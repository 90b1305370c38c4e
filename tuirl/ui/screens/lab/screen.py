"""The Lab screen: a lesson's text above the live results of its experiment."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget
from textual.widgets import ProgressBar, Tab, Tabs

from tuirl import plotting
from tuirl.errors import wrap_exception
from tuirl.experiments import summary
from tuirl.experiments.compare import OUTPUT_FORMATS, Comparison
from tuirl.experiments.plan import ExperimentPlan
from tuirl.experiments.presets.lessons import DEFAULT_CUSTOM_PLAN, LESSONS, LabLesson
from tuirl.experiments.presets.textbook import FIGURES, POLICY_FIGURES
from tuirl.formatting import format_duration, format_quantity, sanitize_text
from tuirl.gameplay.commands import OpenRequest
from tuirl.interchange.export import validate_export_path
from tuirl.plotting import terminal
from tuirl.ui.dialogs.basic import InputDialog, MenuDialog, MenuItem, parse_path_input
from tuirl.ui.screens.base import BaseScreen
from tuirl.ui.screens.lab import views
from tuirl.ui.screens.lab.plan_dialog import PlanDialog
from tuirl.ui.screens.lab.plan_runner import ExperimentTask
from tuirl.ui.widgets.chart import render_curves
from tuirl.ui.widgets.text import (
    DIRECTION_KEYS,
    Panel,
    Renderable,
    join_lines,
    measure_wrapped_height,
)

TAB_LABELS = [*(lesson.tab for lesson in LESSONS), "Yours", "Book"]
CUSTOM_TAB_INDEX, BOOK_TAB_INDEX = len(LESSONS), len(LESSONS) + 1
MIN_WIDTH_FOR_ROUTES, MIN_HEIGHT_FOR_HINT = 120, 30
"""The minimum width for routes beside the curves, and the minimum height for a lesson's hint."""
FRAMES_PER_SECOND = 5


def create_custom_lesson(plan: ExperimentPlan) -> LabLesson:
    text = (
        "Press e to choose a world, learners and settings. This "
        f"is:\n{sanitize_text(plan.format_command())}"
    )
    return LabLesson("Yours", "Your own experiment", text, "", plan)


class LabScreen(BaseScreen):
    CSS_PATH = "lab.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(",".join(DIRECTION_KEYS["left"]), "cycle_tab(-1)", "lesson", key_display="←→"),
        Binding(",".join(DIRECTION_KEYS["right"]), "cycle_tab(1)", show=False),
        *(
            Binding(str(tab_index + 1), f"open_tab({tab_index})", show=False)
            for tab_index in range(len(TAB_LABELS))
        ),
        Binding("b", "select_figure", "book", tooltip="choose a figure of Sutton and Barto's book"),
        Binding("e", "edit_plan", "edit", tooltip="change the experiment, and run it as your own"),
        Binding("m", "cycle_measure", "measure", tooltip="show the experiment's next measure"),
        Binding(
            "v",
            "toggle_routes",
            "routes",
            tooltip="show the curves, or the routes that were learned",
        ),
        Binding("t", "open_manual", "manual", tooltip="step a Q table by hand, one update a key"),
        Binding("r", "rerun_experiment", "rerun", tooltip="run it again, on new seeds"),
        Binding(
            "x", "export_results", "export", tooltip="write the results as a table or a picture"
        ),
        Binding(",".join(DIRECTION_KEYS["up"]), "scroll_table(-1)", show=False),
        Binding(",".join(DIRECTION_KEYS["down"]), "scroll_table(1)", show=False),
    ]
    HELP = """
# The Lab

Each lesson runs a real experiment: blank agents learn, on many seeds, as you read.
A curve is the mean over the seeds, and the line under the chart tells what its band is.
The dashed line is what the optimal policy would get, worked out exactly.
**Solved** counts the seeds whose final policy is optimal. No agent is saved.
`↑` and `↓` scroll a long table.
"""

    def __init__(self) -> None:
        super().__init__()
        self.tab_index = 0
        self.lessons = [*LESSONS, create_custom_lesson(DEFAULT_CUSTOM_PLAN), FIGURES[0]]
        self.tasks_by_tab: dict[int, ExperimentTask] = {}
        self.is_showing_routes = False
        self.measure_index = 0

    @property
    def lesson(self) -> LabLesson:
        return self.lessons[self.tab_index]

    @property
    def experiment_task(self) -> ExperimentTask:
        if self.tab_index not in self.tasks_by_tab:
            self.tasks_by_tab[self.tab_index] = ExperimentTask(self.lesson.plan).start()
        return self.tasks_by_tab[self.tab_index]

    @property
    def comparison_with_results(self) -> Comparison | None:
        """The current tab's comparison, or None until a seed has finished."""
        comparison = self.experiment_task.comparison
        return comparison if comparison and comparison.finished_seed_count else None

    def get_selected_measure(self, comparison: Comparison) -> str:
        names = [*comparison.experiment.metric_labels]
        return names[self.measure_index % len(names)]

    def get_heading(self) -> tuple[Renderable, Renderable]:
        is_finished, comparison, status_text = (
            self.experiment_task.is_finished,
            self.experiment_task.comparison,
            "",
        )
        if comparison and comparison.is_compiled:
            completed_seed_count, seed_count = (
                comparison.finished_seed_count,
                len(comparison.experiment.seeds),
            )
            finished_text = (
                f"{format_quantity(completed_seed_count, 'seed')} "
                f"in {format_duration(comparison.seconds)}"
            )
            status_text = (
                finished_text
                if is_finished
                else f"{completed_seed_count:,} of {seed_count:,} seeds"
            )
        return f"Lab · {self.lesson.title}", status_text

    def get_help_text(self) -> str:
        hint = self.lesson.hint and f"**Try this:** {self.lesson.hint} Press `e`.\n\n"
        command = sanitize_text(self.lesson.plan.format_command())
        return f"{self.HELP}\n{hint}In a shell, this experiment is:\n\n`` {command} ``"

    def compose_body(self) -> Iterable[Widget]:
        with Horizontal(id="tab-bar"):
            tabs = Tabs(*(Tab(name, id=f"tab-{index}") for index, name in enumerate(TAB_LABELS)))
            tabs.can_focus = False
            yield tabs
            yield ProgressBar(1, show_eta=False, show_percentage=False)
        yield Panel(lambda _: self._render_lesson_text(), id="lesson")
        with Horizontal(id="figures"):
            yield Panel(self._render_curves, id="curves")
            yield Panel(
                lambda size: views.render_routes(self.experiment_task.routes, size.width),
                id="routes",
            )
        yield views.ResultsTable(show_cursor=False)

    def on_mount(self) -> None:
        self._redraw_timer = self.set_interval(1 / FRAMES_PER_SECOND, self._redraw_widgets)
        self._redraw_widgets()

    def on_resize(self) -> None:  # type: ignore[override]
        self.call_later(self._redraw_widgets)

    def on_unmount(self) -> None:
        for task in self.tasks_by_tab.values():
            task.stop()

    def on_tabs_tab_activated(self, activated: Tabs.TabActivated) -> None:
        if (tab_index := int(activated.tabs.active.removeprefix("tab-"))) != self.tab_index:
            self.action_open_tab(tab_index)

    async def action_open_manual(self) -> None:
        await self.tuirl_app.open_game(lambda: OpenRequest("maze:book", "manual"))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_hidden_by_action = {
            "toggle_routes": self.size.width >= MIN_WIDTH_FOR_ROUTES,
            "cycle_measure": "," not in self.lesson.plan.measure,
        }
        return not is_hidden_by_action.get(action)

    def action_cycle_tab(self, step: int) -> None:
        self.action_open_tab((self.tab_index + step) % len(TAB_LABELS))

    def action_open_tab(self, tab_index: int, lesson: LabLesson | None = None) -> None:
        """Switch to the tab at `tab_index`. If `lesson` is given, it replaces that tab's lesson."""
        if tab_index != self.tab_index and not self.experiment_task.is_finished:
            self.tasks_by_tab.pop(self.tab_index).stop()
        if lesson and tab_index in self.tasks_by_tab:
            self.tasks_by_tab.pop(tab_index).stop()
        was_policy_figure = self.lesson.tab in POLICY_FIGURES
        self.tab_index, self.lessons[tab_index], self.measure_index = (
            tab_index,
            lesson or self.lessons[tab_index],
            0,
        )
        if was_policy_figure or self.lesson.tab in POLICY_FIGURES:
            self.is_showing_routes = self.lesson.tab in POLICY_FIGURES
        self.query_one(Tabs).active = f"tab-{tab_index}"
        self._redraw_widgets()

    def action_rerun_experiment(self) -> None:
        previous_task = self.experiment_task
        used_seed_count = (
            len(previous_task.comparison.experiment.seeds) if previous_task.comparison else 0
        )
        previous_task.stop()
        self.tasks_by_tab[self.tab_index] = ExperimentTask(
            previous_task.plan, previous_task.first_seed + used_seed_count
        ).start()
        self._redraw_widgets()

    def action_select_figure(self) -> None:
        items = [MenuItem(figure.title, "", figure) for figure in FIGURES]
        menu = MenuDialog(
            "Sutton and Barto, part I", items, "", FIGURES.index(self.lessons[BOOK_TAB_INDEX])
        )
        self.app.push_screen(
            menu, lambda figure: self.action_open_tab(BOOK_TAB_INDEX, figure) if figure else None
        )

    def action_edit_plan(self) -> None:
        dialog = PlanDialog(self.lesson.plan, self.lesson.hint)
        self.app.push_screen(
            dialog,
            lambda plan: (
                self.action_open_tab(CUSTOM_TAB_INDEX, create_custom_lesson(plan)) if plan else None
            ),
        )

    def action_toggle_routes(self) -> None:
        self.is_showing_routes = not self.is_showing_routes
        self._redraw_widgets()

    def action_cycle_measure(self) -> None:
        self.measure_index += 1
        self._redraw_widgets()

    def action_scroll_table(self, row_offset: int) -> None:
        self.query_one(views.ResultsTable).scroll_relative(y=row_offset, animate=False)

    def action_export_results(self) -> None:
        if not (self.experiment_task.is_finished and (comparison := self.comparison_with_results)):
            self.tuirl_app.show_message("There is nothing to export until the experiment has run.")
            return
        should_export_policy = self.is_showing_routes

        def parse_export_path(text: str) -> Path:
            validate_export_path(path := parse_path_input(text), OUTPUT_FORMATS)
            if path.suffix.lower() in plotting.IMAGE_FORMATS:
                plotting.require_matplotlib()
            return path

        async def export_results(path: Path | None) -> None:
            if path:
                try:
                    await asyncio.to_thread(comparison.save, path, policy=should_export_policy)
                    self.tuirl_app.show_message(f"Wrote {path}.")
                except Exception as error:
                    self.tuirl_app.show_message(str(wrap_exception(error)))

        intro = "A .csv file gets every seed's curve, .json the means and the spread, and .png, "
        default_file_name = f"{self.lesson.tab.lower()}.csv"
        dialog = InputDialog(
            "Export the results",
            f"{intro}.svg or .pdf a picture.",
            default_file_name,
            parse_export_path,
        )
        self.app.push_screen(dialog, export_results)

    def _redraw_widgets(self) -> None:
        if not self.is_attached:
            return
        is_finished, comparison = self.experiment_task.is_finished, self.comparison_with_results
        (self._redraw_timer.pause if is_finished else self._redraw_timer.resume)()
        progress_bar = self.query_one(ProgressBar)
        progress_bar.visible = not is_finished
        progress_bar.progress = (
            comparison.finished_seed_count / len(comparison.experiment.seeds) if comparison else 0
        )

        is_wide, should_show_routes = (
            self.size.width >= MIN_WIDTH_FOR_ROUTES,
            self.is_showing_routes and bool(self.experiment_task.routes),
        )
        curves_panel, routes_panel = self.query_one("#curves"), self.query_one("#routes")
        curves_panel.display, routes_panel.display = (
            is_wide or not should_show_routes,
            is_wide or should_show_routes,
        )
        routes_panel.set_class(is_wide, "-side-by-side")
        routes_panel.border_title = "Without random moves, on the first seed"
        curves_panel.border_title = curves_panel.border_subtitle = ""
        if comparison:
            plot = comparison.create_plot(self.get_selected_measure(comparison))
            environment_name = sanitize_text(comparison.experiment.environment.name)
            curves_panel.border_title = Content(f"{plot.y_label} in {environment_name}")
            legend = sanitize_text(terminal.format_legend(plot))
            curves_panel.border_subtitle = Content(
                legend.replace("···", "band:") if self._can_tint else legend
            )
        table = (
            summary.build_table(comparison, self.get_selected_measure(comparison))
            if comparison
            else None
        )
        self.query_one(views.ResultsTable).set_table(table)
        self.query_one("#lesson").styles.height = measure_wrapped_height(
            self._render_lesson_text(), self.size.width - 4
        )
        for panel in self.query(Panel):
            panel.refresh()
        self.refresh_bindings()

    @property
    def _can_tint(self) -> bool:
        return not self.app.no_color and self.app.console.color_system in ("256", "truecolor")

    def _render_lesson_text(self) -> Content:
        lesson = self.lesson
        if not lesson.hint or self.size.height < MIN_HEIGHT_FOR_HINT:
            return Content(lesson.text)
        return join_lines(
            lesson.text, Content.styled(f"Try this (e): {lesson.hint}", "$text-muted")
        )

    def _render_curves(self, size: Size) -> Renderable:
        if failure := self.experiment_task.error:
            return Content.styled(sanitize_text(str(failure)), "$text-error")
        if comparison := self.comparison_with_results:
            plot = comparison.create_plot(self.get_selected_measure(comparison))
            return render_curves(plot, size, can_tint=self._can_tint)
        if self.experiment_task.comparison and self.experiment_task.comparison.is_compiled:
            return "Running the first seed…"
        return "Getting compiled code ready… Only the first time is slow."
