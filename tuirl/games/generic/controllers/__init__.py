"""Controllers of the generic MDP game modes. They do not import Textual."""
