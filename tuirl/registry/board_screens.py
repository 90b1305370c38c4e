"""Registry entries for the screens of two-player games."""

PUZZLE_SCREEN_REFERENCE = "games.board.views.puzzles:PuzzleScreen"
OPPONENTS = {
    "small game": "games.board.controllers.opponents.tabular:EnumerableOpponent",
    "large board": "games.board.controllers.opponents.search:LargeBoardOpponent",
    "large game": "games.board.controllers.opponents.search:LargeBoardOpponent",
}
TRICKS = {
    "tictactoe": "games.board.tricks.tictactoe:TRICK_SET",
    "nim": "games.board.tricks.nim:TRICK_SET",
}
SUCCESSORS = {"tictactoe": "ultimate"}
"""By environment name, the game to offer once its rival can no longer be beaten."""
BOARDS = {
    "tictactoe": "3x3, three in a row",
    "four-in-a-row": "7x6, and pieces drop",
    "ultimate": "nine boards; your cell picks the next one",
    "gomoku": "9x9, five or more in a row",
    "gomoku:15x15": "the full-size board",
    "tictactoe:5x5:4": "a short game",
    "nim": "heaps of 3, 4 and 5; take the last stone",
}
