"""Review of a finished game: expected scores per ply, the human's worst move, and retries."""

from collections.abc import Container, Iterator
from functools import partial
from typing import Any, cast

from numpy.random import Generator

from tuirl.environments.board.two_player import PLAYER_INDICES, GameState, TwoPlayerGame
from tuirl.gameplay.commands import Command, OpenRequest, Request
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.profile.store import TWO_PLAYER_MODE
from tuirl.gameplay.session import Session
from tuirl.gameplay.shared_games import (
    REVIEW_MODE,
    SHARED_KEY,
    TWO_PLAYERS_KEY,
    create_position_request,
)
from tuirl.games.board.controllers import menus, sharing
from tuirl.games.board.controllers.mistakes import (
    NODE_LIMIT,
    Evidence,
    Mistake,
    PositionProof,
    find_proved_mistake,
    prove_position,
)
from tuirl.games.board.controllers.opponents.base import create_opponent
from tuirl.games.board.controllers.player_stats import DUEL_MODE
from tuirl.games.board.controllers.proof_line import ProofLine
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.solvers.games.proof import Proof, Prover

TOTAL_SEARCH_SECONDS, MAX_POSITION_SEARCH_SECONDS = 1.5, 0.1
"""The search time for a whole game, and the limit for one position."""
MIN_MISTAKE_SCORE_DROP = 0.25
"""The smallest drop in the human's expected score that counts as a mistake.

A smaller drop may be evaluation noise. A drop from `MIN_PLAYABLE_SCORE` to a loss that the search
has proved also counts.
"""
MIN_PLAYABLE_SCORE, MAX_LOST_SCORE = 0.1, 0.001
MAX_TIED_MOVES = 2
"""The most moves that may share the best estimate when one of them is named as better."""
POLL_INTERVAL_SECONDS = 0.2


class ReviewController(GameController):
    """Controller that analyses a finished game.

    The setup keys are `moves` and `seat`, the human's player index. Both default to those of the
    last duel. With `SHARED_KEY` the moves of both players are reviewed, and `seat` is Player 1's.
    """

    name, title, description = (
        REVIEW_MODE,
        "Review",
        "Go over a game of yours, and retry its worst move.",
    )
    view = "games.board.views.review:ReviewView"

    def __init__(self, session: Session, rng: Generator) -> None:
        super().__init__(session, rng)
        self.environment = cast(TwoPlayerGame, self.agent.world)
        self.opponent = create_opponent(self)

    def get_default_setup(self) -> dict[str, Any]:
        latest_logs = self.store.list_games(
            1, world=self.environment_name, mode=DUEL_MODE, finished=True
        )
        moves, player_index = (
            (latest_logs[0].moves, latest_logs[0].setup["seat"]) if latest_logs else ([], 0)
        )
        return {"moves": moves, "seat": player_index}

    def reset(self) -> None:
        self.human_index: int = self.log.setup["seat"]
        self.has_two_sides = SHARED_KEY in self.log.setup
        """Whether the mistakes of both players are reviewed."""
        self.is_two_player = bool(self.log.setup.get(TWO_PLAYERS_KEY))
        """Whether play resumes between two people."""
        self.game = GameState(self.environment, self.log.setup["moves"])
        self.positions = self.game.get_state_history()
        self.ply = len(self.game.moves)
        self._has_navigated = False
        self.line: ProofLine | None = None
        """The proof that is shown in place of the game."""
        self.proofs: dict[int, PositionProof] = {}
        """The results of the proof search so far, by ply."""
        self._restart_analysis()
        self._prove_previous_position(Prover(self.environment, NODE_LIMIT), self.proofs)

    def _restart_analysis(self) -> None:
        self.jobs.cancel_queries()
        self.move_values: list[dict[int, float]] = []
        """The move values of each position analysed so far; each is empty without an opinion."""
        self.is_search_enabled = self.opponent.is_ready or not self.opponent.has_opinion
        self._analyse_next_position()

    def _analyse_next_position(self) -> None:
        if len(self.move_values) == len(self.positions):
            self._show_worst_mistake()
            return
        position = self.positions[len(self.move_values)]
        seconds = min(MAX_POSITION_SEARCH_SECONDS, TOTAL_SEARCH_SECONDS / len(self.positions))
        query = (
            dict
            if position.is_terminal or not self.opponent.has_opinion
            else partial(self.opponent.search_move_values, position, seconds)
        )
        self.jobs.submit_query(query, self._record_move_values)

    def _record_move_values(self, values: dict[int, float]) -> None:
        self.move_values.append(values)
        self._analyse_next_position()

    def _prove_previous_position(self, prover: Prover, proofs: dict[int, PositionProof]) -> None:
        """Add to `proofs` from the last ply backward, so that each proof helps the next search."""
        ply = len(self.game.moves) - len(proofs)

        def record_proof(proof: PositionProof) -> None:
            if proofs is self.proofs:
                proofs[ply] = proof
                self._prove_previous_position(prover, proofs)

        self._show_worst_mistake()
        if ply >= 0:
            query = partial(prove_position, prover, self.positions[ply], self.get_proof(ply + 1))
            self.jobs.submit_background(query, record_proof)

    def _show_worst_mistake(self) -> None:
        """Go to the worst mistake. A proved one does not wait for the rest of the analysis."""
        mistake = None if self._has_navigated else self.worst_mistake
        if mistake and (self.is_analysed or mistake.win_length):
            self.ply = mistake.ply

    @property
    def is_analysed(self) -> bool:
        return len(self.move_values) == len(self.proofs) == len(self.positions)

    def get_proof(self, ply: int) -> Proof | None:
        return self.proofs.get(ply, PositionProof()).proof

    def get_move_values(self, ply: int) -> dict[int, float]:
        return self.move_values[ply] if ply < len(self.move_values) else {}

    def is_certain(self, ply: int) -> bool:
        """Return whether the score at `ply` is a fact, as opposed to an opinion."""
        is_proved = self.get_proof(ply) is not None
        return is_proved or self.opponent.is_exact or self.positions[ply].is_terminal

    def get_expected_score(self, ply: int) -> float | None:
        """Return the human's expected score at `ply` with best play, or None if it is unknown."""
        position = self.positions[ply]
        if position.is_terminal:
            return position.get_score(self.human_index)
        if proof := self.get_proof(ply):
            return float(proof.winner == self.human_index)
        if not (values := self.get_move_values(ply)):
            return None
        best_value = max(values.values())
        return best_value if position.current_player == self.human_index else 1 - best_value

    @property
    def expected_scores(self) -> list[float | None]:
        return [*map(self.get_expected_score, range(len(self.positions)))]

    def find_mistake(self, ply: int) -> Mistake | None:
        """Return a reviewed player's mistake at `ply`, or None. A proof overrules an opinion."""
        if not (self.has_two_sides or ply % 2 == self.human_index) or ply >= len(self.game.moves):
            return None
        if self.opponent.is_exact:
            return self._find_value_drop(ply, Evidence.EXACT_VALUES)
        if ply not in self.proofs:
            return None
        mistake = find_proved_mistake(
            ply,
            self.game.moves[ply],
            self.proofs[ply],
            self.get_proof(ply + 1),
            self.get_move_values(ply),
        )
        if mistake or self.is_certain(ply):
            return mistake
        return self._find_value_drop(ply, Evidence.OPINION)

    def _find_value_drop(self, ply: int, evidence: Evidence) -> Mistake | None:
        """Return the mistake at `ply` according to `move_values`.

        A loss that the search detects only one ply later does not count, as no move at `ply` was
        valued higher.
        """
        values = self.get_move_values(ply)
        score_before, score_after = self.get_expected_score(ply), self.get_expected_score(ply + 1)
        if not values or score_before is None or score_after is None:
            return None
        if ply % 2 != self.human_index:
            score_before, score_after = 1 - score_before, 1 - score_after
        better_move = max(values, key=values.__getitem__)
        is_avoidable = values[better_move] > values[self.game.moves[ply]]
        is_arbitrary = not self.opponent.is_exact and (
            [*values.values()].count(values[better_move]) > MAX_TIED_MOVES
        )
        is_significant = score_before - score_after >= MIN_MISTAKE_SCORE_DROP or (
            score_before >= MIN_PLAYABLE_SCORE and score_after <= MAX_LOST_SCORE
        )
        return (
            Mistake(ply, None if is_arbitrary else better_move, score_before, score_after, evidence)
            if is_avoidable and is_significant
            else None
        )

    @property
    def mistakes(self) -> list[Mistake]:
        return [*filter(None, map(self.find_mistake, range(len(self.game.moves))))]

    @property
    def worst_mistake(self) -> Mistake | None:
        return self.find_worst_mistake(PLAYER_INDICES)

    def find_worst_mistake(self, player_indices: Container[int]) -> Mistake | None:
        """Return the mistake by `player_indices` with the largest score drop, proved if possible;
        on a tie, the later one.
        """

        def rank_mistake(mistake: Mistake) -> tuple[bool, float, int]:
            drop = mistake.score_before - mistake.score_after
            return mistake.evidence != Evidence.OPINION and drop > 0, drop, mistake.ply

        mistakes = (mistake for mistake in self.mistakes if mistake.ply % 2 in player_indices)
        return max(mistakes, key=rank_mistake, default=None)

    def show_next_mistake(self) -> None:
        """Go to the first mistake after `ply`, wrapping around to the earliest one."""
        if plies := [mistake.ply for mistake in self.mistakes]:
            self.ply = next((ply for ply in plies if ply > self.ply), plies[0])
            self.line, self._has_navigated = None, True

    def toggle_line(self) -> None:
        """Show the line of the proof at `ply`, or return from it to the game."""
        proof, self._has_navigated = self.get_proof(self.ply), True
        self.line = (
            ProofLine(self.positions[self.ply], proof, 1) if proof and not self.line else None
        )

    def handle_direction(self, direction: str) -> Request:
        if line := self.line:
            length = len(line.proof.line)
            line.move_index({"left": -1, "right": 1, "up": -length, "down": length}[direction])
            self.line = line if line.index else None
            return None
        last_ply = len(self.game.moves)
        target_ply = {"left": self.ply - 1, "right": self.ply + 1, "up": 0, "down": last_ply}[
            direction
        ]
        self.ply, self._has_navigated = max(0, min(target_ply, last_ply)), True
        return None

    def request_retry(self) -> Request:
        """Return a request for a duel from the latest position, up to `ply`, with the human to
        move. With `has_two_sides`, either player may be to move.
        """
        if self.has_two_sides:
            moves = self.game.moves[: min(self.ply, len(self.game.moves) - self.game.is_terminal)]
            return create_position_request(
                moves, self.human_index, is_two_player=self.is_two_player
            )
        human_positions = [
            position
            for position in self.positions[: self.ply + 1]
            if position.current_player == self.human_index
        ]
        opening = next(
            (position.moves for position in reversed(human_positions) if not position.is_terminal),
            [],
        )
        return OpenRequest(mode=DUEL_MODE, setup={"seat": self.human_index, "opening": opening})

    def get_commands(self) -> Iterator[Command]:
        if self.game.moves:
            yield Command("enter", "retry", self.request_retry, "play on from here, unrated")
            yield Command(
                "right", "step", partial(self.handle_direction, "right"), "↑↓ to either end", "←→"
            )
        if any(mistake.ply != self.ply for mistake in self.mistakes):
            yield Command("x", "next mistake", self.show_next_mistake, "go to the next mistake")
        if self.line:
            yield Command("g,escape", "back to the game", self.toggle_line)
        elif (proof := self.get_proof(self.ply)) and proof.line:
            yield Command("g", "show the win", self.toggle_line, "step through the proved win")
        create_menu = (
            sharing.create_two_player_games_menu
            if self.is_two_player
            else menus.create_past_games_menu
        )
        yield Command("r", "past games", partial(create_menu, self))
        yield from sharing.iter_sharing_commands(self, self.game)
        yield menus.create_puzzles_command("puzzles")
        play_mode = TWO_PLAYER_MODE if self.is_two_player else DUEL_MODE
        yield Command("escape,n", "back to play", partial(OpenRequest, mode=play_mode))
        yield from super().get_commands()

    def get_tick_interval(self) -> float | None:
        return None if self.is_search_enabled else POLL_INTERVAL_SECONDS

    def tick(self) -> Request:
        if self.opponent.is_ready and not self.is_search_enabled:
            self._restart_analysis()
        return None

    def get_status(self) -> str:
        if self.line:
            return f"review · the proof after move {self.ply}"
        return f"review · after move {self.ply} of {len(self.game.moves)}"

    def build_scene(self) -> BoardViewModel:
        if line := self.line:
            return BoardViewModel(line.position, self.human_index, markers=line.markers)
        markers = {}
        if mistake := self.find_mistake(self.ply):
            markers = {self.game.moves[self.ply]: "?"}
            if mistake.better_move is not None:
                markers[mistake.better_move] = "★"
        values = self.get_move_values(self.ply) if self.should_show_values else {}
        return BoardViewModel(
            self.positions[self.ply], self.human_index, values=values, markers=markers
        )
