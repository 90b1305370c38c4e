"""Learning algorithms. Learners obtain all their values from experience, never from a solver."""
