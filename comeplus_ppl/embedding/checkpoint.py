"""Saving a fit's training as it goes, so that a killed run can resume."""

import hashlib
import os
import time
import zipfile
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ..files import replacing
from .placement import on_all
from .skipgram import Table
from .training import Trainer

INTERVAL = 30.0
"""Seconds of training between writes."""


class Checkpoint:
    """A file that holds a `Trainer`'s state, for one graph, seed and choice of settings."""

    def __init__(self, path: str | os.PathLike, *identity: Any):
        self.path, self._written = Path(path), time.monotonic()
        digest = hashlib.sha256()
        for part in identity:
            digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
        self._fingerprint = digest.hexdigest()

    def restore(self, trainer: Trainer) -> None:
        """Put the trainer where the file left it. Without a file, start one."""
        if not self.path.exists():
            self.write(trainer)
            return
        try:
            with np.load(self.path) as saved:
                fingerprint, done = str(saved["fingerprint"]), int(saved["done"])
                table = Table(*(saved[name] for name in Table._fields))
        except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
            raise ValueError(f"{self.path} is not a checkpoint; name another file") from None
        if fingerprint != self._fingerprint:
            raise ValueError(
                f"{self.path} is a checkpoint of another graph, seed or settings; "
                "delete it or name another file"
            )
        trainer.table, trainer.done = on_all(table), done

    def write_if_due(self, trainer: Trainer) -> None:
        if time.monotonic() - self._written >= INTERVAL:
            self.write(trainer)

    def write(self, trainer: Trainer) -> None:
        if jax.process_index() == 0:
            arrays = trainer.table._asdict()
            with replacing(self.path) as draft, draft.open("wb") as file:
                np.savez(file, fingerprint=self._fingerprint, done=trainer.done, **arrays)
        self._written = time.monotonic()
