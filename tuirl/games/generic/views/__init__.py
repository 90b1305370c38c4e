"""Views of the generic MDP game modes."""
