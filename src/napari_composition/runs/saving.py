"""Writing into the user's folders without harming what is there."""

import logging
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..common.errors import InputError, some_of
from .replacing import KEPT, SETTINGS, Replacement, Written, files_in, refuse_own_inputs

SCRATCH = ".saving-"


class FileTaken(InputError, FileExistsError):
    """Saving would replace files, and the user has not asked for that."""

    replacement: Replacement  # what overwriting would do


@contextmanager
def staging(
    folder: Path, *, overwrite: bool, earlier: Written | None = None, inputs: Iterable[Path] = ()
) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` together, or not at all.

    The `earlier` files go at the same time, as `Replacement` has it. No file of `inputs` does.
    """
    is_new = not folder.exists()
    scratch = (folder.parent if is_new else folder) / f"{SCRATCH}{uuid.uuid4().hex[:12]}"
    try:
        (new := scratch / "new").mkdir(parents=True)
        yield new
        if is_new:
            new.rename(folder)
            return
        plan = Replacement.plan(folder, new, earlier or {})
        refuse_own_inputs(folder, plan.names, inputs)
        if plan.names and not overwrite:
            taken = folder / plan.names[0]
            error = FileTaken(
                f"{taken} exists already. Choose another folder, or ask to overwrite."
            )
            error.replacement = plan
            raise error
        _move_in(folder, new, scratch / "old", plan)
    except FileTaken:
        raise
    except OSError as error:
        raise InputError(f"Cannot save in {folder}: {error.strerror or error}.") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _move_in(folder: Path, new: Path, trash: Path, plan: Replacement) -> None:
    with ExitStack() as undo:

        def move(source: Path, target: Path) -> None:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            undo.callback(target.replace, source)

        # A folder counts as a run only while it has its settings, so they go first and come last.
        for name in sorted(plan.names, key=lambda name: name != SETTINGS):
            if (folder / name).exists():  # where case is ignored, one file can have two names
                move(folder / name, folder / plan.kept[name] if name in plan.kept else trash / name)
        for name in sorted(files_in(new), key=lambda name: (name == SETTINGS, name)):
            move(new / name, folder / name)
        undo.pop_all()
    if plan.kept:
        logging.getLogger(__name__).warning(
            "Moved %s to %s, as they may hold your own work.", some_of([*plan.kept]), folder / KEPT
        )
