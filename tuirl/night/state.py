"""The requests and the progress of a night, as the processes exchange them."""

from dataclasses import dataclass, field
from enum import StrEnum

from tuirl.agents.budget import Budget
from tuirl.formatting import format_duration

DEFAULT_NIGHT_SECONDS = 8 * 3600.0


class StopReason(StrEnum):
    """Why the night stopped training an agent. The values are stored and printed as JSON."""

    SOLVED = "solved"
    PLATEAU = "plateau"
    BUDGET = "budget"
    BUSY = "busy"
    ERROR = "error"


STOP_REASON_LABELS = {
    StopReason.SOLVED: "solved",
    StopReason.PLATEAU: "stopped gaining",
    StopReason.BUDGET: "budget used",
    StopReason.BUSY: "skipped",
    StopReason.ERROR: "failed",
}


@dataclass
class NightRun:
    """One agent's part in a night. Its full report is the `RunLog` in the agent's save."""

    agent_id: str
    save_name: str
    name: str
    """The name on the screen."""
    world: str
    budget: Budget | None = None
    """The agent's own budget, or None if it shares `Night.shared_seconds`."""
    seconds: float = 0.0
    steps: int = 0
    episodes: int = 0
    stop_reason: StopReason | None = None
    """None while the agent is still scheduled."""
    error_message: str = ""
    before: str = ""
    """The evaluation summary at the start of the night, or "" until it is measured."""
    after: str = ""

    def describe_outcome(self) -> str:
        """Return one line on why training stopped and what was measured."""
        assert self.stop_reason
        label = f"{self.name} in {self.world}: {STOP_REASON_LABELS[self.stop_reason]}"
        if self.error_message:
            return f"{label}, as {self.error_message}"
        duration = f" after {format_duration(self.seconds)}" if self.seconds else ""
        return label + duration + (f" ({self.after})" if self.after else "")


@dataclass
class Night:
    started_at: float
    """The Unix time of the start, which is also `RunLog.started_at` in each of the agents."""
    shared_seconds: float = 0.0
    """The training time that is divided among the runs without their own budget."""
    runs: list[NightRun] = field(default_factory=list)
    """In order of priority."""
    current_agent_id: str | None = None
    checkpoint_interval_seconds: float | None = None
    thread_count: int | None = None
    modules: list[str] = field(default_factory=list)
    """The modules that register Gymnasium environments."""
    process_id: int | None = None
    """For display only: the lock decides whether the night is running."""
    is_running: bool = False
    """Whether a process holds the night lock. `NightDirectory.read_night` sets it."""

    @property
    def active_runs(self) -> list[NightRun]:
        return [run for run in self.runs if run.stop_reason is None]

    @property
    def current_run(self) -> NightRun | None:
        runs = (run for run in self.active_runs if run.agent_id == self.current_agent_id)
        return next(runs, None) if self.is_running else None

    @property
    def status(self) -> str:
        """`live`, `interrupted` or `finished`, as for a single run."""
        return "live" if self.is_running else "interrupted" if self.active_runs else "finished"

    @property
    def seconds(self) -> float:
        return sum(run.seconds for run in self.runs)

    @property
    def remaining_shared_seconds(self) -> float:
        used_seconds = sum(run.seconds for run in self.runs if run.budget is None)
        return max(0.0, self.shared_seconds - used_seconds)

    @property
    def remaining_seconds(self) -> float | None:
        """An upper bound on the remaining training time, or None if a run has no time limit."""
        has_shared_run = any(run.budget is None for run in self.active_runs)
        total_seconds = self.remaining_shared_seconds * has_shared_run
        for run in self.active_runs:
            if run.budget:
                if run.budget.seconds is None:
                    return None
                total_seconds += max(0.0, run.budget.seconds - run.seconds)
        return total_seconds

    @property
    def progress_fraction(self) -> float | None:
        if (remaining_seconds := self.remaining_seconds) is None:
            return None
        return self.seconds / (self.seconds + remaining_seconds) if self.seconds else 0.0

    def describe_progress(self) -> str:
        """Return a line such as `Pip in gomoku · 12m done, at most 7h48m left`."""
        progress = f"{format_duration(self.seconds)} done"
        if remaining_seconds := self.remaining_seconds:
            progress += f", at most {format_duration(remaining_seconds)} left"
        run = self.current_run
        return f"{run.name} in {run.world} · {progress}" if run else progress

    def get_run_status(self, run: NightRun) -> str:
        if run.stop_reason:
            return STOP_REASON_LABELS[run.stop_reason]
        if not self.is_running:
            return "interrupted"
        return "training" if run is self.current_run else "queued"

    def apply_request(self, request: NightRequest) -> None:
        """Schedule the runs of `request` for its budget, counted from now."""
        for requested_run in reversed(request.runs):
            run = next((run for run in self.runs if run.agent_id == requested_run.agent_id), None)
            if run is None:
                self.runs.insert(0, requested_run)
                continue
            self.runs.insert(0, self.runs.pop(self.runs.index(run)))
            budget = requested_run.budget
            if budget is None:
                run.budget = None
            # A request for one agent does not take it out of the shared time.
            elif run.budget or run.stop_reason:
                run.budget = budget.add_usage(run.seconds, run.steps, run.episodes)
            run.stop_reason, run.error_message = None, ""
        if request.shared_seconds is not None:
            used_seconds = sum(run.seconds for run in self.runs if run.budget is None)
            self.shared_seconds = used_seconds + request.shared_seconds
        self.checkpoint_interval_seconds = (
            request.checkpoint_interval_seconds or self.checkpoint_interval_seconds
        )
        self.thread_count = request.thread_count or self.thread_count
        self.modules = list(dict.fromkeys([*self.modules, *request.modules]))


@dataclass
class NightRequest:
    """Work to add to the running night, or to begin a night with."""

    runs: list[NightRun] = field(default_factory=list)
    shared_seconds: float | None = None
    should_resume: bool = False
    """Whether to continue an interrupted night instead of replacing it."""
    checkpoint_interval_seconds: float | None = None
    thread_count: int | None = None
    modules: list[str] = field(default_factory=list)
