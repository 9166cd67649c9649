"""How slow work says how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the stage ("Reading", "OCR" or "Embedding"), the number done and the total."""
