"""The range of one column within the conditions of `objects.keep`."""

import math
import operator

from .table import conditions_in

_SIGNS = {
    operator.le: "<=", operator.ge: ">=", operator.eq: "=", operator.ne: "!=",
    operator.lt: "<", operator.gt: ">",
}  # fmt: skip


def range_in(keep: str, column: str) -> tuple[float, float]:
    own = [(_SIGNS[how], number) for name, how, number in conditions_in(keep) if name == column]
    low = max((number for sign, number in own if sign in (">", ">=", "=")), default=-math.inf)
    high = min((number for sign, number in own if sign in ("<", "<=", "=")), default=math.inf)
    return low, high


def with_range(keep: str, column: str, low: float, high: float) -> str:
    """The conditions on other columns stay."""
    conditions = [each for each in conditions_in(keep) if each[0] != column]
    ends = (column, operator.ge, low), (column, operator.le, high)
    conditions += [each for each in ends if math.isfinite(each[2])]
    return ", ".join(f"{name} {_SIGNS[how]} {number:.15g}" for name, how, number in conditions)
