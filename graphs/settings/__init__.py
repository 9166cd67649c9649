"""The settings of the command line and Studio: declared once, then read, then built from."""

from toolrail.graphs.settings.settings import Settings

__all__ = ["Settings"]
