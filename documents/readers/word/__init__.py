"""Word documents: their text, automatic numbers and equations."""
