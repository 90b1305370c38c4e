"""The opponent's one remark on each of its moves.

A remark states a fact from the rules, or an opinion from the agent's values. An opinion is omitted
if the rules, or the exact values of an enumerable game, contradict it.

Subjects are ranked by urgency: a win, a position that the human has won from, a threat, a
comparison of moves, and then the outlook. Remarks are derived after the move, and never affect it.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto

from tuirl.environments.board.tactics import create_tactics
from tuirl.environments.board.two_player import DRAW, LOSS, WIN
from tuirl.formatting import format_quantity
from tuirl.games.board.controllers.analysis import (
    MIN_VALUE_SPREAD,
    MoveAnalysis,
    find_preferred_move,
    get_exact_move_values,
)
from tuirl.games.board.controllers.commentary import create_commentary
from tuirl.games.board.controllers.player_stats import WinRecord
from tuirl.games.board.controllers.remarks import (
    Remark,
    format_owned_move,
    format_winning_reply,
    select_remark,
)

MIN_REPORTED_VALUE_GAP = 0.2
"""The smallest value difference that is called a mistake, a surprise or a clear preference."""
MAX_LOST_VALUE, MIN_PLAYABLE_VALUE = 0.15, 0.4
MIN_LEADING_VALUE = 0.75
MAX_FEW_REPLY_COUNT = 2
MIN_OUTLOOK_PLIES = 6
"""The opening plies of a large board in which the values are too unreliable for an outlook."""


class SelectionMethod(Enum):
    """How the agent selected a move."""

    GREEDY = auto()
    SEARCH = auto()
    HANDICAP = auto()
    UNKNOWN = auto()
    """The move was restored from a game log."""


class MoveRemarkType(Enum):
    REPEATED_LOSS = auto()
    FORKED = auto()
    UNAVOIDABLE_LOSS = auto()
    WIN_STILL_OPEN = auto()
    WIN_ALLOWED = auto()
    MISSED_WIN = auto()
    FORK = auto()
    FORCED_WIN = auto()
    CHANGED_MOVE = auto()
    REPEATED_MOVE = auto()
    COUNTER_THREAT = auto()
    THREAT = auto()
    FORCING_STREAK = auto()
    HUMAN_MISSED_WIN = auto()
    LUCKY_BLOCK = auto()
    BLOCK = auto()
    BLOCK_STREAK = auto()
    DEAD_DRAW = auto()
    REMAINING_MOVES = auto()
    FORK_ALLOWED = auto()
    FORK_PREVENTED = auto()
    FORK_PREPARED = auto()
    HUMAN_POISONED_MOVE = auto()
    AGENT_POISONED_MOVE = auto()
    HUMAN_MISTAKE = auto()
    SURPRISE = auto()
    EXPECTED_REPLY = auto()
    FORCED_PASS = auto()
    CAPTURE = auto()
    FEW_REPLIES = auto()
    LINE_BLOCKED = auto()
    LINE_EXTENDED = auto()
    HUMAN_LINE = auto()
    BEST_REPLY_COUNT = auto()
    OUTLOOK = auto()
    PREDICTION = auto()
    HELD_BACK = auto()
    SEARCH_CHANGED_MOVE = auto()
    SEARCH_RESULT = auto()
    GUESS = auto()
    ONLY_MOVE = auto()
    CLEAR_CHOICE = auto()
    NARROW_CHOICE = auto()
    CLOSE_CHOICE = auto()
    RESUMED = auto()
    OPEN_LINE_COUNT = auto()


FALLBACK_TYPES = {
    MoveRemarkType.SEARCH_RESULT,
    MoveRemarkType.NARROW_CHOICE,
    MoveRemarkType.CLOSE_CHOICE,
    MoveRemarkType.RESUMED,
    MoveRemarkType.OPEN_LINE_COUNT,
}
"""The least informative types, which are used only to avoid a repetition."""


def describe_move(
    analysis: MoveAnalysis,
    previous_analysis: MoveAnalysis | None,
    wins: Sequence[WinRecord],
    method: SelectionMethod,
    history: Sequence[Remark],
) -> Remark:
    """Return the remark on the move in `analysis`, avoiding the recent remarks in `history`.

    `previous_analysis` is of the agent's previous turn, and `wins` are the human's earlier wins.
    """
    candidates = MoveDescriber(analysis, previous_analysis, wins, method).list_candidates()
    if not candidates:  # `method` does not explain the move, as when the level has just changed.
        return describe_move(analysis, previous_analysis, wins, SelectionMethod.UNKNOWN, history)
    return select_remark(candidates, history, FALLBACK_TYPES)


class MoveDescriber:
    def __init__(
        self,
        analysis: MoveAnalysis,
        previous_analysis: MoveAnalysis | None,
        wins: Sequence[WinRecord],
        method: SelectionMethod,
    ) -> None:
        self.analysis, self.method = analysis, method
        self.before, self.after = analysis.previous_position, analysis.game
        is_consecutive = (
            previous_analysis and previous_analysis.game.moves == self.before.moves[:-1]
        )
        self.previous_analysis = previous_analysis if is_consecutive else None
        self.agent_index, self.human_index = self.before.current_player, self.after.current_player
        self.environment = self.before.environment
        self.format_move = self.environment.format_move
        self.move_name = self.format_move(analysis.move)
        has_threats = self.environment.has_threats
        self.human_threats = self.before.get_winning_moves(self.human_index) if has_threats else []
        self.agent_threats = self.after.get_winning_moves(self.agent_index) if has_threats else []
        self.position_key = self.before.get_canonical_key()
        self.earlier_win = next(
            (
                win
                for win in reversed(wins)
                if self.position_key in win.agent_transitions
                and win.game.winner == self.human_index
            ),
            None,
        )
        """The human's latest win that passed through this position."""

    def list_candidates(self) -> list[Remark]:
        """Return the true remarks on the most urgent feature of the position, best first."""
        if winning_moves := self.after.get_winning_moves():
            return [*self._describe_human_win(winning_moves)]
        if missed_wins := self.before.get_winning_moves():
            text = f"I could have won with {self.format_move(missed_wins[0])}, and missed it."
            return [Remark(MoveRemarkType.MISSED_WIN, text)]
        if create_tactics(self.after).is_lost_in_one():
            return [self._describe_forced_win()]
        if passes := [*self._describe_passes()]:
            return passes
        candidates = [*self._describe_known_position()]
        if create_tactics(self.after).is_dead_draw():
            return [*self._describe_dead_draw()]
        if self.agent_threats:
            return [*candidates, *self._describe_threat()]
        if self.human_threats:
            return [*candidates, *self._describe_block()]
        if create_tactics(self.after).list_fork_moves(self.human_index):
            text = f"After {self.move_name}, you have a move that makes two threats at once."
            remark = Remark(MoveRemarkType.FORK_ALLOWED, text)
            return [*candidates, remark, *self._describe_human_line()]
        return [
            *candidates,
            *create_commentary(self.environment).list_move_remarks(self.after),
            *self._describe_plans(),
            *self._describe_human_move(),
            *self._describe_choice(),
            *self._describe_lines(),
            *self._describe_capture(),
            *self._describe_outlook(),
            *self._describe_human_line(),
            *self._describe_open_lines(),
            *self._describe_few_replies(),
        ]

    def _describe_human_win(self, winning_moves: list[int]) -> Iterator[Remark]:
        winning_move = self.format_move(winning_moves[0])
        if self.earlier_win:
            text = f"{self._format_earlier_win()}, and can again with {winning_move}."
            yield Remark(MoveRemarkType.REPEATED_LOSS, text)
        if winning_moves[0] in self._list_missed_human_wins():
            text = f"You passed up a win with {winning_move}, and it is still there."
            yield Remark(MoveRemarkType.WIN_STILL_OPEN, text)
        if not create_tactics(self.before).is_lost_in_one():
            if winning_moves[0] in self.human_threats:
                text = f"I did not block {winning_move}, and it wins for you."
            else:
                target = format_winning_reply(self.after, winning_moves[0])
                text = f"By taking {self.move_name}, I let you win {target}."
            yield Remark(MoveRemarkType.WIN_ALLOWED, text)
        elif len(self.human_threats) > 1:
            first, second = map(self.format_move, self.human_threats[:2])
            text = f"You threatened {first} and {second}, and I could not stop both."
            yield Remark(MoveRemarkType.FORKED, text)
        else:
            text = f"Every move that I had loses, and now {winning_move} wins for you."
            yield Remark(MoveRemarkType.UNAVOIDABLE_LOSS, text)

    def _describe_forced_win(self) -> Remark:
        if len(self.agent_threats) > 1:
            first, second = map(self.format_move, self.agent_threats[:2])
            text = f"I threaten {first} and {second}, and you cannot stop both."
            return Remark(MoveRemarkType.FORK, text)
        text = "Whatever you take now, I can win on my next move."
        if any(
            self.after.copy_with_moves(move).is_terminal for move in self.after.get_legal_actions()
        ):
            text = "Every move that you have now loses."
        return Remark(MoveRemarkType.FORCED_WIN, text)

    def _describe_passes(self) -> Iterator[Remark]:
        if create_tactics(self.before).is_forced_pass():
            yield Remark(MoveRemarkType.FORCED_PASS, "You left me no move, so I pass.")
        elif create_tactics(self.after).is_forced_pass():
            text = f"After {self.move_name} you have no move, so you must pass."
            yield Remark(MoveRemarkType.FORCED_PASS, text)

    def _describe_capture(self) -> Iterator[Remark]:
        after = create_tactics(self.after)
        human_count, agent_count = map(after.count_pieces, (self.human_index, self.agent_index))
        if (count := create_tactics(self.before).count_pieces(self.human_index) - human_count) > 0:
            text = (
                f"My {format_owned_move(self.environment, self.analysis.move)} costs you "
                f"{format_quantity(count, 'piece')}: you have {human_count}, and I have "
                f"{agent_count}."
            )
            yield Remark(MoveRemarkType.CAPTURE, text)

    def _describe_few_replies(self) -> Iterator[Remark]:
        count = len(self.analysis.reply_values)
        if count <= MAX_FEW_REPLY_COUNT and not self.environment.has_threats:
            text = f"After {self.move_name}, you have only {format_quantity(count, 'move')}."
            yield Remark(MoveRemarkType.FEW_REPLIES, text)

    def _describe_dead_draw(self) -> Iterator[Remark]:
        remaining_count = create_tactics(self.after).count_remaining_moves()
        if remaining_count == 1:
            last_move = self.format_move(self.after.get_legal_actions()[0])
            text = f"Only {last_move} remains, and it leads to a draw."
            yield Remark(MoveRemarkType.REMAINING_MOVES, text)
            return
        text = "Neither of us can complete a line now, so press = to take the draw."
        yield Remark(MoveRemarkType.DEAD_DRAW, text)
        if self.previous_analysis and create_tactics(self.previous_analysis.game).is_dead_draw():
            text = f"We have up to {remaining_count} moves left, and none can change the draw."
            yield Remark(MoveRemarkType.REMAINING_MOVES, text)

    def _describe_known_position(self) -> Iterator[Remark]:
        if not self.earlier_win:
            return
        prefix = self._format_earlier_win()
        if self.after.get_canonical_key() == self.earlier_win.agent_transitions[self.position_key]:
            yield Remark(MoveRemarkType.REPEATED_MOVE, f"{prefix}, and my reply is the same.")
        else:
            text = f"{prefix}, and this time I take {self.move_name}."
            yield Remark(MoveRemarkType.CHANGED_MOVE, text)

    def _describe_threat(self) -> Iterator[Remark]:
        threat = self.format_move(self.agent_threats[0])
        if self.human_threats:
            target = format_winning_reply(self.after, self.agent_threats[0])
            text = f"I block {self.move_name}, and now threaten to win {target}."
            yield Remark(MoveRemarkType.COUNTER_THREAT, text)
        yield Remark(MoveRemarkType.THREAT, f"I threaten to win with {threat}.")
        if (streak_length := self._count_consecutive_threats(len(self.after.moves))) > 1:
            text = f"That is {streak_length} threats in a row from me, this one at {threat}."
            yield Remark(MoveRemarkType.FORCING_STREAK, text)

    def _describe_block(self) -> Iterator[Remark]:
        if self.analysis.move in self._list_missed_human_wins():
            text = f"You could have won with {self.move_name}, and now I have blocked it."
            yield Remark(MoveRemarkType.HUMAN_MISSED_WIN, text)
        elif self.method is SelectionMethod.GREEDY and len(self.analysis.best_moves) > 1:
            text = f"I blocked {self.move_name} by luck: other moves looked just as good."
            yield Remark(MoveRemarkType.LUCKY_BLOCK, text)
        else:
            text = f"I block {self.move_name}, where you were about to win."
            yield Remark(MoveRemarkType.BLOCK, text)
        if (streak_length := self._count_consecutive_threats(len(self.before.moves))) > 1:
            text = f"You have made {streak_length} threats in a row, and I block {self.move_name}."
            yield Remark(MoveRemarkType.BLOCK_STREAK, text)

    def _describe_plans(self) -> Iterator[Remark]:
        if create_tactics(self.before).list_fork_moves(self.human_index):
            text = f"By taking {self.move_name}, I stop you from making two threats at once."
            yield Remark(MoveRemarkType.FORK_PREVENTED, text)
        if create_tactics(self.after).list_fork_moves(self.agent_index):
            text = f"After {self.move_name}, I am one move from making two threats at once."
            yield Remark(MoveRemarkType.FORK_PREPARED, text)
        for player_index, remark_type, template in (
            (
                self.human_index,
                MoveRemarkType.HUMAN_POISONED_MOVE,
                "If you take {}, I can win on top of your piece.",
            ),
            (
                self.agent_index,
                MoveRemarkType.AGENT_POISONED_MOVE,
                "I must stay out of {}, or you win on top of my piece.",
            ),
        ):
            for move in create_tactics(self.after).list_poisoned_moves(player_index):
                yield Remark(remark_type, template.format(self.format_move(move)))

    def _describe_human_move(self) -> Iterator[Remark]:
        if not (previous := self.previous_analysis):
            return
        move, values = self.before.moves[-1], previous.reply_values
        name, preferred_move = (
            format_owned_move(self.environment, move),
            find_preferred_move(values),
        )
        exact_values = get_exact_move_values(previous.game)
        is_optimal = bool(exact_values) and exact_values[move] == max(exact_values.values())
        score_change = max(self.analysis.move_values.values()) - previous.expected_score
        if min(score_change, max(values.values()) - values[move]) >= MIN_REPORTED_VALUE_GAP:
            if preferred_move is not None and (
                not exact_values or exact_values[preferred_move] > exact_values[move]
            ):
                text = f"I think {self.format_move(preferred_move)} was stronger than your {name}."
                yield Remark(MoveRemarkType.HUMAN_MISTAKE, text)
            elif not is_optimal:
                yield Remark(MoveRemarkType.HUMAN_MISTAKE, f"I think your {name} was a mistake.")
        elif move == preferred_move:
            if len(values) > 1 and not self._was_reply_forced():
                text = f"I expected your {name}: I would have taken it too."
                yield Remark(MoveRemarkType.EXPECTED_REPLY, text)
        elif score_change <= -MIN_REPORTED_VALUE_GAP and (is_optimal or not exact_values):
            yield Remark(MoveRemarkType.SURPRISE, f"Your {name} is stronger than I had thought.")

    def _describe_choice(self) -> Iterator[Remark]:
        """Yield at most one remark on how the move ranked among the agent's options."""
        values, move, name = self.analysis.move_values, self.analysis.move, self.move_name
        other_values = {other: value for other, value in values.items() if other != move}
        better_count = sum(value >= values[move] + MIN_VALUE_SPREAD for value in values.values())
        similar_count = sum(
            abs(value - values[move]) < MIN_VALUE_SPREAD for value in values.values()
        )
        preferred_move, best_other = (
            find_preferred_move(values),
            max(other_values.values(), default=0),
        )
        exact_values = get_exact_move_values(self.before)
        if self.method is SelectionMethod.UNKNOWN:
            yield Remark(MoveRemarkType.RESUMED, f"We go on from my last move, {name}.")
        elif not other_values:
            yield Remark(MoveRemarkType.ONLY_MOVE, f"I had no move left but {name}.")
        elif better_count and self.method is SelectionMethod.HANDICAP:
            better_moves = format_quantity(better_count, "move")
            text = f"To hold back I took {name}, and passed over {better_moves} that I liked more."
            yield Remark(MoveRemarkType.HELD_BACK, text)
        elif self.method is SelectionMethod.SEARCH and preferred_move not in (None, move):
            text = f"I liked {self.format_move(preferred_move)} at first, but looking ahead I chose"
            yield Remark(MoveRemarkType.SEARCH_CHANGED_MOVE, f"{text} {name}.")
        elif self.method is SelectionMethod.SEARCH:
            text = f"I looked ahead, and found nothing better than {name}."
            yield Remark(MoveRemarkType.SEARCH_RESULT, text)
        elif similar_count == len(values) == len(self.analysis.best_moves):
            text = f"All {len(values)} of my moves looked the same, so {name} is a guess."
            yield Remark(MoveRemarkType.GUESS, text)
        elif better_count:  # The learner selects by a preference other than its values.
            return
        elif similar_count > 2:
            text = f"I saw little to choose between {name} and {similar_count - 1} other moves."
            yield Remark(MoveRemarkType.CLOSE_CHOICE, text)
        elif similar_count == 2:
            runner_up = self.format_move(max(other_values, key=other_values.__getitem__))
            yield Remark(
                MoveRemarkType.CLOSE_CHOICE, f"It was close between {name} and {runner_up}."
            )
        elif (
            best_other <= MAX_LOST_VALUE
            and values[move] >= MIN_PLAYABLE_VALUE
            and all((value > LOSS) == (other == move) for other, value in exact_values.items())
        ):
            yield Remark(
                MoveRemarkType.ONLY_MOVE, f"Every move but {name} looked like a loss to me."
            )
        elif values[move] - best_other >= MIN_REPORTED_VALUE_GAP:
            text = f"I liked {name} far more than any other move."
            yield Remark(MoveRemarkType.CLEAR_CHOICE, text)
        else:
            runner_up = find_preferred_move(other_values)
            alternative = "any other move" if runner_up is None else self.format_move(runner_up)
            text = f"I liked {name} a little more than {alternative}."
            yield Remark(MoveRemarkType.NARROW_CHOICE, text)

    def _describe_lines(self) -> Iterator[Remark]:
        move = self.analysis.move
        blocked = create_tactics(self.before).find_fullest_line(self.human_index, move)
        if blocked and blocked.piece_count > 1:
            text = f"I get in the way of your {blocked.piece_count} pieces"
            yield Remark(MoveRemarkType.LINE_BLOCKED, f"{text} on {blocked.name}.")
        extended = create_tactics(self.before).find_fullest_line(self.agent_index, move)
        if extended and extended.piece_count:
            text = f"I now have {extended.piece_count + 1} of the {extended.length} that I need"
            yield Remark(MoveRemarkType.LINE_EXTENDED, f"{text} on {extended.name}.")

    def _describe_human_line(self) -> Iterator[Remark]:
        human_line = create_tactics(self.after).find_fullest_line(self.human_index)
        if human_line and 2 * human_line.piece_count >= human_line.length:
            text = f"You have {human_line.piece_count} of the {human_line.length} that you need"
            yield Remark(MoveRemarkType.HUMAN_LINE, f"{text} on {human_line.name}.")

    def _describe_open_lines(self) -> Iterator[Remark]:
        human_count, agent_count = (
            create_tactics(self.after).count_open_lines(index)
            for index in (self.human_index, self.agent_index)
        )
        line_count = create_tactics(self.after.copy_at_ply(0)).count_open_lines(self.human_index)
        if 0 < human_count + agent_count < 2 * line_count:
            lines = format_quantity(human_count, "winning line")
            text = f"That leaves {lines} open to you, and {agent_count} to me."
            yield Remark(MoveRemarkType.OPEN_LINE_COUNT, text)

    def _describe_outlook(self) -> Iterator[Remark]:
        score, exact_values = self.analysis.expected_score, get_exact_move_values(self.after)
        best_result = max(exact_values.values(), default=None)
        previous_score = self.previous_analysis.expected_score if self.previous_analysis else DRAW
        is_reliable = bool(exact_values) or len(self.after.moves) > MIN_OUTLOOK_PLIES
        if (
            is_reliable
            and score >= MIN_LEADING_VALUE > previous_score
            and best_result in (None, LOSS)
        ):
            yield Remark(MoveRemarkType.OUTLOOK, f"After {self.move_name}, I think I am winning.")
        elif (
            is_reliable
            and score <= 1 - MIN_LEADING_VALUE < previous_score
            and best_result in (None, WIN)
        ):
            yield Remark(
                MoveRemarkType.OUTLOOK, f"After {self.move_name}, I think you are winning."
            )
        best_count, move_count = (
            sum(value == best_result for value in exact_values.values()),
            len(exact_values),
        )
        if best_result == LOSS:
            subject = (
                f"All {move_count} of your moves lose" if move_count > 1 else "Your only move loses"
            )
            text = f"{subject} now, unless I go wrong."
            yield Remark(MoveRemarkType.BEST_REPLY_COUNT, text)
        elif move_count > 1:
            outcome = "hold the draw against perfect play" if best_result == DRAW else "force a win"
            count_text = "Any" if best_count == move_count else f"Exactly {best_count}"
            text = f"{count_text} of your {move_count} moves can {outcome}."
            yield Remark(MoveRemarkType.BEST_REPLY_COUNT, text)
        reply = find_preferred_move(self.analysis.reply_values)
        has_choice = len(self.analysis.reply_values) > 1
        if has_choice and reply is not None and exact_values.get(reply) == best_result != LOSS:
            text = f"I expect you to answer with {self.format_move(reply)}."
            yield Remark(MoveRemarkType.PREDICTION, text)

    def _format_earlier_win(self) -> str:
        assert self.earlier_win
        game_number, trick = self.earlier_win.game_number, self.earlier_win.trick
        game_text = f"in game {game_number}" if game_number else "before"
        return f"You beat me from here {game_text}" + (f' ("{trick.name}")' if trick else "")

    def _was_reply_forced(self) -> bool:
        """Return whether the human's last move answered an immediate threat."""
        position = self.before.copy_at_ply(len(self.before.moves) - 1)
        return self.environment.has_threats and bool(position.get_winning_moves(self.agent_index))

    def _list_missed_human_wins(self) -> list[int]:
        """Return the winning moves that the human had, and did not play, on the last turn."""
        ply_count = len(self.before.moves)
        if not (ply_count and self.environment.has_threats):
            return []
        return self.before.copy_at_ply(ply_count - 1).get_winning_moves()

    def _count_consecutive_threats(self, ply_count: int) -> int:
        """Count one player's consecutive moves that left a threat, back from move `ply_count`."""
        positions = self.after.get_state_history()[ply_count:0:-2]
        has_threat = (position.get_winning_moves(1 - ply_count % 2) for position in positions)
        return next((index for index, moves in enumerate(has_threat) if not moves), len(positions))
