"""User-facing errors. Each message is one line that names its cause."""

from collections.abc import Iterable
from difflib import get_close_matches

MAX_ECHO_LENGTH = 80
MAX_LISTED_CHOICES = 40
ALIASES = {
    "alpha": "learning-rate lr step-size",
    "gamma": "discount discount-factor discount-rate",
    "epsilon": "eps exploration exploration-rate explore max-epsilon",
    "epsilon-half-life": "epsilon-decay eps-decay decay-rate",
    "trace-decay": "lambda lam",
    "step-limit": "max-steps max-episode-steps horizon",
    "initial-value": "q-init optimistic",
    "steps": "timesteps total-timesteps n-timesteps iterations",
    "episodes": "games epochs n-episodes num-episodes",
    "for": "time duration seconds minutes hours",
    "learner": "algo algorithm method",
    "agent": "name",
    "threads": "jobs n-jobs workers cores",
    "q-learning": "q ql sarsamax",
    "value-iteration": "vi",
    "policy-iteration": "pi",
}


class TuirlError(Exception):
    """An operation failed. The CLI prints the message and exits with status 1."""


class UsageError(TuirlError, ValueError):
    """An argument or request is invalid. The CLI prints the message and exits with status 2."""


class MissingRulesError(TuirlError):
    """The rules of a user's game are needed, and the user has not named their file."""

    def __init__(self, environment_name: str) -> None:
        super().__init__(environment_name)
        self.environment_name = environment_name

    def __str__(self) -> str:
        return (
            f"the rules of {self.environment_name} are not loaded, and a save holds no code; name "
            "their file, as in tuirl play FILE.py, --world FILE.py or world='FILE.py'"
        )


def wrap_exception(error: BaseException) -> TuirlError:
    """Return `error` as a one-line `TuirlError`, for background work that has no caller to raise
    to.
    """
    if isinstance(error, TuirlError):
        return error
    cause = " ".join(str(error).split())
    wrapped = TuirlError(f"{type(error).__name__}: {cause}".removesuffix(": "))
    wrapped.__cause__ = error
    return wrapped


def resolve_alias(name: str) -> str | None:
    """Return the tuirl setting, option or learner that other libraries call `name`, or None."""
    normalized = name.lower().replace("_", "-")
    return next(
        (canonical for canonical, aliases in ALIASES.items() if normalized in aliases.split()), None
    )


def truncate_text(text: object) -> str:
    """Return `str(text)`, truncated to `MAX_ECHO_LENGTH` characters for an error message."""
    text = str(text)
    return text if len(text) <= MAX_ECHO_LENGTH else f"{text[: MAX_ECHO_LENGTH - 1]}…"


def create_unknown_name_error(category: str, name: object, choices: Iterable[str]) -> UsageError:
    """Return the error for a `name` that is not in `choices`, suggesting close matches."""
    valid_names, name = list(choices), truncate_text(name) if isinstance(name, str) else name
    if (canonical := resolve_alias(str(name))) in valid_names:
        suggestions = [str(canonical)]
    else:
        suggestions = (
            get_close_matches(str(name), valid_names, 2, cutoff=0.58)
            if len(valid_names) > 3
            else []
        )
    suggestion_text = f". Did you mean {' or '.join(suggestions)}?" if suggestions else ""
    choices_text = ", ".join(valid_names[:MAX_LISTED_CHOICES]) or "(none)"
    overflow_text = (
        f" and {len(valid_names) - MAX_LISTED_CHOICES:,} more"
        if len(valid_names) > MAX_LISTED_CHOICES
        else ""
    )
    return UsageError(
        f"unknown {category} {name!r}; choose from: {choices_text}{overflow_text}{suggestion_text}"
    )
