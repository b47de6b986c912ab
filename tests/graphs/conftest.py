import pytest
from scipy import sparse


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file and return its path."""

    def write_file(content, name="edges.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture(scope="session")
def weights_of():
    """Check a graph's invariants and return its weights by unordered pair of ids."""

    def weights(graph):
        adjacency = graph.adjacency
        assert isinstance(adjacency, sparse.csr_array)
        assert adjacency.dtype == "float64"
        assert adjacency.shape == (len(set(graph.nodes)), graph.n_nodes)
        assert adjacency.copy().has_canonical_format
        assert (adjacency != adjacency.T).nnz == 0
        assert (adjacency.data > 0).all()
        assert not adjacency.diagonal().any()
        entries = adjacency.tocoo()
        return {
            frozenset((graph.nodes[row], graph.nodes[column])): weight
            for row, column, weight in zip(entries.row, entries.col, entries.data, strict=True)
        }

    return weights
