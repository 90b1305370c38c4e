"""The rules of ultimate tic-tac-toe, as the rival explains them in the current position."""

from collections.abc import Iterator
from enum import Enum, auto

from tuirl.environments.board.two_player import GameState
from tuirl.environments.board.ultimate import Ultimate
from tuirl.environments.board.ultimate_tactics import POSITION_NAMES, UltimateTactics, format_board
from tuirl.games.board.controllers.remarks import Remark


class Rule(Enum):
    OPENING = auto()
    HUMAN_SENT = auto()
    AGENT_SENT = auto()
    HUMAN_FREE_CHOICE = auto()
    AGENT_FREE_CHOICE = auto()
    WINNING_A_BOARD = auto()
    WON_BOARD = auto()
    FULL_BOARD = auto()
    WINNING_THE_GAME = auto()
    DRAW = auto()


def list_relevant_rules(game: GameState[Ultimate]) -> Iterator[Remark]:
    """Yield the rules that matter to the human, who is to move in `game` unless it has finished."""
    tactics = UltimateTactics(game)
    if game.winner is None and tactics.is_dead_draw():
        text = "With no line of three boards the game is drawn, whoever has won more boards."
        yield Remark(Rule.DRAW, text)
    if not game.is_terminal:
        yield from _explain_live_boards(tactics)
        yield from _explain_small_boards(tactics)
        yield from _explain_agent_turn(game)
        yield from _explain_goal(tactics)


def _explain_live_boards(tactics: UltimateTactics) -> Iterator[Remark]:
    if not tactics.game.moves:
        text = (
            "Start in any cell: its position in its small board picks the board where I must reply."
        )
        yield Remark(Rule.OPENING, text)
        return
    target = tactics.game.moves[-1] % 9
    if tactics.is_sent_to_closed_board:
        text = f"I sent you to {format_board(target)}, which is closed, so play in any open board."
        yield Remark(Rule.HUMAN_FREE_CHOICE, text)
    else:
        text = f"I took a {POSITION_NAMES[target]} cell, so you must play in {format_board(target)}"
        yield Remark(Rule.HUMAN_SENT, f"{text}, which is lit.")


def _explain_small_boards(tactics: UltimateTactics) -> Iterator[Remark]:
    game = tactics.game
    for move in tactics.list_board_wins()[:1]:
        name, board_name = game.environment.format_move(move), format_board(move // 9)
        text = f"Three in a row wins a small board: {name} would win {board_name}."
        yield Remark(Rule.WINNING_A_BOARD, text)
    for board in tactics.closed_boards:
        if (winner := tactics.get_board_winner(board)) is None:
            text = "filled up with no line, so it is closed and counts for neither of us."
            yield Remark(Rule.FULL_BOARD, f"{format_board(board).capitalize()} {text}")
        else:
            subject = "You have" if winner == game.current_player else "I have"
            text = (
                f"three in a row in {format_board(board)}, so it is won and closed to both of us."
            )
            yield Remark(Rule.WON_BOARD, f"{subject} {text}")


def _explain_agent_turn(game: GameState[Ultimate]) -> Iterator[Remark]:
    if len(game.moves) < 2:
        return
    target = game.moves[-2] % 9
    if UltimateTactics(game.copy_at_ply(len(game.moves) - 1)).is_sent_to_closed_board:
        text = f"You sent me to {format_board(target)}, which was closed, so I could play anywhere."
        yield Remark(Rule.AGENT_FREE_CHOICE, text)
    else:
        text = f"Your {POSITION_NAMES[target]} cell sent me to {format_board(target)}"
        title = f"{game.environment.player_names[1 - game.current_player]} next"
        yield Remark(Rule.AGENT_SENT, f"{text}; “{title}” marks where your cursor would send me.")


def _explain_goal(tactics: UltimateTactics) -> Iterator[Remark]:
    human_index = tactics.game.current_player
    for player_index, pronoun in ((human_index, "you"), (1 - human_index, "I")):
        for board in tactics.list_decisive_boards(player_index)[:1]:
            text = f"Three boards in a row win the game: {pronoun} need only {format_board(board)}."
            yield Remark(Rule.WINNING_THE_GAME, text)
