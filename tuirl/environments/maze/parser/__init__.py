"""The parser of maze files."""
