"""How the solver's loops are compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

# Floats of one sign are ordered like their bits. With an index in the low bits, "where is the
# largest?" becomes a maximum of integers, which the compiler can vectorise.
INDEX_BITS = (1 << 16) - 1

# Sums may be reordered, so that they vectorise. Infinities keep their meaning: C may be one.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


# Compiled code takes its functions, constants and options from these files alone.
_COMPILED_FILES = ("jit.py", "solution.py", "gram.py", "solver/*.py")
_SOURCES = b"".join(
    path.read_bytes()
    for pattern in _COMPILED_FILES
    for path in sorted(Path(__file__).parent.glob(pattern))
)
_SOURCE_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first use, and keep the result on disk if any cache directory is writable."""
    # numba stamps its cache by the function's own file. The digest in the name covers the others.
    function.__qualname__ += f"_{_SOURCE_DIGEST}"
    try:
        return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:
        return numba.njit(nogil=True, **_OPTIONS)(function)


def inner(function: Callable[..., Any]) -> Any:
    """Compile a function that allocates nothing, and that only compiled code calls.

    It compiles sooner without a Python entry, and slices faster without reference counts.
    """
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}
    return numba.njit(**options)(function)


def aligned(shape: tuple[int, int], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """An empty matrix that starts on a cache line, so that no wide load straddles two."""
    size = shape[0] * shape[1] * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, offset=-memory.ctypes.data % 64)


def _prefer_wide_vectors(typing_context: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # llvmlite's own `add` knows only the attributes that have no value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')
        return context.get_dummy_value()

    return numba.types.none(), generate


# Called in a compiled function, this lets it use AVX-512, which LLVM otherwise avoids on Intel
# processors. Elsewhere it does nothing.
prefer_wide_vectors: Any = intrinsic(_prefer_wide_vectors)
