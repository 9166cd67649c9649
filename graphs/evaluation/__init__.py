"""Grading an agent's answers on a user's own questions."""
