"""The opponent's one remark on a finished game: the move that decided it, or what it learned."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto

import numpy as np

from tuirl.environments.board.tactics import create_tactics
from tuirl.environments.board.two_player import LOSS, PLAYER_INDICES
from tuirl.formatting import format_quantity
from tuirl.games.board.controllers.analysis import get_exact_move_values
from tuirl.games.board.controllers.commentary import create_commentary
from tuirl.games.board.controllers.learning_result import LearningResult
from tuirl.games.board.controllers.remarks import (
    Remark,
    format_owned_move,
    format_winning_reply,
    select_remark,
)

RESULT_NAMES = {0.0: "a loss", 0.5: "a draw", 1.0: "a win"}


class ResultRemarkType(Enum):
    CORRECTION = auto()
    MISSED_WIN = auto()
    DECISIVE_MISTAKE = auto()
    FORCED_FROM_START = auto()
    MISSED_BLOCK = auto()
    WIN_ALLOWED = auto()
    FORK = auto()
    NO_SAFE_MOVE = auto()
    NARROW_ESCAPE = auto()
    FLAWLESS_DRAW = auto()
    THREAT_COUNT = auto()
    LOSING_MOVE = auto()
    SUMMARY = auto()


def describe_result(result: LearningResult, history: Sequence[Remark]) -> Remark:
    """Return the remark on the game of `result`, avoiding the recent remarks in `history`."""
    describer = ResultDescriber(result)
    return select_remark(describer.list_candidates() or [describer.describe_summary()], history)


class ResultDescriber:
    def __init__(self, result: LearningResult) -> None:
        self.result, self.game, self.environment = result, result.game, result.game.environment
        self.format_move = self.environment.format_move
        self.positions = self.game.get_state_history()[:-1]
        """The position before each move."""
        self.exact_values = [*map(get_exact_move_values, self.positions)]

    def list_candidates(self) -> list[Remark]:
        if self.result.refutation:
            return [self._describe_correction()]
        if self.game.winner is None:
            return [*self._describe_missed_wins(), *self._describe_draw()]
        candidates = [*self._describe_missed_wins(), *self._describe_decisive_mistake()]
        if not any(
            remark_type is ResultRemarkType.DECISIVE_MISTAKE for remark_type, _ in candidates
        ):
            candidates += self._describe_ending()
        return candidates

    def describe_summary(self) -> Remark:
        """Return the length of the game, and the piece counts if pieces were captured."""
        text = f"That game took {format_quantity(len(self.game.moves), 'move')}"
        counts = np.array(
            [
                [create_tactics(position).count_pieces(index) for index in PLAYER_INDICES]
                for position in (*self.positions, self.game)
            ]
        )
        if (np.diff(counts, axis=0) < 0).any():
            agent_index = self.result.player_index
            pieces = format_quantity(int(counts[-1, 1 - agent_index]), "piece")
            text += f", and ended with {pieces} of yours and {counts[-1, agent_index]} of mine"
        return Remark(ResultRemarkType.SUMMARY, f"{text}.")

    def _describe_correction(self) -> Remark:
        refutation = self.result.refutation
        assert refutation
        ply, new_move = len(refutation.opening), self.format_move(refutation.now)
        position = self.positions[ply]
        if self.environment.has_threats and refutation.now in position.get_winning_moves(
            1 - position.current_player
        ):
            text = f"On move {ply + 1} I left {new_move} open, and now I would block it."
        else:
            alternative = f"a move such as {new_move}" if self.result.has_tied_moves else new_move
            text = (
                f"On move {ply + 1} I took {self.format_move(refutation.was)}, "
                f"and now I would take {alternative}."
            )
        return Remark(ResultRemarkType.CORRECTION, text)

    def _describe_missed_wins(self) -> Iterator[Remark]:
        """Yield a remark on the last immediate win that was missed by a player who did not win."""
        for ply, position in reversed([*enumerate(self.positions)]):
            if ply % 2 != self.game.winner and (moves := position.get_winning_moves()):
                text = (
                    f"On move {ply + 1} {self._get_pronoun(ply)} could have won "
                    f"with {self.format_move(moves[0])}."
                )
                yield Remark(ResultRemarkType.MISSED_WIN, text)
                return

    def _describe_decisive_mistake(self) -> Iterator[Remark]:
        """Yield a remark on the last move that lowered the exact value of the final loser."""
        if not any(self.exact_values):
            return
        if plies := [ply for ply in self._list_mistakes() if ply % 2 != self.game.winner]:
            yield self._describe_mistake(plies[-1])
        else:
            assert self.game.winner is not None
            text = (
                f"{self._get_pronoun(self.game.winner).capitalize()} had a forced win "
                "from the start, and never let it go."
            )
            yield Remark(ResultRemarkType.FORCED_FROM_START, text)

    def _describe_mistake(self, ply: int) -> Remark:
        values = self.exact_values[ply]
        best_result, result = max(values.values()), values[self.game.moves[ply]]
        text = (
            f"On move {ply + 1}, {self._format_played_move(ply)} turned "
            f"{RESULT_NAMES[best_result]} into {RESULT_NAMES[result]} "
            f"for {'me' if self._is_agent_ply(ply) else 'you'}."
        )
        return Remark(ResultRemarkType.DECISIVE_MISTAKE, text)

    def _describe_ending(self) -> Iterator[Remark]:
        """Yield a remark on the loser's last move, or on the move that left it no defence."""
        ply = len(self.positions) - 1
        if ply % 2 != self.game.winner:
            if not create_tactics(self.positions[ply]).is_lost_in_one():
                text = f"On move {ply + 1}, {self._format_played_move(ply)} lost the game at once."
                yield Remark(ResultRemarkType.LOSING_MOVE, text)
            return
        if (ply := ply - 1) < 1:
            return
        position, loser = self.positions[ply], self._get_pronoun(ply)
        threats = position.get_winning_moves(1 - ply % 2) if self.environment.has_threats else []
        winning_move = self.game.moves[-1]
        if not create_tactics(position).is_lost_in_one():
            if winning_move in threats:
                text = (
                    f"On move {ply + 1} {loser} did not block {self.format_move(winning_move)}, "
                    f"and {self._get_pronoun(ply + 1)} won there."
                )
                yield Remark(ResultRemarkType.MISSED_BLOCK, text)
            else:
                winner = "you" if self._is_agent_ply(ply) else "me"
                text = (
                    f"On move {ply + 1}, {self._format_played_move(ply)} let {winner} win "
                    f"{format_winning_reply(self.positions[-1], winning_move)}."
                )
                yield Remark(ResultRemarkType.WIN_ALLOWED, text)
        elif len(threats) > 1:
            text = (
                f"On move {ply}, {self._format_played_move(ply - 1)} left two threats, "
                f"and {loser} could not stop both."
            )
            yield Remark(ResultRemarkType.FORK, text)
        elif len(position.get_legal_actions()) > 1 or self.environment.has_threats:
            text = (
                f"After {self._format_played_move(ply - 1)} on move {ply}, {loser} had no defence."
            )
            yield Remark(ResultRemarkType.NO_SAFE_MOVE, text)

    def _describe_draw(self) -> Iterator[Remark]:
        commentary = create_commentary(self.environment)
        yield from commentary.list_draw_remarks(self.game, self.result.player_index)
        if any(self.exact_values):
            if mistakes := self._list_mistakes():
                yield self._describe_mistake(mistakes[-1])
                return
            yield Remark(ResultRemarkType.FLAWLESS_DRAW, "Neither of us made a single mistake.")
            for ply, values in enumerate(self.exact_values):
                if (losing_count := [*values.values()].count(LOSS)) * 2 >= len(values):
                    text = (
                        f"On move {ply + 1}, {losing_count} of {self._get_possessive(ply)} "
                        f"{len(values)} moves would have lost, but not "
                        f"{self.format_move(self.game.moves[ply])}."
                    )
                    yield Remark(ResultRemarkType.NARROW_ESCAPE, text)
        if self.environment.has_threats:
            block_counts = [0, 0]
            for ply, position in enumerate(self.positions):
                is_block = self.game.moves[ply] in position.get_winning_moves(1 - ply % 2)
                block_counts[self._is_agent_ply(ply)] += is_block
            human_count, agent_count = block_counts
            human_text = format_quantity(human_count, "threat") if human_count else "no threats"
            text = (
                f"You blocked {human_text}, and I blocked {agent_count or 'none'}."
                if any(block_counts)
                else "Neither of us ever had to block a threat."
            )
            yield Remark(ResultRemarkType.THREAT_COUNT, text)

    def _list_mistakes(self) -> list[int]:
        """Return the plies whose move has less than the best exact value."""
        return [
            ply
            for ply, values in enumerate(self.exact_values)
            if values[self.game.moves[ply]] < max(values.values())
        ]

    def _is_agent_ply(self, ply: int) -> bool:
        return ply % 2 == self.result.player_index

    def _get_pronoun(self, ply: int) -> str:
        return "I" if self._is_agent_ply(ply) else "you"

    def _get_possessive(self, ply: int) -> str:
        return "my" if self._is_agent_ply(ply) else "your"

    def _format_played_move(self, ply: int) -> str:
        name = format_owned_move(self.environment, self.game.moves[ply])
        return f"{self._get_possessive(ply)} {name}"
