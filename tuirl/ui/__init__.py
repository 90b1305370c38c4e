"""Textual screens.

They render a game controller and forward input to it, and contain no game rules.
"""
