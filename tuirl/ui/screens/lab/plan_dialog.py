"""The dialog in which the user configures an experiment."""

import asyncio
from dataclasses import asdict
from typing import ClassVar

from textual import events, work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Static

from tuirl import registry
from tuirl.errors import wrap_exception
from tuirl.experiments.metrics import METRICS
from tuirl.experiments.plan import ExperimentPlan
from tuirl.registry import SETTINGS
from tuirl.ui.dialogs.basic import Dialog

FIELD_HELP = {
    "world": f"{', '.join(entry.name for entry in registry.WORLDS)}, or a maze file.",
    "learners": "With commas between, and any settings of their own, as in sarsa:alpha=0.5. "
    f"From {', '.join(registry.LEARNERS)}, or a .py file.",
    "settings": "NAME=VALUE, for every learner that has it; NAME=X,Y runs each value. "
    f"From {', '.join(setting.label for setting in SETTINGS.values())}.",
    "across": "NAME=X,Y,Z plots the average of a whole run against that setting.",
    "then": "What changes halfway through, as in opponent=perfect, or sooner or later, as in "
    "world=maze:blocked at=1000.",
    "measure": "\n".join(f"{name}: {measure.description}" for name, measure in METRICS.items()),
    "length": "As in 500 episodes or 50k steps. Leave it empty for a length that suits the world.",
    "points": "How many times a run is measured. Leave it empty for 40.",
    "seeds": "How many times each learner is run.",
}


class PlanDialog(Dialog[ExperimentPlan]):
    """Is dismissed with a validated plan."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("down", "app.focus_next"),
        ("up", "app.focus_previous"),
    ]

    def __init__(self, plan: ExperimentPlan, hint: str) -> None:
        super().__init__()
        self.plan, self.hint = plan, hint

    def compose(self) -> ComposeResult:
        with self.create_frame("Your own experiment", "↑↓ field · ⏎ run").add_class("wide"):
            if self.hint:
                yield Static(Content(f"Try this: {self.hint}"), classes="intro")
            for name, text in asdict(self.plan).items():
                with Horizontal(classes="field"):
                    yield Static(name)
                    yield Input(text, name=name, compact=True)
            yield Static(classes="validation-message")

    def on_descendant_focus(self, focus: events.DescendantFocus) -> None:
        if help_text := FIELD_HELP.get(focus.widget.name or ""):
            self._show_message(Content.styled(help_text, "$text-muted"))

    def on_input_submitted(self) -> None:
        plan = ExperimentPlan(
            **{field.name or "": field.value.strip() for field in self.query(Input)}
        )
        self._submit_plan(plan)

    @work(exclusive=True)
    async def _submit_plan(self, plan: ExperimentPlan) -> None:
        """Validate `plan` on a worker thread, then dismiss the dialog with it or show the error."""
        try:
            await asyncio.to_thread(plan.create_experiment)
        except Exception as error:
            self._show_message(Content(str(wrap_exception(error))))
        else:
            self.dismiss_if_active(plan)

    def _show_message(self, message: Content) -> None:
        self.query_one(".validation-message", Static).update(message)
