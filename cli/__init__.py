"""The toolrail command: arguments in, rendering out."""
