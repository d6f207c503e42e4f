"""Sixteen float32 values that a numba kernel treats as one number.

LLVM maps them onto whatever vector unit the processor has. Kernels whose loops are short or
irregular gain several times over the automatic vectoriser, and compile sooner.

An array needs `LANES` spare columns past the last one that is used. Bounds are checked only under
NUMBA_BOUNDSCHECK=1, as are those of numba's own indexing.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from allsharp.base.pixels import Floats

LANES = 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_STORED = {types.float32: _VECTOR, types.uint16: ir.VectorType(ir.IntType(16), LANES)}
_CACHE_LINE = 64


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def whole_lanes(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that loads of whole lanes do not straddle two."""
    size = int(np.prod(shape))
    memory = np.zeros(size + LANES, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[start : start + size].reshape(shape)


def _pointer(
    context: Any, builder: Any, signature: Any, values: Any, vector: Any, axis: int | None = -1
) -> Any:
    """The address of `array[index]`, which are the first two arguments, as that of a vector.

    Its lanes run along `axis`. With None, there are no bounds to check.
    """
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    parts = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    if context.enable_boundscheck and axis is not None:
        last = list(index)
        last[axis] = builder.add(index[axis], index[axis].type(LANES - 1))
        for end in (index, last):
            cgutils.get_item_pointer(context, builder, array_type, array, end, boundscheck=True)
    item = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(item, vector.as_pointer())


def _pick(builder: Any, first: Any, second: Any, positions: Any) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), LANES), list(positions))
    return builder.shuffle_vector(first, second, mask)


def _spread(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Lanes as they are, or a scalar in every lane."""
    if kind == _lanes:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_VECTOR, None), scalar, ir.IntType(32)(0))
    return _pick(builder, first, first, [0] * LANES)


def _load(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _STORED[array.dtype]
        stored = builder.load(_pointer(context, builder, signature, values, vector), align=1)
        return stored if vector is _VECTOR else builder.uitofp(stored, _VECTOR)

    return (_lanes(array, index), emit) if array.dtype in _STORED else None


def _store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector, lanes = _STORED[array.dtype], _spread(context, builder, value, values[2])
        stored = lanes if vector is _VECTOR else builder.fptoui(lanes, vector)
        builder.store(stored, _pointer(context, builder, signature, values, vector), align=1)

    return (types.void(array, index, value), emit) if array.dtype in _STORED else None


def _load_pixels(typing: Any, array: Any, index: Any, like: Any) -> Any:
    count, dtype = len(like), array.dtype

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.VectorType(context.get_value_type(dtype), LANES * count)
        mixed = builder.load(_pointer(context, builder, signature, values, vector, 1), align=1)
        if isinstance(dtype, types.Integer):
            convert = builder.sitofp if dtype.signed else builder.uitofp
        else:
            convert = builder.fptrunc  # which leaves float32 alone
        channels = [
            _pick(builder, mixed, mixed, range(c, vector.count, count)) for c in range(count)
        ]
        floats = [convert(channel, _VECTOR) for channel in channels]
        return context.make_tuple(builder, signature.return_type, floats)

    return types.UniTuple(_lanes, count)(array, index, like), emit


def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, word = (
            _pointer(context, builder, signature, values, ir.IntType(8), None),
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, word(0), word(2), word(1)])  # to read, into L2, as data

    return types.void(array, index), emit


def _total(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = values[0]
        for step in (8, 4, 2, 1):
            swapped = _pick(builder, lanes, lanes, (lane ^ step for lane in range(LANES)))
            lanes = builder.fadd(lanes, swapped)
        return builder.extract_element(lanes, ir.IntType(32)(0))

    return types.float32(value), emit


def _root(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32")
        return builder.call(function, values)

    return _lanes(value), emit


def _ramp(typing: Any) -> Any:
    return _lanes(), lambda *_: ir.Constant(_VECTOR, [float(lane) for lane in range(LANES)])


def _binary(operation: Callable[[Any, Any, Any], Any]) -> Any:
    """A function of two arguments, each of them lanes or a scalar."""

    def define(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            first = _spread(context, builder, left, values[0])
            return operation(builder, first, _spread(context, builder, right, values[1]))

        return _lanes(left, right), emit

    return intrinsic(define)


def _define_operator(symbol: Any, instruction: str) -> None:
    def define(typing: Any) -> Any:
        return lambda left, right: _lanes if _lanes in (left, right) else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(signature.args, values, strict=True)
        left, right = (_spread(context, builder, kind, value) for kind, value in operands)
        return getattr(builder, instruction)(left, right, flags=["contract"])

    type_callable(symbol)(define)
    for kinds in ((_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)):
        lower_builtin(symbol, *kinds)(emit)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")

load: Any = intrinsic(_load)
"""load(array, (..., x)): the float32 or uint16 values from there on."""
store: Any = intrinsic(_store)
"""store(array, (..., x), lanes). A uint16 array takes values in its range, less their fraction."""
load_pixels: Any = intrinsic(_load_pixels)
"""load_pixels(hwc, (y, x, 0), like): lanes for each of the len(like) channels."""
prefetch: Any = intrinsic(_prefetch)
"""prefetch(array, index): start fetching a cache line. An index out of bounds is harmless."""
total: Any = intrinsic(_total)
"""total(lanes): their sum."""
root: Any = intrinsic(_root)
"""root(lanes): their square roots."""
ramp: Any = intrinsic(_ramp)
"""ramp(): 0, 1, 2 and so on."""

maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
above = _binary(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), _VECTOR))
"""above(a, b): 1 where a > b, and 0 elsewhere."""

# Two sets of lanes, taken as 32 values in a row, and the reverse.
evens = _binary(lambda builder, a, b: _pick(builder, a, b, range(0, 2 * LANES, 2)))
odds = _binary(lambda builder, a, b: _pick(builder, a, b, range(1, 2 * LANES, 2)))
_WOVEN = [lane // 2 + lane % 2 * LANES for lane in range(2 * LANES)]
weave_first = _binary(lambda builder, a, b: _pick(builder, a, b, _WOVEN[:LANES]))
weave_second = _binary(lambda builder, a, b: _pick(builder, a, b, _WOVEN[LANES:]))
