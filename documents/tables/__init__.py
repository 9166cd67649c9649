"""The tables in the documents: their layout, their types, and read-only SQL over them."""
