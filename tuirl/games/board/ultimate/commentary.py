"""The rival's remarks on ultimate tic-tac-toe: boards won, free choices and where a move sends."""

from collections.abc import Iterator
from enum import Enum, auto

from tuirl.environments.board.two_player import GameState
from tuirl.environments.board.ultimate import Ultimate
from tuirl.environments.board.ultimate_tactics import UltimateTactics, format_board
from tuirl.formatting import format_quantity
from tuirl.games.board.controllers.commentary import Commentary
from tuirl.games.board.controllers.remarks import Remark
from tuirl.games.board.ultimate.tutorial import list_relevant_rules


class UltimateRemarkType(Enum):
    LOSING_REPLIES = auto()
    BOARD_WON = auto()
    BOARD_OFFERED = auto()
    FREE_CHOICE_GIVEN = auto()
    FREE_CHOICE_USED = auto()
    BOARD_DECLINED = auto()
    HUMAN_BOARD_WON = auto()
    HUMAN_BOARD_DECLINED = auto()
    BLOCK = auto()
    THREAT = auto()
    COSTLY_REPLIES = auto()
    DECISIVE_BOARD = auto()
    BOARD_COUNT = auto()


class UltimateCommentary(Commentary[Ultimate]):
    help_markdown = """
# Ultimate tic-tac-toe

Three in a row wins a small board, and three small boards in a row win the game. **The cell that you
take picks the board where your rival must reply:** a top left cell sends it to the top left board.

A won or full board is closed. A player who is sent to one may play in any open board. If no line of
three boards is made, the game is drawn.

A heavy frame `┏━┓` marks where you may play, and a double frame `╔═╗` where the cursor's move would
send your rival. `1` to `9` take a cell; in a free choice the first digit selects the board.
"""

    def list_move_remarks(self, game: GameState[Ultimate]) -> Iterator[Remark]:
        describer = _MoveDescriber(game)
        yield from describer.describe_losing_replies()
        yield from describer.describe_board_win()
        yield from describer.describe_destination()
        yield from describer.describe_human_move()
        yield from describer.describe_small_board()
        yield from describer.describe_outlook()

    def list_draw_remarks(self, game: GameState[Ultimate], agent_index: int) -> Iterator[Remark]:
        tactics = UltimateTactics(game)
        human_boards = format_quantity(len(tactics.list_won_boards(1 - agent_index)), "board")
        agent_count = len(tactics.list_won_boards(agent_index))
        text = f"You won {human_boards} and I won {agent_count}, but neither of us made a line."
        yield Remark(UltimateRemarkType.BOARD_COUNT, text)

    def get_move_merits(self, game: GameState[Ultimate]) -> dict[int, str]:
        """Return the moves that offer the rival no board: wins, blocks, threats, then the rest.

        Among the last two groups, a move that gives a free choice is omitted.
        """
        tactics, player_index = UltimateTactics(game), game.current_player
        merits = {move: f"wins {format_board(move // 9)}" for move in tactics.list_board_wins()}
        for board in tactics.live_boards:
            for move in tactics.list_completing_moves(1 - player_index, board):
                merits.setdefault(move, f"blocks a line in {format_board(board)}")
        successors = {move: tactics.look_ahead(move) for move in game.get_legal_actions()}
        forcing_moves = [move for move, after in successors.items() if not after.has_free_choice]
        for move in forcing_moves:
            board = move // 9
            was_threatening = tactics.list_completing_moves(player_index, board)
            if successors[move].list_completing_moves(player_index, board) and not was_threatening:
                merits.setdefault(move, f"makes two in a line in {format_board(board)}")
        for move in forcing_moves:
            merits.setdefault(move, "leaves your rival no board to win")
        return {
            move: merit for move, merit in merits.items() if not successors[move].list_board_wins()
        }

    def list_relevant_rules(self, game: GameState[Ultimate]) -> Iterator[Remark]:
        return list_relevant_rules(game)


class _MoveDescriber:
    def __init__(self, game: GameState[Ultimate]) -> None:
        self.game, self.move = game, game.moves[-1]
        self.board, self.format_move = self.move // 9, game.environment.format_move
        self.human_index, self.agent_index = game.current_player, 1 - game.current_player
        self.before = UltimateTactics(game.copy_at_ply(len(game.moves) - 1))
        self.after = UltimateTactics(game)
        self.replies = [*map(self.after.look_ahead, game.get_legal_actions())]
        """The position after each legal move of the human."""

    def describe_losing_replies(self) -> Iterator[Remark]:
        if count := sum(bool(reply.game.get_winning_moves()) for reply in self.replies):
            text = f"Careful: {self._format_reply_count(count)} would let me win the game at once."
            yield Remark(UltimateRemarkType.LOSING_REPLIES, text)

    def describe_board_win(self) -> Iterator[Remark]:
        board_name, board_wins = format_board(self.board), self.before.list_board_wins()
        if self.move in board_wins:
            text = f"I win {board_name}"
            if self.before.has_free_choice:
                text = f"You gave me a free choice, and I win {board_name}"
            elif boards := self.after.list_decisive_boards(self.agent_index):
                text += f", and need only {format_board(boards[0])} for the game"
            elif len(self.after.closed_boards) > 1:
                text += f", and have {self._format_board_counts(self.agent_index, 'your')}"
            yield Remark(UltimateRemarkType.BOARD_WON, f"{text}.")
        elif board_wins:
            text = f"I could have won {format_board(board_wins[0] // 9)}"
            text += f" with {self.format_move(board_wins[0])}, and passed it up."
            yield Remark(UltimateRemarkType.BOARD_DECLINED, text)

    def describe_destination(self) -> Iterator[Remark]:
        board_wins = self.after.list_board_wins()
        if self.after.has_free_choice:
            text = (
                f"{format_board(self.move % 9).capitalize()} is closed, so you have a free choice"
            )
            suffix = ", and there is a board that you can win." if board_wins else "."
            yield Remark(UltimateRemarkType.FREE_CHOICE_GIVEN, text + suffix)
        elif board_wins:
            text = f"That sends you to {format_board(board_wins[0] // 9)}, which you can win."
            yield Remark(UltimateRemarkType.BOARD_OFFERED, text)

    def describe_human_move(self) -> Iterator[Remark]:
        if (ply := len(self.game.moves) - 2) < 0:
            return
        move = self.game.moves[ply]
        board_wins = UltimateTactics(self.game.copy_at_ply(ply)).list_board_wins()
        if move in board_wins:
            text = f"You won {format_board(move // 9)}"
            if len(self.after.closed_boards) > 1:
                text += f", and have {self._format_board_counts(self.human_index, 'my')}"
            yield Remark(UltimateRemarkType.HUMAN_BOARD_WON, f"{text}.")
        elif board_wins:
            text = f"You could have won {format_board(board_wins[0] // 9)}"
            text += f" with {self.format_move(board_wins[0])}."
            yield Remark(UltimateRemarkType.HUMAN_BOARD_DECLINED, text)
        if self.before.has_free_choice:
            text = f"You gave me a free choice, and I chose {format_board(self.board)}."
            yield Remark(UltimateRemarkType.FREE_CHOICE_USED, text)

    def describe_small_board(self) -> Iterator[Remark]:
        board, board_name = self.board, format_board(self.board)
        if self.move in self.before.list_completing_moves(self.human_index, board):
            text = f"I take {self.format_move(self.move)}, where you would have won {board_name}."
            yield Remark(UltimateRemarkType.BLOCK, text)
        was_threatening = self.before.list_completing_moves(self.agent_index, board)
        if self.after.list_completing_moves(self.agent_index, board) and not was_threatening:
            text = f"I have two in a line in {board_name}, so beware of sending me there."
            yield Remark(UltimateRemarkType.THREAT, text)

    def describe_outlook(self) -> Iterator[Remark]:
        count = sum(bool(reply.list_board_wins()) for reply in self.replies)
        if 2 * count >= len(self.replies):
            text = f"{self._format_reply_count(count).capitalize()} would let me win a board."
            yield Remark(UltimateRemarkType.COSTLY_REPLIES, text)
        for player_index, pronoun in ((self.agent_index, "I"), (self.human_index, "you")):
            for board in self.after.list_decisive_boards(player_index):
                text = f"If {pronoun} win {format_board(board)}, {pronoun} win the game."
                yield Remark(UltimateRemarkType.DECISIVE_BOARD, text)

    def _format_reply_count(self, count: int) -> str:
        if count == len(self.replies):
            return "any of your moves" if count > 1 else "your only move"
        return f"{count} of your {len(self.replies)} moves"

    def _format_board_counts(self, player_index: int, opponent_possessive: str) -> str:
        """Return a phrase such as `2 boards to your 1`."""
        own_count, opponent_count = (
            len(self.after.list_won_boards(index)) for index in (player_index, 1 - player_index)
        )
        return f"{format_quantity(own_count, 'board')} to {opponent_possessive} {opponent_count}"
