"""Divide a night among its agents, one turn at a time."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from msgspec.structs import replace
lazy from wakepy import keep

from tuirl.agents.budget import Budget
from tuirl.agents.history import RunLog
from tuirl.errors import TuirlError, wrap_exception
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.night.directory import NightDirectory
from tuirl.night.puzzle_search import MIN_FINAL_SECONDS, TIME_FRACTION, PuzzleSearch
from tuirl.night.state import Night, NightRequest, NightRun, StopReason
from tuirl.night.trainers import TurnTrainer
from tuirl.repository.locks import PURPOSE_TRAINING, AgentLockedError
lazy from tuirl.environments.gymnasium.names import import_registration_module

POLL_INTERVAL_SECONDS = 0.1
STATE_INTERVAL_SECONDS = 2.0
FIRST_TURN_SECONDS, MIN_TURN_SECONDS, MAX_TURN_SECONDS = 5.0, 1.0, 300.0
MAX_TURN_FRACTION = 0.05
"""The longest turn as a fraction of the shared time, so that a short night is divided evenly."""
LOCK_RETRY_SECONDS = 30.0


def select_next_turn(night: Night, runs: list[NightRun]) -> tuple[NightRun, float]:
    """Return which of `runs` trains next, and for how many seconds; 0 if its time is used.

    Each run first gets one short turn, in order. After that the nth run gets 1/n of the first
    one's time, in turns that double in length.
    """
    _, run = min(enumerate(runs, 1), key=lambda pair: pair[0] * pair[1].seconds)
    seconds = min(max(FIRST_TURN_SECONDS, run.seconds), MAX_TURN_SECONDS)
    if run.budget:
        return run, seconds
    if not run.seconds:
        shared_run_count = sum(other.budget is None for other in night.runs)
        return run, min(seconds, night.shared_seconds / shared_run_count)
    max_seconds = max(MIN_TURN_SECONDS, MAX_TURN_FRACTION * night.shared_seconds)
    return run, min(seconds, max_seconds, night.remaining_shared_seconds)


class NightScheduler:
    """Runs a night in this process. Each agent has its own trainer, and one trains at a time."""

    def __init__(self, player: PlayerProfile) -> None:
        self.player = player
        self.directory = NightDirectory(player.repository.directory)
        self.night = Night(time.time(), is_running=True)
        self.on_poll: Callable[[], object] = lambda: None
        """Called about ten times a second, to display the progress."""
        self.is_stopping = False
        self.trainers: list[TurnTrainer] = []
        """The trainers whose threads have not exited."""
        self._lock = self.directory.create_lock()
        self._active_trainers: dict[str, TurnTrainer] = {}
        self._retry_times: dict[str, float] = {}
        self._next_write_time = 0.0

    def stop(self) -> None:
        """Request that the night save and end. A signal handler may call this."""
        self.is_stopping = True

    def run(self, request: NightRequest | None = None) -> Night:
        """Run `request` and the pending requests. Raise `AgentLockedError` if a night is live."""
        self._lock.acquire(PURPOSE_TRAINING)
        with ExitStack() as exit_stack:
            exit_stack.callback(self._lock.release)
            self.directory.stop_path.unlink(missing_ok=True)
            if request:
                self._apply_request(request)
            self._accept_requests()
            if self.night.runs:
                exit_stack.callback(self._stop_trainers)
                exit_stack.enter_context(keep.running(on_fail="pass"))
            puzzle_search = PuzzleSearch(self.player.store, self._poll_for_stop)
            while self.night.active_runs and not self.is_stopping:
                self._run_next_turn()
                self._poll(should_write=True)
                self._search_for_puzzles(puzzle_search)
        self.night.is_running = False
        return self.night

    def _search_for_puzzles(self, search: PuzzleSearch) -> None:
        """Give `search` its share of the time so far, or of the whole night if training is over."""
        night = self.night
        if self.is_stopping or not night.shared_seconds:
            return
        try:
            search.scan_games(
                TIME_FRACTION * night.seconds
                if night.active_runs
                else max(MIN_FINAL_SECONDS, TIME_FRACTION * night.shared_seconds)
            )
        except TuirlError as error:
            self.player.repository.notify(f"The search for puzzles failed: {error}")

    def _poll_for_stop(self) -> bool:
        self._poll()
        return self.is_stopping

    def _apply_request(self, request: NightRequest) -> None:
        if request.should_resume and not self.night.runs:
            self.night = self.directory.read_night() or self.night
        self.night.process_id = os.getpid()
        self.night.apply_request(request)
        self.directory.write_night(self.night)

    def _accept_requests(self) -> None:
        for path in self.directory.list_request_paths():
            if request := self.directory.read_request(path):
                self._apply_request(request)
            path.unlink(missing_ok=True)

    def _poll(self, *, should_write: bool = False) -> None:
        # If the saves directory was removed, `tuirl stop` can no longer find this process.
        if self.directory.stop_path.exists() or not self._lock.path.exists():
            self.is_stopping = True
        self._update_runs()
        # A full disk must not end training: the trainers report it for their checkpoints.
        with suppress(TuirlError):
            if not self.is_stopping:
                self._accept_requests()
            if should_write or time.monotonic() >= self._next_write_time:
                self._next_write_time = time.monotonic() + STATE_INTERVAL_SECONDS
                self.directory.write_night(self.night)
        self.on_poll()

    def _run_next_turn(self) -> None:
        night, now = self.night, time.monotonic()
        ready_runs = [
            run for run in night.active_runs if self._retry_times.get(run.agent_id, 0) <= now
        ]
        if not ready_runs:
            for run in night.active_runs:
                self._retire_run(run, StopReason.BUSY)
            return
        run, seconds = select_next_turn(night, ready_runs)
        night.current_agent_id = run.agent_id
        if not (trainer := self._active_trainers.get(run.agent_id)):
            if not (seconds or run.seconds):
                self._retire_run(run, StopReason.BUDGET)
                return
            if not (trainer := self._start_trainer(run)):
                return
        trainer.log.budget = self._get_budget(run)
        trainer.begin_turn(seconds)
        run_ids = {other.agent_id for other in night.active_runs}
        while not (trainer.idle_event.wait(POLL_INTERVAL_SECONDS) or trainer.is_finished):
            self._poll()
            if self.is_stopping:
                return
            # A newly requested agent does not wait for the end of a long turn.
            if any(other.agent_id not in run_ids for other in night.active_runs):
                trainer.end_turn()

    def _get_budget(self, run: NightRun) -> Budget:
        return run.budget or Budget(self.night.shared_seconds)

    def _start_trainer(self, run: NightRun) -> TurnTrainer | None:
        """Return a started trainer for `run`, or None after recording the failure in `run`."""
        try:
            trainer = self._create_trainer(run).start()
        except AgentLockedError as error:
            run.error_message = str(error)
            self._retry_times[run.agent_id] = time.monotonic() + LOCK_RETRY_SECONDS
            return None
        except Exception as error:
            run.error_message = str(wrap_exception(error))
            self._retire_run(run, StopReason.ERROR)
            return None
        run.error_message = ""
        self._active_trainers[run.agent_id] = trainer
        self.trainers.append(trainer)
        return trainer

    def _create_trainer(self, run: NightRun) -> TurnTrainer:
        player, night = self.player, self.night
        info = next((info for info in player.list_agents() if info.header.id == run.agent_id), None)
        if not info:
            raise TuirlError("its save is deleted or unreadable")
        run.save_name, run.name = info.entry.name, info.name
        for module in night.modules:
            import_registration_module(module)
        save_lock = player.repository.request_lock(run.save_name, PURPOSE_TRAINING)
        try:
            agent = save_lock.load()
            if agent.id != run.agent_id:  # A duplicate file gets its derived id.
                agent.id, agent.legacy_record = run.agent_id, None
            agent.set_thread_count(night.thread_count)
            budget = self._get_budget(run)
            agent.resolve_budget(budget)
            log = agent.run_log
            agent.run_log = (
                replace(log, budget=budget, finished=False, stall_reason="")
                if log and log.started_at == night.started_at
                else RunLog(night.started_at, budget)
            )
            return TurnTrainer(player, agent, save_lock, night.checkpoint_interval_seconds)
        except BaseException:
            save_lock.release()
            raise

    def _update_runs(self) -> None:
        for run in self.night.active_runs:
            if not (trainer := self._active_trainers.get(run.agent_id)):
                continue
            is_finished, log, summary = (
                trainer.is_finished,
                trainer.log,
                trainer.agent.latest_summary,
            )
            run.seconds, run.steps, run.episodes = log.seconds, log.steps, log.episodes
            run.before = log.before.summary if log.before else ""
            run.after = summary.summary if summary and log.before else ""
            if is_finished:
                del self._active_trainers[run.agent_id]
                run.error_message = str(trainer.error or "")
                if reason := StopReason.ERROR if trainer.error else trainer.stop_reason:
                    self._retire_run(run, reason)
        self.trainers = [trainer for trainer in self.trainers if trainer.thread.is_alive()]

    def _retire_run(self, run: NightRun, reason: StopReason) -> None:
        run.stop_reason = reason
        self._retry_times.pop(run.agent_id, None)
        self.player.repository.notify(run.describe_outcome())

    def _stop_trainers(self) -> None:
        self.is_stopping = True
        for trainer in self._active_trainers.values():
            trainer.stop()
        for trainer in self._active_trainers.values():
            trainer.wait()
        self._poll(should_write=True)
