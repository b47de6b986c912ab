"""The memory limit is the lowest of the machine's and those of the control groups."""

import psutil
import pytest

from comeplus_ppl import memory


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"memory.max": "1000\n"}, 1000),
        ("0::/pod/job", {"pod/memory.max": "2000", "pod/job/memory.max": "max"}, 2000),
        ("3:cpu:/\n2:memory:/docker/1", {"memory/memory.limit_in_bytes": "3000"}, 3000),
        ("0::/", {"memory.max": "max"}, psutil.virtual_memory().total),
        (None, {}, psutil.virtual_memory().total),
    ],
)
def test_the_limit(groups, files, expected, tmp_path, monkeypatch):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "ROOT", tmp_path)
    assert memory.memory_limit() == expected
