"""One ranking from the words' scores and the meaning's."""

import numpy as np
from numpy.typing import NDArray


def fuse(
    words: NDArray[np.float64], ideal: float, rows: NDArray[np.intp], cosines: NDArray[np.float32]
) -> NDArray[np.float64]:
    fused = words / (ideal or 1)
    fused[rows] += cosines.clip(min=0)
    return fused
