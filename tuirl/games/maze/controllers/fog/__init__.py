"""Controllers for mazes under fog: the race, the exam and watch mode."""
