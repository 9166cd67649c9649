"""A model on this machine: its download, its conversion and the llama.cpp process."""
