"""What is in a file: its text, its tables, and the numbers and dates in them."""
