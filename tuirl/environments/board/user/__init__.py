"""Two-player games that users write, as a subclass of `tuirl.Game`."""
