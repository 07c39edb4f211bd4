"""Short vectors for kernels. They stay in the processor's registers, which an array cannot.

Numba vectorises only long loops over memory. These compile to LLVM's vector type, which every
processor supports at its own width. They have +, -, * and /, and exist only inside kernels.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

type Vector = Any

LANE_COUNT = 16  # one register of AVX-512 in single precision, or two of AVX2
CACHE_LINE_BYTES = 64


def copy_aligned(array: np.ndarray) -> np.ndarray:
    """Return a C-contiguous copy that starts at a cache line, so that its vectors span no more."""
    buffer = np.empty(array.nbytes + CACHE_LINE_BYTES, np.uint8)
    start = -buffer.ctypes.data % CACHE_LINE_BYTES
    aligned = buffer[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    aligned[...] = array
    return aligned


class _VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        element = manager.lookup(vector_type.dtype).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(element, LANE_COUNT))


def _define_intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """`definition` maps the argument types to a signature, and to a function that emits code."""
    return cast(Callable[..., Any], intrinsic(definition))


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    def resolve_type(first: Any, second: Any) -> Any:
        return first if isinstance(first, _VectorType) and first == second else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)

    type_callable(function)(lambda context: resolve_type)
    lower_builtin(function, _VectorType, _VectorType)(emit)


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _emit_pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector_type = context.get_value_type(_VectorType(array_type.dtype))
    return builder.bitcast(builder.gep(data, [index]), vector_type.as_pointer())


@_define_intrinsic
def load_vector(_: Any, array: Any, index: Any) -> Any:
    """Return the elements of a C-contiguous `array` from its flat `index`, without any check."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_pointer(context, builder, array, *arguments), align=1)

    return (_VectorType(array.dtype)(array, types.intp), emit) if array.layout == "C" else None


@_define_intrinsic
def store_vector(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write `vector` where `load_vector` would read it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _emit_pointer(context, builder, array, *arguments[:2]), align=1)

    signature = types.void(array, types.intp, _VectorType(array.dtype))
    return (signature, emit) if array.layout == "C" else None


@_define_intrinsic
def broadcast(_: Any, value: Any) -> Any:
    """Return a vector with the float `value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty, lane = context.get_value_type(signature.return_type)(ir.Undefined), ir.IntType(32)
        first = builder.insert_element(empty, arguments[0], lane(0))
        return builder.shuffle_vector(first, empty, ir.VectorType(lane, LANE_COUNT)(None))

    return _VectorType(value)(value), emit


@_define_intrinsic
def select_above(_: Any, value: Any, threshold: Any, above: Any, otherwise: Any) -> Any:
    """Return `above` in the lanes where `value` exceeds `threshold`, and else `otherwise`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return value(value, value, value, value), emit
