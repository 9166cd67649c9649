"""Calling PDFium for each word or point, where the call costs more than the work."""

import ctypes
from typing import Any


def unchecked(function: Any) -> Any:
    """A PDFium function without ctypes' conversion of arguments, which takes half of the time.

    It takes only handles, ints and `ctypes.byref` values.
    """
    bare: Any = ctypes.cast(function, ctypes.PYFUNCTYPE(function.restype))
    bare.argtypes = None
    return bare
