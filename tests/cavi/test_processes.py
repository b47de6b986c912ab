"""Other processes: two that share one fit over loopback, and what a fit imports."""

import os
import socket
import subprocess
import sys

import numpy as np

import comeplus_ppl as cp

WORKER = """
import sys
import jax
import numpy as np

folder, port, rank = sys.argv[1:]
jax.distributed.initialize(
    f"127.0.0.1:{port}", 2, int(rank), coordinator_bind_address=f"127.0.0.1:{port}"
)
import comeplus_ppl as cp

assert jax.device_count() == 2
found = cp.fit_mixture(np.load(f"{folder}/X.npy", mmap_mode="r"))
assert not {"numpyro", "funsor", "pandas", "sklearn", "networkx", "arviz"} & set(sys.modules)
np.savez(f"{folder}/{rank}.npz", elbo=found.elbo, labels=found.labels, means=found.means)
"""


def test_two_processes_match_one_to_rounding(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(901, 2)) + 4 * np.eye(3, 2)[rng.integers(3, size=901)]
    np.save(tmp_path / "X.npy", X)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    environment |= {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": ""}
    commands = ([sys.executable, "-c", WORKER, str(tmp_path), port, rank] for rank in "01")
    workers = [subprocess.Popen(command, env=environment) for command in commands]
    try:
        assert [worker.wait(300) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    alone = cp.fit_mixture(X)
    for rank in "01":
        shared = np.load(tmp_path / f"{rank}.npz")
        np.testing.assert_allclose(shared["elbo"], alone.elbo, rtol=1e-10)
        np.testing.assert_allclose(shared["means"], alone.means, atol=1e-8)
        np.testing.assert_array_equal(shared["labels"], alone.labels)
