"""Board puzzles from the user's games: finding, storing, scheduling and rating them."""
