"""Signal processing on arrays of samples. Nothing here opens a file or loads a model."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
