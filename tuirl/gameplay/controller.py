"""The base controller of a game mode, which runs consecutive games between its participants.

It implements move logging, resuming, undo, hints, resignation and scores. It is independent of the
UI, which calls `get_commands` and draws the result of `build_scene`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from numpy.random import Generator

from tuirl.agents.agent import Agent
from tuirl.errors import TuirlError
from tuirl.gameplay.commands import (
    NIGHT_KEY,
    Command,
    MenuOption,
    MenuRequest,
    OpenRequest,
    Request,
    TrainRequest,
)
from tuirl.gameplay.jobs import JobScheduler
from tuirl.gameplay.participants import AgentParticipant, Human, Participant
from tuirl.gameplay.profile.store import OPENING_KEY, GameLog, Tally
from tuirl.gameplay.session import Session
from tuirl.learners.base import UpdateDescription

MAX_CHECKPOINT_LAG_SECONDS = 300.0
"""A game that has not begun reloads its agent if the save is this much newer."""


class GameController(ABC):
    """The controller of one game mode. It has no current game until `start` is called."""

    name: ClassVar[str]
    """The value of `mode` in a `GameLog` and in an `OpenRequest`."""
    title: ClassVar[str]
    description: ClassVar[str] = ""
    view: ClassVar[str]
    """The `module:Name` reference of the view class that draws this mode."""
    game_noun: ClassVar[str] = "game"
    is_competitive: bool = True
    """Whether resigning counts as a loss."""
    is_bound_to_agent: ClassVar[bool] = True
    """Whether an unfinished game resumes only with the agent with which it began."""
    is_watch_mode: ClassVar[bool] = False
    """Whether the agent plays without human moves."""
    scratch_purpose: ClassVar[str] = "play"
    """The `ScratchKey.purpose` of this mode's scratch agents. `play` trains the listed agent."""
    learns_from_log: ClassVar[bool] = False
    """Whether the mode implements `learn_from_log`, for games with an agent that is training."""
    learns_after_game: ClassVar[bool] = False
    """Whether the agent learns only from finished logs. `finish_game` then queues each in the
    backlog, in the transaction that stores its result.
    """

    log: GameLog

    def __init__(self, session: Session, rng: Generator) -> None:
        self.session = session
        """The session of the agent for which the controller was opened."""
        self.rng = rng
        self.participants: Sequence[Participant] = ()
        """The participants of the current game, by player index."""
        self.store = session.store
        self.jobs = JobScheduler()
        self.should_show_values = self.is_inspecting = self.is_watch_mode
        self.last_update: UpdateDescription | None = None
        """The agent's latest update, for the inspector."""
        self.new_best_names: list[str] = []
        self.tally = Tally()
        """The human's results against this agent in this environment and mode."""
        self.error_message = ""
        """The error that halted the game, such as an exception in a student's learner."""
        self._pending_setup: dict[str, Any] | None = None
        self._first_unsaved_index: int | None = None
        """The first move in `log` that the save lacks if the session is following; None if the
        game has no more moves to queue.
        """

    # Subclass hooks

    @abstractmethod
    def reset(self) -> None:
        """Initialize the state before the first move, from `log.setup` and `log.seed` only."""

    def create_participants(self) -> Sequence[Participant]:
        """Return the participants of the game in `log`, by player index. Called before `reset`."""
        agent = AgentParticipant(self.session)
        return (agent,) if self.is_watch_mode else (Human(), agent)

    def apply_move(self, move: Any) -> None:
        """Apply any player's logged `move`. Replay uses this, so it must not train the agent."""
        raise NotImplementedError

    def advance_game(self) -> None:
        """Run automatic steps: the agent's reply, or `finish_game`.

        Called after a move or a load.
        """

    @abstractmethod
    def build_scene(self) -> Any:
        """Return the view model that the view draws."""

    def learn_from_log(self, log: GameLog, start_index: int) -> None:
        """Repeat the agent's updates for the moves of `log` from `start_index`.

        The controller is not started, and must not write to the store.
        """
        raise NotImplementedError

    def get_default_setup(self) -> dict[str, Any]:
        """Return the next game's default setup, such as the first player, as JSON values."""
        return {}

    def handle_direction(self, direction: str) -> Request:
        """Handle an arrow, WASD or hjkl key. `direction` is `up`, `right`, `down` or `left`."""
        return None

    def get_hint_callback(self) -> Callable[[], None] | None:
        """Return a callback that shows a hint, or None if no hint is available."""
        return None

    def get_undo_index(self) -> int | None:
        """Return the move count after an undo, or None if undo is unavailable."""
        return None

    def handle_resignation(self) -> None:
        """Handle the human's resignation, after its result has been logged."""

    def start_game_after_resignation(self) -> Request:
        """Start the next game, or return a request that opens it."""
        self.start_next_game()
        return None

    def get_tick_interval(self) -> float | None:
        """Return the seconds between calls of `tick`, or None if nothing is animated."""
        return None

    def tick(self) -> Request:
        return None

    def get_status(self) -> str:
        """Return the status text shown above the board."""
        return ""

    def prepare_to_close(self) -> None:
        """Cancel any training that would delay `close`."""

    def get_commands(self) -> Iterator[Command]:
        """Yield the available commands in priority order.

        The first one bound to a key handles it.
        """
        if self.error_message:
            yield Command("enter", "try again", self._retry_after_error)
        if self.log.finished:
            yield Command(
                "enter", f"next {self.game_noun}", self._request_next_game, allows_repeat=False
            )
            yield Command("n", "", self._request_next_game, f"next {self.game_noun}")
            if self._can_start_night:
                help_text = "train your rivals for up to 8 hours, even after you quit"
                yield Command(NIGHT_KEY, "train overnight", TrainRequest, help_text)
            return
        if show_hint := self.get_hint_callback():
            help_text = f"a hint; the {self.game_noun} then sets no score"
            yield Command("g", "hint", lambda: self._run_unrated(show_hint), help_text)
        if self.get_undo_index() is not None:
            help_text = f"take your move back; the {self.game_noun} then sets no score"
            yield Command("u", "undo", lambda: self._run_unrated(self._undo_move), help_text)
        if self.log.moves and self.has_human:
            yield Command(
                "n", "", self._confirm_resignation, f"give up this {self.game_noun} for a new one"
            )

    # Helpers for subclasses

    @property
    def agent(self) -> Agent:
        """The agent shown in the agent panel."""
        return self.session.agent

    @property
    def agent_name(self) -> str:
        return self.session.name

    @property
    def has_human(self) -> bool:
        return any(participant.is_human for participant in self.participants)

    @property
    def environment_name(self) -> str:
        """The environment name under which games and best scores are stored."""
        return self.session.environment.name

    def get_participant(self, ply: int) -> Participant:
        """Return the participant who makes the move at index `ply`, in a game with turns."""
        return self.participants[ply % len(self.participants)]

    def record_move(self, move: Any) -> None:
        """Apply `move`, which is any JSON value, and persist it in the log."""
        self.apply_move(move)
        self.log.moves.append(move)
        self._persist_log()

    def play_move(self, move: Any) -> None:
        self.record_move(move)
        self.advance_game()

    def finish_game(
        self,
        result: int | None,
        score: float | None = None,
        best_scores: Mapping[str, float] | None = None,
    ) -> None:
        """Log the end of the game and, if it is rated, submit `best_scores` (higher is better).

        `result` is the human's: 1 for a win, 0 for a draw, -1 for a loss, None if not competitive.
        """
        log = self.log
        log.finished, log.result = True, None if result is None else int(result)
        log.score = None if score is None else float(score)
        self.tally = self.tally if log.result is None else self.tally.add_results(log.result)
        with self.store.batch_writes():
            self._persist_log()
            self._queue_unsaved_moves()
            for name, value in (best_scores or {}).items() if log.rated else ():
                if self.store.add_score(log.world, name, value):
                    self.new_best_names.append(name)

    def submit_learning(
        self, task: Callable[[], Any], on_done: Callable[[Any], object] | None = None
    ) -> None:
        """Run `task` on the worker thread, save the agent, and pass the result to `on_done`."""

        def learn_and_save() -> Any:
            result = task()
            self.session.save()
            return result

        self.jobs.submit_learning(learn_and_save, on_done)

    def start_next_game(self, **setup: Any) -> None:
        """Resume an unfinished game with `setup`, or start a new one, after learning jobs
        finish.
        """
        self._pending_setup = setup
        self.dispatch_results()

    def show_finished_game(self, log: GameLog) -> None:
        """Make the finished `log` the current game, in place of `start_next_game`."""
        self.tally = self.store.get_tally(agent_id=log.agent_id, **self._get_log_filters())
        self.log = log
        self._replay_log()

    # Interface for the UI

    def start(self, **setup: Any) -> None:
        self.start_next_game(**setup)

    def dispatch_results(self) -> None:
        """Run the callbacks of finished jobs, and load the pending game if no learning job
        remains.
        """
        self.jobs.dispatch_results()
        if self._pending_setup is not None and not self.jobs.is_learning:
            setup, self._pending_setup = self._pending_setup, None
            self._load_or_create_game(setup)

    def run_guarded(self, callback: Callable[[], Request]) -> Request:
        """Call `callback`, storing a `TuirlError` in `error_message` instead of raising it."""
        try:
            return callback()
        except TuirlError as error:
            self.error_message = str(error)
            return None

    def wait(self) -> None:
        """Block until all jobs have finished."""
        self.jobs.wait()
        self.dispatch_results()
        self.jobs.wait()

    def close(self) -> None:
        """Wait for learning jobs. The stored game is unchanged, and the session stays open."""
        self.run_guarded(self.prepare_to_close)
        self.run_guarded(self.jobs.close)
        self.run_guarded(self._queue_unsaved_moves)

    def release_lock_if_requested(self) -> None:
        """Let a trainer that is waiting for the agent have it. The game goes on."""
        if self._uses_listed_agent and not self.jobs.is_learning and self.session.is_lock_requested:
            self.session.release_lock()
            self._first_unsaved_index = None if self.log.finished else len(self.log.moves)

    def get_reload_request(self) -> OpenRequest | None:
        """Return a request to reopen an outdated agent, if its game has not begun."""
        is_unplayed = self._uses_listed_agent and not (self.log.moves or self.log.finished)
        if is_unplayed and self.session.is_outdated(MAX_CHECKPOINT_LAG_SECONDS):
            return OpenRequest(mode=self.name, setup=self.log.setup)
        return None

    @property
    def _uses_listed_agent(self) -> bool:
        """Whether a game is loaded, in a mode that plays the agent itself and not a copy."""
        is_listed = self.scratch_purpose == "play" and not self.session.scratch_purpose
        return is_listed and self.has_human

    @property
    def _can_start_night(self) -> bool:
        has_agent = any(participant.session for participant in self.participants)
        is_saved = bool(self.session.save_lock) or self.session.is_following
        return self._uses_listed_agent and has_agent and is_saved and not self.agent.is_student

    def _request_next_game(self) -> Request:
        if self.session.is_outdated():
            return OpenRequest(mode=self.name)
        self.start_next_game()
        return None

    def _queue_unsaved_moves(self) -> None:
        start_index, self._first_unsaved_index = self._first_unsaved_index, None
        if start_index is None or not self.learns_from_log:
            return
        if self.learns_after_game:
            if self.log.finished:
                self.store.enqueue_log(self.log, 0)
        elif self.session.is_following and (self.log.finished or len(self.log.moves) > start_index):
            self.store.enqueue_log(self.log, start_index)

    def _load_or_create_game(self, setup: dict[str, Any]) -> None:
        session = self.session
        self._queue_unsaved_moves()
        self.tally = self.store.get_tally(agent_id=session.agent.id, **self._get_log_filters())
        if unfinished_log := self._find_unfinished_log(setup):
            self.log = unfinished_log
            self.log.agent_id = session.agent.id
        else:
            seed, setup = int(self.rng.integers(2**62)), self.get_default_setup() | setup
            self.log = GameLog(
                None, self.environment_name, self.name, session.agent.id, "", seed, setup
            )
        self.new_best_names, self.error_message = [], ""
        self._first_unsaved_index = len(self.log.moves)
        self._replay_log()

    def _find_unfinished_log(self, setup: dict[str, Any]) -> GameLog | None:
        """Return the latest unfinished game that matches `setup`.

        A game from a given position does not displace an ordinary one. Unless `setup` has its
        opening, it resumes only if it is the latest game.
        """
        filters = self._get_log_filters()
        filters |= {"agent_id": self.session.agent.id} if self.is_bound_to_agent else {}
        logs = self.store.list_games(finished=False, **filters)
        logs = [log for log in logs if log.setup | setup == log.setup]
        candidates = [log for log in logs if OPENING_KEY in setup or not log.has_opening] or [
            log for log in logs[:1] if [log] == self.store.list_games(1, **filters)
        ]
        return next(iter(candidates), None)

    def _get_log_filters(self) -> dict[str, Any]:
        return {"world": self.environment_name, "mode": self.name}

    def _replay_log(self) -> None:
        self.jobs.cancel_queries()
        self.participants = self.create_participants()
        self.reset()
        for move in self.log.moves:
            self.apply_move(move)
        self.advance_game()

    def _persist_log(self) -> None:
        if self.has_human:
            self.session.ensure_saved()
            self.log.agent = self.session.save_name
            self.store.save_game(self.log)

    def _run_unrated(self, assist: Callable[[], None]) -> None:
        self.log.rated = False
        assist()
        self._persist_log()

    def _undo_move(self) -> None:
        del self.log.moves[self.get_undo_index() :]
        self._replay_log()

    def _retry_after_error(self) -> None:
        self.error_message = ""
        self.advance_game()

    def _confirm_resignation(self) -> Request:
        log = self.log

        def resign_game() -> Request:
            # The game may have ended during the prompt.
            if self.log is log and not log.finished:
                log.abandoned = True
                self.jobs.cancel_queries()
                with self.store.batch_writes():
                    self.finish_game(-1 if self.is_competitive else None)
                    self.handle_resignation()
            return self.start_game_after_resignation()

        options = [
            MenuOption("Play on", "", lambda: None),
            MenuOption(
                "Give up", "it counts as a loss" if self.is_competitive else "", resign_game
            ),
        ]
        return MenuRequest(f"Give up this {self.game_noun}?", lambda: options)
