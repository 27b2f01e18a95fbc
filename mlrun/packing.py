"""Arrays as the bytes of a column. Every command loads the models, so NumPy waits until one is used."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy import ndarray


def pack(values: Any, dtype: Any) -> bytes:
    import numpy as np

    return np.asarray(values, dtype).tobytes()


def unpack(stored: bytes | memoryview, dtype: Any) -> "ndarray":
    import numpy as np

    return np.frombuffer(stored, dtype)
