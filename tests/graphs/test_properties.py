"""Any file gives a result or our own error, and any edges survive a trip through a file."""

import csv
import io
import unicodedata
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from comeplus_ppl.graphs.attributes import read_attributes
from comeplus_ppl.graphs.labels import read_labels
from comeplus_ppl.graphs.reading import read_graph
from comeplus_ppl.graphs.vectors import read_vectors

quick = settings(
    max_examples=300,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)

SAMPLES = [
    b"",
    b"1 2\n2 3\n3 1\n",
    b"2 2\na 1 2\nb 3 4\n",
    b'id,source,target,weight\n1,a,"b c",2\n2,a,d,\n',
    b"a b {'weight': 4}\nb c {}\n",
    b",a,b\na,0,1\nb,1,0\n",
    b"% bip\n1 1 2\n1 2 3\n",
    b"#\n# GMT \n1 2 3\n2\n",
    b'graph [ node [ id 1 label "a" ] node [ id 2 ] edge [ source 1 target 2 value 3 ] ]',
    b'*Vertices 2\n1 "a"\n*Edges\n1 2 3\n*Matrix\n0 1\n1 0\n',
    b"%%MatrixMarket matrix coordinate real symmetric\n2 2 1\n2 1 3\n",
    b'<graphml><graph><node id="a"/><node id="b"/><edge source="a" target="b"/></graph></graphml>',
]
PIECES = [
    *' \t\n\r,;"#%[]<>{}-.019aé\u00a0',
    "nan",
    "1e999",
    "NA",
    "id",
    "weight",
    "\n\n",
    "\ufeff",
]


@st.composite
def damaged_files(draw):
    data = draw(st.sampled_from(SAMPLES))
    pieces = st.sampled_from([piece.encode() for piece in PIECES]) | st.binary(max_size=3)
    for _ in range(draw(st.integers(0, 6))):
        start = draw(st.integers(0, len(data)))
        data = data[:start] + draw(pieces) + data[start + draw(st.integers(0, 3)) :]
    return data


@pytest.mark.filterwarnings("ignore::UserWarning")
@quick
@given(data=damaged_files() | st.binary())
def test_any_bytes_give_a_result_or_our_error(data, write, weights_of):
    path, nodes = write(data), [1, 2, "a", "b"]
    for read in (
        lambda: weights_of(read_graph(path)),
        lambda: read_labels(path, nodes),
        lambda: read_attributes(path, nodes),
        lambda: read_vectors(path),
    ):
        try:
            read()
        except ValueError as error:
            if type(error) is not ValueError or not str(error).startswith(str(path)):
                raise


names = st.text("ab #,;\"'é007=<", min_size=1, max_size=4).map(
    lambda name: unicodedata.normalize("NFC", f"x{name}y")
)


@quick
@given(
    rows=st.lists(st.tuples(names, names, st.integers(0, 3)), max_size=12),
    delimiter=st.sampled_from(",;\t "),
)
def test_written_edges_are_read_back(rows, delimiter, write, weights_of):
    rows = [*rows, ("p", "q", 1)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("source", "target", "weight"), *rows])
    graph = read_graph(write(text.getvalue()))

    arcs = Counter()
    for source, target, weight in rows:
        arcs[source, target] += weight
    assert graph.nodes == list(dict.fromkeys(name for row in rows for name in row[:2]))
    assert weights_of(graph) == {
        frozenset((a, b)): weight if weight == arcs[b, a] else weight + arcs[b, a]
        for (a, b), weight in list(arcs.items())
        if a != b and weight
    }
