"""Views of the Gymnasium game modes."""
