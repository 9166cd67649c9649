"""What is in a file: its text and its tables."""
