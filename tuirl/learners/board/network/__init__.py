"""A value network over sparse features, for any two-player game."""
