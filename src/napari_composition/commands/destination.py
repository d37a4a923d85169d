"""The folder that a command writes into, with the journal from which a killed run resumes."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..common.errors import InputError
from ..execution.journal import Journal
from ..runs.replacing import refuse_own_inputs, written_by_run
from ..runs.saving import SCRATCH

JOURNAL = ".unfinished"


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuse now what saving would refuse after all the work."""
    folder = folder.expanduser().absolute()
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"Cannot save in {folder}: {nearest} is not a folder.")
    if not os.access(nearest, os.R_OK | os.W_OK):
        raise InputError(f"Cannot save in {folder}: no permission to write in {nearest}.")
    if not overwrite and any(folder.glob("[!.]*")):
        unfinished = " It holds the unfinished run of another command."
        raise InputError(
            f"{folder} is not empty.{unfinished * (folder / JOURNAL).exists()} "
            "Choose another --out, or add --overwrite."
        )


class Destination:
    """`request` stands for the command. What the same one wrote before, it may write again."""

    def __init__(self, folder: Path, request: object, *, overwrite: bool) -> None:
        self.folder, self._request = folder.expanduser(), request
        self.inputs: tuple[Path, ...] = ()  # the files that the command reads
        is_resumed = (self.folder / JOURNAL).is_file()
        check_destination(self.folder, overwrite=overwrite or is_resumed)
        self._new_folders = [at for at in (self.folder, *self.folder.parents) if not at.exists()]
        self.journal = Journal(self.folder / JOURNAL)
        self.is_resumed, self._has_written = bool(len(self.journal)), request in self.journal
        self.overwrite = overwrite or self._has_written
        try:
            check_destination(self.folder, overwrite=self.overwrite)
        except InputError:
            self.journal.close()
            raise
        for scratch in self.folder.glob(f"{SCRATCH}*") if is_resumed else ():
            shutil.rmtree(scratch / "new", ignore_errors=True)  # what a kill left half written
            with suppress(OSError):
                scratch.rmdir()

    def protect(self, inputs: Iterable[Path]) -> None:
        """Refuses at once if an input belongs to the run that is to be replaced."""
        self.inputs = tuple(inputs)
        refuse_own_inputs(self.folder, written_by_run(self.folder), self.inputs)

    def begin_writing(self) -> None:
        if not self._has_written:
            self.journal[self._request] = self._has_written = True

    @contextmanager
    def kept_until_done(self) -> Iterator[None]:
        """The journal stays if the run is stopped, unless it has nothing to resume."""
        is_done = is_refused = False
        try:
            yield
            is_done = True
        except InputError:
            is_refused = not (self.is_resumed or self._has_written)
            raise
        finally:
            is_needless = is_done or is_refused or not len(self.journal)
            self.journal.close()
            if is_needless:
                self.journal.path.unlink()
                with suppress(OSError):  # unless they hold something
                    for folder in self._new_folders:
                        folder.rmdir()
