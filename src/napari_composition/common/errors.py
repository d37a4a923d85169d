"""The ways in which a run ends early."""

from collections.abc import Mapping, Sequence
from typing import Any

_NAMED = 10


class InputError(ValueError):
    """Something that the user can mend. The message names the cause and is shown as it is."""


class BadImages(InputError):
    """Some images cannot be used, but a run could go on without them.

    `faults` has a message for each, under its `Item`, or its `Path` if it has no readable header.
    """

    def __init__(self, faults: Mapping[Any, str]) -> None:
        super().__init__(faults)
        self.faults = dict(faults)

    def __str__(self) -> str:
        messages = list(dict.fromkeys(self.faults.values()))
        more = [f"And {len(messages) - _NAMED} more."] * (len(messages) > _NAMED)
        return "\n".join(messages[:_NAMED] + more)


class Cancelled(Exception):
    """The user stopped the run."""


def some_of(names: Sequence[str], most: int = 3) -> str:
    more = f" and {len(names) - most} more" * (len(names) > most)
    return ", ".join(names[:most]) + more
