"""Checks and tournaments for students' learners."""
