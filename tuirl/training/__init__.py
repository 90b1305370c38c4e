"""Training runs: background threads, signal handling, checkpoints and reports."""
