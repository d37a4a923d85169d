"""What it takes to write a step of a kernel in LLVM's own terms."""

from typing import Any

from numba import extending
from numba.core.cgutils import ir  # llvmlite's, in the version that Numba has chosen

__all__ = ["intrinsic", "ir"]

intrinsic: Any = extending.intrinsic  # whose stubs do not know that callers omit the first argument
