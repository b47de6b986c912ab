"""How much memory this process may use."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path("/")


def memory_limit() -> int:
    """The machine's memory in bytes, or its container's limit if that is lower."""
    return min([psutil.virtual_memory().total, *_cgroup_limits()])


def _cgroup_limits() -> Iterator[int]:
    """The limits of this process's control group and of those above it, in version 1 or 2."""
    with suppress(OSError):
        for line in (ROOT / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            path = Path(group.lstrip("/"))
            for folder in (path, *path.parents):
                with suppress(OSError, ValueError):  # it is not mounted here, or says "max"
                    yield int((ROOT / "sys/fs/cgroup" / controllers / folder / name).read_text())
