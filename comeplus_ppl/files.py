"""Writing files so that an interrupt or a full disk leaves the earlier version whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike) -> Iterator[Path]:
    """Give a draft's path, and move the draft over ``path`` if the block ends without an error."""
    target = Path(path)
    draft = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
