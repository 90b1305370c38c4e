"""The dialog that edits an agent's settings during a game."""

from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Static

from tuirl.agents.agent import Agent
from tuirl.errors import TuirlError
from tuirl.formatting import format_possessive
from tuirl.settings import Settings, filter_displayed_settings
from tuirl.ui.dialogs.basic import Dialog


class SettingsDialog(Dialog[Settings]):
    """Is dismissed with the settings whose values were changed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("down", "app.focus_next"),
        ("up", "app.focus_previous"),
    ]

    def __init__(self, agent_name: str, agent: Agent) -> None:
        super().__init__()
        self.agent_name, self.setting_definitions = agent_name, agent.entry.settings
        self.initial_texts = {
            key: f"{value:.10g}" if isinstance(value, float) else str(value)
            for key, value in filter_displayed_settings(
                agent.settings, self.setting_definitions
            ).items()
            if key == "gamma" or not self.setting_definitions[key].is_immutable
        }

    def compose(self) -> ComposeResult:
        with self.create_frame(
            format_possessive(self.agent_name, "settings"), "↑↓ field · ⏎ apply"
        ):
            for key, text in self.initial_texts.items():
                with Horizontal(classes="field"):
                    yield Static(self.setting_definitions[key].label)
                    yield Input(text, name=key, compact=True)
            yield Static(classes="validation-message")

    def on_descendant_focus(self, focus: events.DescendantFocus) -> None:
        if setting := self.setting_definitions.get(focus.widget.name or ""):
            copy_notice = " Changing it continues on a copy." if setting.is_immutable else ""
            help_text = (
                f"{setting.help.replace('--', '')} ({setting.valid_values_text}){copy_notice}"
            )
            self.query_one(".validation-message", Static).update(
                Content.styled(help_text, "$text-muted")
            )

    def on_input_submitted(self) -> None:
        input_texts = {field.name or "": field.value.strip() for field in self.query(Input)}
        try:
            self.dismiss_if_active(
                {
                    key: self.setting_definitions[key].parse(text)
                    for key, text in input_texts.items()
                    if text != self.initial_texts[key]
                }
            )
        except TuirlError as error:
            self.query_one(".validation-message", Static).update(Content(str(error)))
