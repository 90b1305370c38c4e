"""Key commands, and the requests that a controller returns to its screen, as plain data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tuirl.agents.budget import Budget
lazy from tuirl.environments.base import Environment

type Request = (
    OpenRequest
    | BackRequest
    | ScreenRequest
    | MenuRequest
    | PromptRequest
    | TrainRequest
    | NotifyRequest
    | ShareRequest
    | None
)
# A dataclass evaluates its annotations, which would import numpy; an alias defers that.
type EnvironmentOrName = Environment | str

NIGHT_KEY = "e"
"""The key that starts the night."""
PUZZLES_KEY = "y"
"""The key that opens the puzzles from your games, where `p` has another use."""
KEY_NAMES = {"@": "at", "#": "number_sign", "+": "plus"}
"""Textual's key name for each punctuation character that is bound."""


class Command(NamedTuple):
    keys: str
    """Comma-separated Textual key names, such as `enter,space`."""
    label: str
    """Short footer text. If empty, the command is listed only in the help screen."""
    run: Callable[[], Request]
    help_text: str = ""
    """Help screen text. If it and `label` are both empty, the command is hidden."""
    key_display: str = ""
    """The displayed key name, if it differs from the first name in `keys`."""
    allows_repeat: bool = True
    """False if auto-repeat of a key that is already held must not trigger the command."""

    @classmethod
    def from_character(
        cls, character: str, label: str, run: Callable[[], Request], help_text: str
    ) -> Command:
        """Return a command for the key that types `character`, a key of `KEY_NAMES`."""
        return cls(KEY_NAMES[character], label, run, help_text, character)


@dataclass(frozen=True)
class OpenRequest:
    """A request to open a controller. Omitted fields keep their current or default values."""

    environment: EnvironmentOrName | None = None
    mode: str = ""
    """`play`, `watch`, or a `GameController.name`."""
    agent_name: str | None = None
    """A save name. If no such save exists, a new agent is created with this name."""
    learner: Any = None
    should_create_agent: bool = False
    """Whether to create a new agent even if the rival has one for this environment."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Setting overrides for a scratch copy of the current agent, or for a new agent."""
    setup: dict[str, Any] = field(default_factory=dict)
    """The `GameLog.setup` of the first game."""
    notice: str = field(default="", compare=False)
    """A message to show once the controller has opened."""


@dataclass(frozen=True)
class BackRequest:
    """A request to return to the screen that opened the game."""


@dataclass(frozen=True)
class ScreenRequest:
    """A request to open another screen above the game."""

    screen_reference: str


class MenuOption(NamedTuple):
    label: str
    detail: str
    run: Callable[[], Request]
    is_current: bool = False
    """Whether the option is initially selected."""


@dataclass(frozen=True)
class MenuRequest:
    title: str
    get_options: Callable[[], Sequence[MenuOption]]
    """Called off the event loop, so it may read the saves."""
    intro: str = ""


@dataclass(frozen=True)
class PromptRequest:
    title: str
    intro: str
    default: str
    on_submit: Callable[[str], Request]
    """Called with the entered text. If it raises `UsageError`, the prompt is repeated."""


@dataclass(frozen=True)
class TrainRequest:
    """A request to return to the home screen and train in the detached process."""

    budget: Budget | None = None
    """The budget for the current agent, or None to start a night for all rivals."""


@dataclass(frozen=True)
class NotifyRequest:
    message: str


@dataclass(frozen=True)
class ShareRequest:
    """A request to copy `line` to the clipboard and to print it on exit."""

    line: str
    should_show: bool = False
    """Whether to show `line` in a dialog, for a screen that does not display it."""
