"""Environment definitions and dynamics, independent of any learning algorithm."""
