import networkx as nx
import pytest

from comeplus_ppl.cli import main


@pytest.fixture(scope="session")
def edges(tmp_path_factory):
    """Three groups of 12, in which node n belongs to group n // 12."""
    path = tmp_path_factory.mktemp("graph") / "edges.txt"
    nx.write_edgelist(nx.planted_partition_graph(3, 12, 0.7, 0.04, seed=1), path, data=False)
    return path


@pytest.fixture(scope="session")
def fitted(edges, tmp_path_factory):
    """The folder of a fit with every output. Tests only read it."""
    out = tmp_path_factory.mktemp("fitted") / "new" / "out"
    flags = ["--seed", "3", "--quiet", "--word2vec", "--graphml", "--gexf"]
    assert main(["fit", str(edges), "--out", str(out), *flags]) == 0
    return out


@pytest.fixture
def run(capsys):
    """Runs a command that must succeed, and gives what it printed."""

    def succeeding(*arguments):
        status, printed = main(list(map(str, arguments))), capsys.readouterr()
        assert status == 0, printed.err
        return printed

    return succeeding


@pytest.fixture
def refusal(capsys):
    """Runs a command that must fail, and gives its one line."""

    def failing(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        assert status != 0
        assert printed.out == ""
        (line,) = printed.err.splitlines()
        assert line.startswith("comeplus: error: ")
        return line

    return failing
