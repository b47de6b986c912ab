"""The command as a process of its own."""

import os
import subprocess
import sys

import pytest

from comeplus_ppl.cli import _own_the_process

HEAVY = {"matplotlib", "pandas", "networkx", "sklearn", "numpyro", "arviz", "scipy.stats"}


def imports_of(*arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if "_CACHE_" not in name}
    command = [sys.executable, "-X", "importtime", "-m", "comeplus_ppl", *map(str, arguments)]
    done = subprocess.run(command, env=inherited | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "comeplus:" not in done.stderr
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_help_imports_no_numerical_library():
    imported = imports_of("fit", "--help")
    assert "argparse" in imported
    assert not imported & {"numpy", "jax", "scipy"}


@pytest.mark.bitwise
def test_a_fit_is_light_cached_and_the_same_as_in_process(edges, fitted, tmp_path):
    arguments = "fit", edges, "--out", tmp_path / "out", "--seed", 3
    imported = imports_of(*arguments, XDG_CACHE_HOME=str(tmp_path))
    assert "jax" in imported
    assert not imported & HEAVY
    assert list((tmp_path / "comeplus").iterdir())
    for name in ("communities.csv", "embeddings.npy"):
        assert (tmp_path / "out" / name).read_bytes() == (fitted / name).read_bytes()


def test_the_cache_yields_to_the_user_and_to_an_unusable_folder(monkeypatch, edges):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("gc.set_threshold", lambda *_: None)
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(edges)})
    _own_the_process()
    assert "JAX_COMPILATION_CACHE_DIR" not in os.environ
    monkeypatch.setattr(os, "environ", {"JAX_COMPILATION_CACHE_DIR": "mine"})
    _own_the_process()
    assert os.environ == {"JAX_COMPILATION_CACHE_DIR": "mine"}
