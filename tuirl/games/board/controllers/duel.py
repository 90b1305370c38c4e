"""Duels between a human and an agent: turns, hints and undo, and scoring and rating each game."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from threading import Event
from typing import Any

from numpy.random import Generator

from tuirl.environments.board.tactics import create_tactics
from tuirl.environments.board.two_player import GameState
from tuirl.formatting import format_quantity
from tuirl.gameplay.commands import (
    BackRequest,
    Command,
    OpenRequest,
    Request,
)
from tuirl.gameplay.participants import AgentParticipant, Human, Participant
from tuirl.gameplay.puzzles.finder import scan_game
from tuirl.gameplay.puzzles.puzzle import Puzzle
from tuirl.gameplay.session import Session
from tuirl.gameplay.shared_games import SHARED_KEY
from tuirl.games.board.controllers import menus, sharing
from tuirl.games.board.controllers.analysis import MoveAnalysis
from tuirl.games.board.controllers.clues import Clue, find_clue
from tuirl.games.board.controllers.duel_scoring import (
    DuelResult,
    rate_game,
    record_opponent,
    score_game,
)
from tuirl.games.board.controllers.guesses import GuessLog, guess_move
from tuirl.games.board.controllers.hints import compute_hint
from tuirl.games.board.controllers.learning_result import LearningResult
from tuirl.games.board.controllers.move_remarks import SelectionMethod, describe_move
from tuirl.games.board.controllers.opponents.base import (
    PAST_GENERATION_KEY,
    Hint,
    create_opponent,
)
from tuirl.games.board.controllers.player_stats import DUEL_MODE, PlayerStats
from tuirl.games.board.controllers.post_game import PostGameTrainer
from tuirl.games.board.controllers.proof_line import ProofLine
from tuirl.games.board.controllers.remarks import Remark
from tuirl.games.board.controllers.result_remarks import describe_result
from tuirl.games.board.controllers.retry import RETRY_KEYS, describe_goal
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.controllers.turns import TurnController
from tuirl.games.board.controllers.tutorial import Tutorial
from tuirl.learners.board.player_model.model import count_remembered_games
from tuirl.learners.board.player_model.traps import ModelChoice
from tuirl.solvers.games.forced_wins import compiled_environments, load_kernel

POLL_INTERVAL_SECONDS = 0.1
"""The interval between checks on background work."""


class DuelController(TurnController):
    """Controller for human-versus-agent games, in which the first player alternates.

    A setup with `opening` retries an earlier position and sets no score. If the setup also has
    `earnest`, the agent plays without a handicap. A retry from the morning report has a `goal`.
    With `SHARED_KEY` the opening came from text, and the agent does not learn from the game.
    """

    name, title, description = (
        DUEL_MODE,
        "Play",
        "You against the rival, which learns from each game.",
    )
    view = "games.board.views.duel:DuelView"

    def __init__(self, session: Session, rng: Generator) -> None:
        super().__init__(session, rng)
        self.opponent = create_opponent(self)
        self.stats = PlayerStats(self.store, self.environment, self.agent.id)
        self.post_game_trainer = PostGameTrainer(self, self.opponent, self.stats)
        self._remark_history: list[Remark] = []
        self._closed = Event()

    def get_default_setup(self) -> dict[str, Any]:
        return {"seat": self.post_game_trainer.select_human_index(self.tally.game_count % 2)}

    def create_participants(self) -> Sequence[Participant]:
        opponent, is_full_strength = self.opponent, bool(self.log.setup.get("earnest"))
        agent = AgentParticipant(
            self.session, lambda game: opponent.choose_move(game, is_full_strength)
        )
        return (agent, Human()) if self.log.setup["seat"] else (Human(), agent)

    def reset(self) -> None:
        super().reset()
        self.is_competitive = not self.log.has_opening
        self.log.rated &= self.is_competitive
        self.log.setup["game"] = self.tally.game_count + 1
        self.analysis: MoveAnalysis | None = None
        self.remarks: dict[int, Remark] = {}
        """The remark on each agent move, by ply."""
        self.move_values: dict[int, float] = {}
        """The agent's estimate of the value of each of the human's moves."""
        self.expected_scores: list[float] = []
        """The agent's estimate of the human's expected score after each agent move."""
        self.guess_log = GuessLog(self.log.setup, len(self.log.moves))
        self.tutorial = Tutorial(self.store, self.environment, self.human_index)
        self.hint: Hint | None = None
        self.duel_result: DuelResult | None = None
        self.new_puzzles: list[Puzzle] = []
        """The puzzles that were found in this game after it ended."""
        self._has_replied = False
        self._has_past_games = bool(
            self.store.list_games(1, world=self.environment_name, mode=DUEL_MODE, finished=True)
        )

    def apply_move(self, move: Any) -> None:
        super().apply_move(move)
        self.hint, self.move_values = None, {}

    @property
    def is_handicapped(self) -> bool:
        current_rating = self.opponent.current_rating
        return bool(
            current_rating and current_rating.is_handicapped and not self.log.setup.get("earnest")
        )

    @property
    def clue(self) -> Clue | None:
        if not (self.is_competitive and self.is_human_turn):
            return None
        return find_clue(self.opponent, self.game, self.post_game_trainer.clue_level)

    @property
    def no_score_reason(self) -> str:
        """Why winning the current game does not raise the score, or "" if it does."""
        generation = self.log.setup.get("generation", self.opponent.generation)
        if not self.is_competitive:
            return "it began from a position" if SHARED_KEY in self.log.setup else "this is a retry"
        if not self.log.rated:
            return "you took a hint or an undo"
        if PAST_GENERATION_KEY in self.log.setup or (
            self.opponent.past_generation is not None and not self.log.finished
        ):
            return "this is practice"
        if self.log.setup.get("held_back") or (self.is_handicapped and not self.log.finished):
            return "I held back" if self.log.finished else "I am holding back"
        if self.duel_result and self.duel_result.is_first_win:
            return ""
        is_beaten = any(
            win.is_unassisted and win.generation == generation for win in self.stats.wins
        )
        return f"generation {generation} is already beaten" * is_beaten

    def play_human_move(self, move: int) -> None:
        """Play `move` for the human. Ignore it if it is illegal or out of turn.

        While a hint's line is on the board, return to the game instead.
        """
        if self.hint_line and self.hint_line.index:
            self.hint_line.index = 0
        else:
            super().play_human_move(move)

    @property
    def can_take_draw(self) -> bool:
        tactics = create_tactics(self.game)
        return self.is_human_turn and tactics.count_remaining_moves() > 1 and tactics.is_dead_draw()

    def take_draw(self) -> None:
        """Play out a dead draw for both players, so that the log holds a complete game."""
        self.jobs.cancel_queries()
        self.guess_log.discard_guesses(len(self.game.moves))
        with self.store.batch_writes():
            while not self.game.is_terminal:
                self.record_move(self.game.get_legal_actions()[0])
        self.advance_game()

    def advance_game(self) -> None:
        super().advance_game()
        self.post_game_trainer.process_pending_work(is_between_games=not self.human_plies)
        game, learner = self.game.copy_with_moves(), self.opponent.learner
        if self.game.is_terminal:
            self._finish_game()
        elif policy := self.current_participant.policy:
            self._run_query(partial(policy, game), self._play_agent_move)
        elif game.moves:
            self._run_query(
                partial(self._analyse_move, game, self._has_replied), self._apply_analysis
            )
        else:
            self._run_query(
                partial(learner.get_move_values, game), partial(self._set_move_values, [])
            )
        is_human_next = not (game.is_terminal or self.get_participant(len(game.moves)).policy)
        if is_human_next and self.opponent.is_ready and count_remembered_games(learner):
            add_guess = partial(self.guess_log.add_guess, len(game.moves))
            self._run_query(partial(guess_move, learner, game), add_guess)

    def _get_model_choice(self, moves: list[int]) -> ModelChoice:
        """Return the choice that made the last of `moves`."""
        chosen_moves, choice = self.opponent.model_choice or (None, None)
        return choice if choice and chosen_moves == moves else ModelChoice(moves[-1])

    def _run_query[T](self, query: Callable[[], T], on_done: Callable[[T], object]) -> None:
        """Pass the result of `query` to `on_done`, synchronously if the opponent is fast and not
        training.
        """
        if self.opponent.is_synchronous and not self.jobs.is_learning:
            on_done(query())
        else:
            self.jobs.submit_query(query, on_done)

    def _play_agent_move(self, move: int) -> None:
        self._has_replied = True
        if self.is_handicapped:
            self.log.setup["held_back"] = True
            if self.opponent.past_generation is not None:
                self.log.setup[PAST_GENERATION_KEY] = self.opponent.past_generation
        # The agent may train until the human's first move.
        if self.human_plies:
            record_opponent(
                self.log, self.opponent, is_measured=not self.post_game_trainer.is_measuring
            )
        if trap := self._get_model_choice([*self.game.moves, move]).trap:
            self.guess_log.add_trap(self.game.copy_with_moves(move), trap)
        self.play_move(move)

    def _analyse_move(self, game: GameState[Any], is_new_move: bool) -> tuple[MoveAnalysis, Remark]:
        """Analyse the last move of `game`, which was restored from the log unless `is_new_move`."""
        analysis, method = (
            MoveAnalysis.from_game(self.opponent.learner, game),
            SelectionMethod.GREEDY,
        )
        if not is_new_move:
            method = SelectionMethod.UNKNOWN
        elif self.is_handicapped:
            method = SelectionMethod.HANDICAP
        elif self.opponent.search_seconds or self._get_model_choice(game.moves).has_searched:
            method = SelectionMethod.SEARCH
        wins, history = self.stats.wins, self._remark_history
        return analysis, describe_move(analysis, self.analysis, wins, method, history)

    def _apply_analysis(self, result: tuple[MoveAnalysis, Remark]) -> None:
        self.analysis, remark = result
        self.remarks[len(self.analysis.previous_position.moves)] = remark
        self._remark_history.append(remark)
        self.expected_scores.append(1 - self.analysis.expected_score)
        self._set_move_values(self.analysis.game.moves, self.analysis.reply_values)

    def _set_move_values(self, moves: list[int], values: dict[int, float]) -> None:
        if self.game.moves == moves:
            self.move_values = values

    def _finish_game(self) -> None:
        if not self.log.finished:
            with self.store.batch_writes():
                self.duel_result = score_game(self, self.game, self.stats, self.opponent)
                for player_index, participant in enumerate(self.participants):
                    session = participant.session
                    if session and self.log.setup.keys().isdisjoint(
                        (PAST_GENERATION_KEY, SHARED_KEY)
                    ):
                        self.store.enqueue_game(session.agent.id, self.game.moves, player_index)
            self.post_game_trainer.learn_backlog()
            self._find_puzzles()

    def get_result_remark(self) -> Remark | None:
        """Return the remark on the finished game, even if the agent has not learned from it."""
        if self.post_game_trainer.remark or not self.game.is_terminal:
            return self.post_game_trainer.remark
        if (ply := len(self.game.moves)) not in self.remarks:
            self.remarks[ply] = describe_result(LearningResult(self.game, 1 - self.human_index), [])
        return self.remarks[ply]

    def _find_puzzles(self) -> None:
        log = self.log

        def offer_puzzles(puzzles: list[Puzzle]) -> None:
            if self.log is log:
                self.new_puzzles = puzzles

        scan = partial(scan_game, self.store, log, is_cancelled=self._closed.is_set)
        self.jobs.submit_background(scan, offer_puzzles)

    def handle_resignation(self) -> None:
        self._find_puzzles()
        rate_game(self.log, self.stats, self.opponent, 0.0)
        self.post_game_trainer.learning_result = self.post_game_trainer.remark = None
        self.post_game_trainer.refresh_rating()

    def get_hint_callback(self) -> Callable[[], None] | None:
        if not self.is_human_turn:
            return None
        return self.hint_line.cycle_index if self.hint_line else self._request_hint

    @property
    def hint_line(self) -> ProofLine | None:
        return self.hint.line if self.hint else None

    def _request_hint(self) -> None:
        """Show a hint. Until the proof search is compiled, a shallower one is shown first."""
        game, is_compiled = self.game.copy_with_moves(), self.environment in compiled_environments

        def show_hint(hint: Hint) -> None:
            if self.game.moves == game.moves and not self.hint_line:
                self.hint = hint

        def request_query(compiled: bool) -> None:
            if self.game.moves == game.moves:
                query = partial(compute_hint, self.opponent, game, compiled=compiled)
                self._run_query(query, show_hint)

        request_query(is_compiled)
        if not (is_compiled or self.opponent.is_exact):
            self.jobs.submit_background(
                partial(load_kernel, self.environment), lambda _: request_query(True)
            )

    def get_commands(self) -> Iterator[Command]:
        base_commands = list(super().get_commands())
        if self.log.finished and "goal" in self.log.setup:
            setup = {key: self.log.setup[key] for key in RETRY_KEYS if key in self.log.setup}
            yield Command("enter", "go on", BackRequest, "back to the report", allows_repeat=False)
            yield Command("n", "try again", partial(self.start_next_game, **setup))
        yield from (command for command in base_commands if command.keys == "enter")
        if self.new_puzzles:
            yield menus.create_puzzles_command(format_quantity(len(self.new_puzzles), "puzzle"))
        if self.hint_line and self.is_human_turn:
            yield Command("g", "step", self.hint_line.cycle_index, "step through the proof")
        yield from self.post_game_trainer.iter_commands()
        if self.can_take_draw:
            help_text = "fill the board, as nobody can complete a line"
            yield Command("equals_sign", "take the draw", self.take_draw, help_text, "=")
        if self.log.finished:
            open_review = partial(
                OpenRequest,
                mode="review",
                setup={"moves": self.log.moves, "seat": self.human_index},
            )
            yield Command(
                "r", "review", open_review, "review your game, and retry from its worst move"
            )
        yield from (command for command in base_commands if command.keys != "enter")
        if self._has_past_games:
            yield Command(
                "r", "", partial(menus.create_past_games_menu, self), "review a past game"
            )
        yield from menus.iter_duel_commands(self, self.post_game_trainer)
        friend_label = "two players" * (not self.human_plies)
        yield from sharing.iter_sharing_commands(self, self.game, friend_label)

    def get_tick_interval(self) -> float | None:
        has_pending_work = self.jobs.is_learning or self.post_game_trainer.has_pending_work
        return super().get_tick_interval() or (POLL_INTERVAL_SECONDS if has_pending_work else None)

    def tick(self) -> Request:
        super().tick()
        self.post_game_trainer.process_pending_work(
            is_between_games=self.log.finished or not self.human_plies
        )
        return None

    def prepare_to_close(self) -> None:
        self._closed.set()
        self.opponent.cancel_training()

    def get_status(self) -> str:
        if "goal" in self.log.setup:
            return f"Your goal: {describe_goal(self.log.setup)}"
        parts = [f"generation {self.opponent.generation}"]
        if self.is_handicapped:
            past_generation = self.opponent.past_generation
            parts.append(
                "holding back" if past_generation is None else f"playing as {past_generation}"
            )
        return " · ".join(parts + ["unrated"] * (not self.log.rated))

    def build_scene(self) -> BoardViewModel:
        game, drop_fraction = self.drop_animation.get_current_frame()
        if self.drop_animation.is_running:
            return BoardViewModel(game, self.human_index, drop_fraction=drop_fraction)
        if (line := self.hint_line) and line.index:
            return BoardViewModel(line.position, self.human_index, markers=line.markers)
        advice = self.hint or self.clue
        markers = {advice.move: "★"} if advice and advice.move is not None else {}
        return BoardViewModel(
            game,
            self.human_index,
            values=self.move_values if self.should_show_values else {},
            markers=markers,
        )
