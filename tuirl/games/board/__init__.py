"""Controllers for two-player games: duels against a learning agent, reviews and watch mode."""
