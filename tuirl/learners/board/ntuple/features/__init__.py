"""The features of the n-tuple network."""
