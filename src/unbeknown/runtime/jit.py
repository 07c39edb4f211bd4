"""The decorators that compile loops, and where their machine code is cached."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba

# Sums may be reordered so that they vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "no_cfunc_wrapper": True,  # no kernel is passed as a value, and the wrapper is slow to compile
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}


@cache
def _get_cache_directory(package: Path) -> str:
    """Numba misses edits to a callee in another file, so the directory is named after them all."""
    digest = hashlib.sha256(str(numba.config.BOUNDSCHECK).encode())  # type: ignore[attr-defined]
    shared = [Path(__file__), Path(__file__).with_name("vectors.py")]
    for source in [*shared, *sorted(package.rglob("*.py"))]:
        digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return os.path.join(os.path.expanduser(root), "unbeknown", digest.hexdigest()[:16])


def jit_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    compiled: Any = numba.njit(**_OPTIONS)(function)
    config: Any = numba.config
    original_directory = config.CACHE_DIR
    config.CACHE_DIR = _get_cache_directory(Path(function.__code__.co_filename).parent)
    with suppress(RuntimeError):  # no directory is writable: every process compiles for itself
        compiled.enable_caching()
    config.CACHE_DIR = original_directory
    return cast(Function, compiled)


def jit_internal[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels of its own package call, into them."""
    options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(**options)(function))


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """As `jit_internal`, but inlined before compilation: for a long function with one caller."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))
