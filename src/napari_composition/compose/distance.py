"""The squared distance of two descriptors, on which a search spends most of its time."""

from typing import Any

from numba import types
from numba.core import cgutils

from ..common.intrinsics import intrinsic, ir
from ..descriptors.pyramid import ALIGNMENT

_BYTES, _SHORTS, _INTEGERS = (ir.VectorType(ir.IntType(bits), ALIGNMENT) for bits in (8, 16, 32))


@intrinsic
def squared_distance(_: Any, first: Any, one: Any, second: Any, other: Any) -> Any:
    """For kernels: between `first[one]` and `second[other]`, in contiguous tables of int8.

    A plain loop is compiled for rows of any length, and takes four times as long. Ours hold whole
    blocks of `ALIGNMENT` values. These are LLVM's portable vectors, which suit any processor.
    """
    if not all((at.dtype, at.ndim, at.layout) == (types.int8, 2, "C") for at in (first, second)):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def row(at: int) -> tuple[Any, Any]:
            table = context.make_array(signature.args[at])(context, builder, values[at])
            length = builder.extract_value(table.shape, 1)
            start = builder.gep(table.data, [builder.mul(values[at + 1], length)])
            return builder.bitcast(start, _BYTES.as_pointer()), length

        def folded(vector: Any, *parts: range) -> Any:
            masks = (ir.VectorType(ir.IntType(32), len(part))(list(part)) for part in parts)
            return builder.add(*(builder.shuffle_vector(vector, vector, mask) for mask in masks))

        (ours, length), (theirs, _) = row(0), row(2)
        count = ALIGNMENT // 2
        sums = cgutils.alloca_once_value(builder, ir.VectorType(ir.IntType(32), count)(None))
        with cgutils.for_range(builder, builder.udiv(length, length.type(ALIGNMENT))) as loop:
            blocks = (builder.load(builder.gep(at, [loop.index]), align=1) for at in (ours, theirs))
            gaps = builder.sext(
                builder.sub(*(builder.sext(at, _SHORTS) for at in blocks)), _INTEGERS
            )
            # Adding neighbours' products is one instruction.
            pairs = folded(builder.mul(gaps, gaps), range(0, ALIGNMENT, 2), range(1, ALIGNMENT, 2))
            builder.store(builder.add(builder.load(sums), pairs), sums)
        total = builder.load(sums)
        while count := count // 2:
            total = folded(total, range(count), range(count, 2 * count))
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.int32(first, types.intp, second, types.intp), generate
