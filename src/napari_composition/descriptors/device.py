"""The device on which a network runs, and the one thread that owns it."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, TypeVar

from ..execution.job import UnfitMachine

Value = TypeVar("Value")
_owner = ThreadPoolExecutor(1, "composition-device")


def on_owner(work: Callable[..., Value], *arguments: Any) -> Value:
    """Apple's MPS aborts if two threads enter it, and on any GPU each would add to its memory."""
    return _owner.submit(work, *arguments).result()


@cache
def resolve(wanted: str) -> str:
    """The device that a value of the setting stands for in this process. For the owner to call."""
    import torch

    device = wanted
    if wanted == "auto":
        device = str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    try:  # only using it tells: CUDA counts as available after a fork, and then refuses
        torch.zeros(1, device=device)
    except (AssertionError, RuntimeError) as error:
        if wanted == "auto":
            return "cpu"
        reason = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise UnfitMachine(
            f"The device {wanted} cannot be used: {reason}. Set the device to auto or cpu."
        ) from None
    return device


def precision(device_type: str) -> AbstractContextManager:
    """16-bit products halve a network's time on a CPU that has them. Others would emulate them."""
    import torch

    # An older torch cannot say.
    has_them = hasattr(torch.cpu, "get_capabilities") and torch.cpu.get_capabilities().get(
        "avx512_bf16"
    )
    return torch.autocast("cpu") if device_type == "cpu" and has_them else nullcontext()


def _start_afresh() -> None:
    """A forked child has neither its parent's threads nor its GPU."""
    global _owner
    _owner = ThreadPoolExecutor(1, "composition-device")
    resolve.cache_clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
