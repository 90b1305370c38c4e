"""Puzzles in which the player changes a learner's behaviour with obstacles, demonstrations or
rewards.
"""
