"""A row of float32 as one value in a kernel, which the compiler keeps in vector registers.

Left to itself, Numba vectorises only the innermost loop, and writes its sums back to memory at
every step. With `Lanes`, small matrix products run three times as fast. LLVM splits a row into
whatever registers the processor has. Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from ..common.intrinsics import intrinsic, ir

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FUSED = ("contract",)  # a product and a sum may become one instruction


class Lanes(types.Type):
    """Takes +, -, *, /, `lesser` and `below`. The second operand may be a float."""

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes({count})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(_FLOAT, lanes.count))


def _is_flat(array: Any) -> bool:
    return isinstance(array, types.Array) and (array.dtype, array.layout) == (types.float32, "C")


def _address(context: Any, builder: Any, array: Any, values: Any, lanes: Lanes) -> Any:
    start = context.make_array(array)(context, builder, values[0]).data
    vector = context.get_value_type(lanes)
    return builder.bitcast(builder.gep(start, [values[1]]), vector.as_pointer())


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, at: Any, count: Any) -> Any:
    """`count`, a constant, values of an array from the flat index `at`."""
    if not (_is_flat(array) and isinstance(count, types.IntegerLiteral)):
        return None
    lanes = Lanes(count.literal_value)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, lanes), align=4)

    return lanes(array, types.intp, count), emit


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values, lanes), align=4)

    return (types.void(array, types.intp, lanes), emit) if _is_flat(array) else None


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum, by halves. The count must be a power of two."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        (value,), count = values, lanes.count
        while count := count // 2:
            halves = (_pick(builder, value, range(at, at + count)) for at in (0, count))
            value = builder.fadd(*halves)
        return builder.extract_element(value, _INT(0))

    return types.float32(lanes), emit


def _pick(builder: Any, vector: Any, places: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(places))([*places]))


def _counter(name: str, *flags: Any) -> Any:
    @intrinsic
    def count(_: Any, bits: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return getattr(builder, name)(*values, *flags)

        return types.int64(types.int64), emit

    return count


ones_in = _counter("ctpop")
lowest_one = _counter("cttz", ir.IntType(1)(0))


def lesser(first: Any, second: Any) -> Any:
    """In each lane."""


def below(first: Any, second: Any) -> Any:
    """An integer with a bit for each lane in which the first is the lesser."""


def _define(function: Callable, build: Callable, gives: Any = None) -> None:
    @type_callable(function)
    def result(_: Any) -> Callable:
        def of(first: Any, second: Any) -> Any:
            fits = isinstance(first, Lanes) and (second == first or second in types.real_domain)
            return (gives or first) if fits else None

        return of

    @lower_builtin(function, Lanes, Lanes)
    @lower_builtin(function, Lanes, types.Float)
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (lanes, kind), (first, second) = signature.args, values
        if kind != lanes:
            number = context.cast(builder, second, kind, types.float32)
            single = builder.insert_element(ir.VectorType(_FLOAT, 1)(None), number, _INT(0))
            second = _pick(builder, single, [0] * lanes.count)
        return build(builder, first, second)


def _below(builder: Any, first: Any, second: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", first, second), ir.IntType(first.type.count))
    return builder.zext(bits, ir.IntType(64))


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(lesser, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(below, _below, types.int64)
