"""Exhaustive search for a few weights, which needs no starting values."""

from dataclasses import replace
from itertools import product


def best(weights, grid, cases, loss):
    """`weights` with the values from `grid` that give the least `loss(case, weights)` in all."""
    tried = (replace(weights, **dict(zip(grid, at, strict=True))) for at in product(*grid.values()))
    return min(tried, key=lambda each: sum(loss(case, each) for case in cases))
