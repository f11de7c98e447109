"""Names for the kinds of array that pass between modules."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# NumPy's own stubs lose the dtype in most operations, so these names tell the reader, not the checker.
Array: TypeAlias = NDArray[Any]
Vector: TypeAlias = NDArray[Any]  # floats, one axis
Matrix: TypeAlias = NDArray[Any]  # floats, two axes
Indices: TypeAlias = NDArray[Any]  # integers
Mask: TypeAlias = NDArray[Any]  # booleans
