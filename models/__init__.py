"""Talking to a model: providers, reply repair, drivers and the embedded runtime."""
