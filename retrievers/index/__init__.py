"""What the index file holds, and how its passages are scored."""
