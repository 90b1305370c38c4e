"""Controllers of the Gymnasium game modes. They do not import Textual."""
