"""The output folder, whose files change together or not at all."""

import os
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

Writers = dict[str, Callable[..., None]]
"""For each file's name, a function of the result and the path."""

DRAFTS = ".comeplus-draft-"


def check(arguments: Namespace, names: Iterable[str], is_rerun: Callable[[Path], bool]) -> None:
    """Refuse an --out that cannot take these files, or in which they would replace a user's own.

    ``is_rerun`` tells whether a folder holds an earlier run of the command, whose files may go.
    """
    folder: Path = arguments.out
    try:
        nearest = next(
            path for path in (folder, *folder.absolute().parents) if os.path.lexists(path)
        )
        TemporaryDirectory(prefix=DRAFTS, dir=nearest).cleanup()
    except OSError as error:
        raise ValueError(
            f"cannot write to {folder} ({error.strerror}); give another --out"
        ) from None
    inputs = [path for path in vars(arguments).values() if isinstance(path, Path)]
    targets = [folder / name for name in names]
    for target in targets:
        if target.is_dir():
            raise ValueError(f"{target} is a folder, where a file must go; give another --out")
        if any(path.resolve() == target.resolve() for path in inputs):
            raise ValueError(f"{target} is an input and would be replaced; give another --out")
    existing = [str(target) for target in targets if os.path.lexists(target)]
    if existing and not (arguments.overwrite or is_rerun(folder)):
        raise ValueError(
            f"{', '.join(existing)} would be replaced, and no earlier run is in that folder; give "
            "another --out, or allow it with --overwrite"
        )


def starts_with(path: Path, header: str) -> bool:
    """Whether a file exists and has the header that one of our tables has."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(header)) == header.encode()


def write(folder: Path, writers: Writers, result: object, related: Iterable[str] = ()) -> str:
    """Write every file as a draft, then move all into place, and say what was written.

    Files named in ``related`` belong with the ones replaced, so any that stay get a warning.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=DRAFTS, dir=folder) as drafts:
            for name, writer in writers.items():
                writer(result, Path(drafts, name))
            try:
                _move_all(drafts, folder)
            except KeyboardInterrupt:
                _move_all(drafts, folder)
                raise
    except OSError as error:
        raise ValueError(f"cannot write to {folder} ({error.strerror or error})") from error
    if stale := [name for name in related if name not in writers and (folder / name).exists()]:
        warnings.warn(f"{folder} still holds {', '.join(stale)} of an earlier run", stacklevel=2)
    return f"Wrote to {folder}: {', '.join(writers)}"


def _move_all(drafts: str, folder: Path) -> None:
    for draft in list(Path(drafts).iterdir()):
        draft.replace(folder / draft.name)
