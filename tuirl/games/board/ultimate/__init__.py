"""Ultimate tic-tac-toe on the board screens: its renderer and its commentary."""
