"""Files to passages, and passages to search results."""
