"""Watch mode for Gymnasium environments without a transition table."""
