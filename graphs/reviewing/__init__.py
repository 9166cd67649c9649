"""The parts of `graphs/review.py`, and the tool and the tables that are made from it."""
