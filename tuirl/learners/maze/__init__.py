"""A model-based learner that carries what it knows of ground types from maze to maze."""
