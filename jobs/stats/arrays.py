"""Names for the kinds of array that the estimators pass round."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

# From multiplicities, a row a resample and a column a cluster, to one value a resample (NaN: undefined).
Evaluator = Callable[[Floats], Floats]
