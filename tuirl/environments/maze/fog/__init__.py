"""Generated mazes under fog, which share their ground types and nothing else."""
