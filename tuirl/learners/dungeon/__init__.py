"""Dungeon learners: one models a single dungeon, and one generalizes across dungeons from door
signs.
"""
