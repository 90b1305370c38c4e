"""Setting declarations, shared by the CLI, the settings dialog and the save format."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tuirl.errors import UsageError, create_unknown_name_error

Settings = dict[str, Any]

BOOLEAN_LITERALS = {"true": 1, "1": 1, "false": 0, "0": 0}


@dataclass(frozen=True)
class Setting:
    """The declaration of one setting. A learner may override `default` for its environment.

    A save that lacks the setting loads with `default`, which must be the value it was trained with.
    """

    name: str
    value_type: type[float] | type[int] | type[str] | type[bool]
    default: float | str | None
    help: str
    min_value: float = 0
    max_value: float = 1
    choices: tuple[str, ...] = ()
    is_immutable: bool = False
    """Whether the value is fixed at creation, because the meaning of the tables depends on it."""
    is_advanced: bool = False
    """Whether screens omit the setting while it has its default value."""

    @property
    def label(self) -> str:
        return self.name.replace("_", "-")

    @property
    def valid_values_text(self) -> str:
        """A description of the valid values."""
        if self.choices:
            return ", ".join(self.choices)
        if self.value_type in (str, bool):
            return "any text" if self.value_type is str else "true or false"
        noun = "a whole number" if self.value_type is int else "a number"
        if math.isinf(self.max_value):
            return noun if math.isinf(self.min_value) else f"{noun} from {self.min_value:,} up"
        return f"{noun} from {self.min_value:,} to {self.max_value:,}"

    def parse(self, value: Any) -> Any:
        """Convert `value`, a string or a typed value, to `value_type`; raise `UsageError` if
        invalid.
        """
        if value is None and self.default is None:
            return None
        if self.choices:
            if value not in self.choices:
                raise create_unknown_name_error(self.label, value, self.choices)
            return value
        if self.value_type is str:
            return str(value)
        try:
            number = float(
                BOOLEAN_LITERALS[str(value).lower()] if self.value_type is bool else value
            )
        except KeyError, TypeError, ValueError, OverflowError:
            number = math.nan
        is_in_range = math.isfinite(number) and self.min_value <= number <= self.max_value
        if not is_in_range or number != self.value_type(number):
            raise UsageError(f"{self.label} must be {self.valid_values_text}, not {value!r}")
        return self.value_type(number)


def index_by_name(*settings: Setting) -> dict[str, Setting]:
    return {setting.name: setting for setting in settings}


PRESETS: dict[str, Settings] = {
    # Genevieve Hayes, "The Other Type of Machine Learning".
    "article": {"alpha": 0.3, "epsilon": 0.5, "gamma": 0.9, "step_limit": 100, "start": "anywhere"},
}
PRESET_STEPS = {"article": 50_000}
"""The step budget of each preset when no budget is given."""

MAX_SETTING_COUNT = 10**12
DECAY_SCHEDULES = ("hyperbolic", "linear", "exponential")
EXPLORATION_PARAMETERS = {
    "epsilon-greedy": "epsilon",
    "softmax": "temperature",
    "ucb": "confidence",
}
"""For each exploration strategy, the name of the setting that controls its amount."""

# fmt: off
SHARED_SETTINGS = index_by_name(
    Setting("alpha", float, 0.1,
            "Step size. Constant, unless --alpha-half-life is given too."),
    Setting("alpha_half_life", float, 0.0,
            "Visits (on a board: games) after which alpha has halved; 0 keeps it constant.",
            max_value=MAX_SETTING_COUNT),
    Setting("alpha_decay", str, "hyperbolic",
            "How alpha falls, given its half-life.", choices=DECAY_SCHEDULES, is_advanced=True),
    Setting("alpha_floor", float, 0.0,
            "The least that alpha falls to.", is_advanced=True),
    Setting("epsilon", float, 0.1,
            "Probability of a random move. Constant, unless --epsilon-half-life is given too."),
    Setting("epsilon_half_life", float, 0.0,
            "Episodes after which epsilon has halved; 0 keeps it constant.",
            max_value=MAX_SETTING_COUNT),
    Setting("epsilon_decay", str, "hyperbolic",
            "How epsilon falls, given its half-life.", choices=DECAY_SCHEDULES, is_advanced=True),
    Setting("epsilon_floor", float, 0.0,
            "The least that epsilon falls to.", is_advanced=True),
    Setting("exploration", str, "epsilon-greedy",
            "How the agent explores: by --epsilon, by --temperature or by --confidence.",
            choices=tuple(EXPLORATION_PARAMETERS), is_advanced=True),
    Setting("temperature", float, 0.1,
            "In softmax and annealing, a choice worse by this much is 37% as likely.",
            max_value=10**9),
    Setting("temperature_half_life", float, 0.0,
            "Episodes after which softmax's temperature has halved; 0 keeps it constant.",
            max_value=MAX_SETTING_COUNT),
    Setting("confidence", float, 2.0,
            "UCB's c: how much an action gains by being seldom tried.", max_value=10**9),
    Setting("gamma", float, 0.99,
            "Discount: what a reward is worth for each step of waiting.", is_immutable=True),
    Setting("initial_value", float, None,
            "What the table starts at (default: small random numbers).",
            min_value=-10**9, max_value=10**9, is_immutable=True),
    Setting("preset", str, None,
            "Published settings.", choices=tuple(PRESETS), is_immutable=True),
    Setting("step_limit", int, 100,
            "Steps after which a training episode is cut short.",
            min_value=1, max_value=MAX_SETTING_COUNT),
    Setting("start", str, "start",
            "Where training episodes begin; exploring is anywhere, with a random first move.",
            choices=("start", "anywhere", "both", "exploring")),
    Setting("sampling", str, "independent",
            "How training draws a move's outcomes; stratified spreads them evenly over its visits.",
            choices=("independent", "stratified"), is_advanced=True),
    Setting("returns", str, "first-visit",
            "Which visits to a move in an episode count.", choices=("first-visit", "every-visit")),
    Setting("n_steps", int, 4,
            "Rewards summed in each update before a value estimate is used.",
            min_value=1, max_value=1000),
    Setting("trace_decay", float, 0.0,
            "Lambda: how much of an error reaches each earlier step; 0 uses no traces."),
    Setting("planning_steps", int, 10,
            "Updates from the learned model after each real step.", max_value=10_000),
    Setting("bonus", float, 0.0,
            "Kappa: imagined reward for a move, times the root of the steps since it was made.",
            max_value=1000),
    Setting("threshold", float, 1e-6,
            "Changes smaller than this are not worth planning on.", max_value=10**6),
    Setting("search", str, "genetic",
            "How policies are bred.", choices=("hill-climbing", "annealing", "genetic"),
            is_immutable=True),
    Setting("population", int, 20,
            "Parents in a genetic search.", min_value=2, max_value=200, is_immutable=True),
    Setting("trials", int, 1,
            "Episodes by whose average result a policy is judged.", min_value=1, max_value=10**6),
    Setting("mutations", int, 4,
            "The most genes that are drawn anew in a child.", min_value=1, max_value=10**5),
    Setting("cooling", float, 100.0,
            "Generations after which the temperature has halved; 0 keeps it constant.",
            max_value=MAX_SETTING_COUNT),
    Setting("imagined_games", int, 120,
            "The most games imagined to review a game with a person.", max_value=1000),
)
# fmt: on
"""Those that several learners have. A learner's own are declared beside it in the catalog."""

RATE_SETTING_NAMES = ("alpha", "alpha_half_life", "epsilon", "epsilon_half_life")
DECAY_SETTING_NAMES = ("alpha_decay", "alpha_floor", "epsilon_decay", "epsilon_floor")
TABULAR_SETTING_NAMES = (
    *RATE_SETTING_NAMES,
    *DECAY_SETTING_NAMES,
    "gamma",
    "initial_value",
    "preset",
    "step_limit",
    "start",
)
EXPLORATION_SETTING_NAMES = ("exploration", "temperature", "temperature_half_life", "confidence")
EVOLUTION_SETTING_NAMES = ("search", "population", "trials", "mutations", "temperature", "cooling")


def get_shared_settings(*names: str) -> dict[str, Setting]:
    return {name: SHARED_SETTINGS[name] for name in names}


def parse_settings(
    overrides: Mapping[str, Any], accepted: Mapping[str, Setting], learner_name: str
) -> Settings:
    """Validate `overrides` against `accepted`, and add implied presets, strategy and half-lives."""
    for name in overrides:
        if name not in accepted:
            labels = [accepted[name].label for name in accepted]
            raise create_unknown_name_error(
                f"{learner_name} setting", name.replace("_", "-"), labels
            )
    parsed = {name: accepted[name].parse(value) for name, value in overrides.items()}
    parsed = PRESETS.get(parsed.get("preset", ""), {}) | parsed
    if "exploration" in accepted and "exploration" not in parsed:
        strategies = [
            strategy
            for strategy in ("softmax", "ucb")
            if EXPLORATION_PARAMETERS[strategy] in parsed
        ]
        if len(strategies) > 1:
            raise UsageError("temperature is for softmax and confidence for ucb; give one of them")
        if strategies:
            parsed["exploration"] = strategies[0]
    for rate in ("alpha", "epsilon"):
        decay = parsed.get(f"{rate}_decay", DECAY_SCHEDULES[0])
        if decay != DECAY_SCHEDULES[0] and not parsed.get(f"{rate}_half_life"):
            raise UsageError(f"{decay} decay of {rate} needs {rate}-half-life too")
    constant_half_lives = {f"{name}_half_life": 0.0 for name in parsed}
    return {
        name: value for name, value in (constant_half_lives | parsed).items() if name in accepted
    }


def preserve_schedules(changes: Mapping[str, Any], current: Settings) -> Settings:
    """Return `changes` plus the `current` half-life of each changed rate, so that its decay
    continues.

    Otherwise a rate given alone becomes constant, and lowering alpha could increase the step size.
    """
    half_life_names = (f"{name.removesuffix('_decay')}_half_life" for name in changes)
    return {
        half_life_name: current[half_life_name]
        for half_life_name in half_life_names
        if half_life_name in current
    } | dict(changes)


def filter_displayed_settings(settings: Settings, declared: Mapping[str, Setting]) -> Settings:
    """Return `settings` without unused exploration parameters and advanced settings at their
    defaults.
    """
    strategy = settings.get("exploration")
    unused_prefixes = tuple(
        parameter
        for other_strategy, parameter in EXPLORATION_PARAMETERS.items()
        if strategy and other_strategy != strategy
    )
    return {
        name: value
        for name, value in settings.items()
        if not name.startswith(unused_prefixes)
        and not (declared[name].is_advanced and value == declared[name].default)
    }
