"""What a table is taken for: a matrix or a list, of one kind of node or two, with which ends."""

import io
import json
import pickle
import subprocess
import sys
import zipfile
from dataclasses import asdict

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import io as scipy_io
from scipy import sparse

from comeplus_ppl.graphs.graph import Reading
from comeplus_ppl.graphs.reading import read_graph, read_new_edges

NOVEL = nx.relabel_nodes(nx.les_miserables_graph(), "M. {}".format)
KARATE, WOMEN = nx.karate_club_graph(), nx.davis_southern_women_graph()
WOMEN.graph.clear()  # GraphML cannot hold its lists
NAMED, NUMBERED = (nx.to_pandas_adjacency(graph, dtype=int) for graph in (NOVEL, KARATE))
EDGES = nx.to_pandas_edgelist(KARATE)
VISITS = pd.DataFrame(list(WOMEN.edges), columns=["woman", "meeting"])
CODES = VISITS.apply(lambda column: pd.factorize(column)[0] + 1)
CROSSTAB = pd.crosstab(VISITS.woman, VISITS.meeting)


def truth(graph):
    return {frozenset(edge[:2]): edge[2] for edge in graph.edges(data="weight", default=1)}


def bare(table, **options):
    return table.to_csv(header=False, index=False, **options)


@pytest.fixture
def read(write):
    return lambda source, **options: read_graph(
        write(source) if isinstance(source, str | bytes) else source, **options
    )


def short(value):
    return str(value)[:16]


@pytest.mark.parametrize(
    "source",
    [
        NAMED.to_csv(index=False),
        NAMED.to_csv(header=False),
        NAMED.to_csv(sep="\t", index_label=False),
        NAMED.rename(columns=lambda name: name.replace(" ", ".")).iloc[:, ::-1].to_csv(),
        NAMED.set_axis([f"V{number}" for number in range(1, 78)], axis=1).to_csv(),
        NAMED.astype(str).replace("0", "").to_csv(),
        NAMED.astype(str).mask(np.eye(77, dtype=bool), "-").to_csv(),
        NAMED.where(np.tri(77, dtype=bool)).to_csv(),
        "Who meets whom\n" + NAMED.to_csv(),
        NAMED.sort_index(axis=1),
        NAMED.reset_index(),
        nx.to_pandas_edgelist(NOVEL).pivot(index="source", columns="target", values="weight"),
        nx.to_pandas_edgelist(NOVEL).set_index(["source", "target"]),
    ],
    ids=short,
)
def test_a_square_matrix_with_names(source, read, weights_of):
    assert weights_of(read(source)) == truth(NOVEL)


@pytest.mark.parametrize(
    "source",
    [
        NUMBERED.to_csv(index=False),
        NUMBERED.add_prefix("X").to_csv(),
        NUMBERED.add_prefix("X").assign(**{"": range(34)}).to_csv(index=False),
        NUMBERED.rename_axis("0").to_csv(),
        pd.read_csv(io.StringIO(NUMBERED.to_csv()), index_col=0),
        pd.read_csv(io.StringIO(NUMBERED.to_csv())),
    ],
    ids=short,
)
def test_a_square_matrix_with_numbers(source, read, weights_of):
    assert weights_of(read(source)) == truth(KARATE)


@pytest.mark.parametrize(
    "source",
    [
        WOMEN,
        CROSSTAB,
        CROSSTAB.to_csv(),
        pd.crosstab(VISITS.woman, VISITS.meeting, margins=True).to_csv(),
        VISITS.set_axis(["personId", "event"], axis=1),
        "\n".join(nx.generate_graphml(WOMEN)),
        "\n".join(nx.generate_gml(WOMEN)),
        json.dumps(nx.node_link_data(WOMEN, edges="links")),
    ],
    ids=short,
)
def test_a_bipartite_graph_has_its_rows_first(source, read, weights_of):
    graph = read(source)
    assert weights_of(graph) == truth(WOMEN)
    assert set(graph.nodes[:18]) == set(VISITS.woman)
    assert Reading(**json.loads(json.dumps(asdict(graph.reading)))).sides == [18, 14]
    assert read_graph(graph, weight=False).reading.sides == [18, 14]
    assert read_graph(graph, bipartite=False).reading.sides == []


def matrix_market(matrix):
    file = io.BytesIO()
    scipy_io.mmwrite(file, sparse.coo_array(matrix))
    return file.getvalue()


@pytest.mark.parametrize(
    "source",
    [
        CROSSTAB.to_numpy(),
        sparse.csr_array(CROSSTAB),
        bare(CROSSTAB),
        matrix_market(CROSSTAB),
        "*Vertices 32 18\n*Matrix\n" + bare(CROSSTAB, sep=" "),
    ],
    ids=short,
)
def test_a_rectangular_matrix_keeps_its_order(source, read):
    graph = read(source)
    assert graph.reading.sides == [18, 14]
    np.testing.assert_array_equal(graph.adjacency[:18, 18:].toarray(), CROSSTAB)


def test_a_matrix_with_a_column_of_notes_is_not_taken_for_a_list(read):
    with pytest.raises(ValueError, match="columns="):
        read(NAMED.assign(note="x").rename_axis("name").to_csv())


def test_a_stray_row_does_not_make_a_matrix_bipartite(read):
    with pytest.raises(ValueError, match="line 36: has no entries"):
        read(NUMBERED.to_csv() + "Source: a survey\n")


def test_a_few_hubs_are_still_an_end(read, weights_of):
    rows = [(node, node % 2, 1 + node % 5) for node in range(1, 40) if node != node % 2] + [
        (1, 0, 2)
    ]
    graph = nx.Graph()
    graph.add_weighted_edges_from(rows)
    assert weights_of(read(bare(pd.DataFrame(rows)))) == truth(graph)


def test_sides_can_be_asked_for():
    square = sparse.csr_array(np.triu(np.ones((3, 3))))
    assert (read_graph(square).n_edges, read_graph(square, bipartite=True).n_edges) == (3, 6)
    assert read_graph(nx.path_graph(5), bipartite=True).nodes == [0, 2, 4, 1, 3]
    with pytest.raises(ValueError, match="is not bipartite"):
        read_graph(nx.cycle_graph(3), bipartite=True)


@pytest.mark.parametrize(
    "source",
    [CODES, bare(CODES), CODES.to_csv(index=False), CODES.to_numpy(), CODES.to_numpy().tolist()],
    ids=short,
)
def test_two_numberings_are_never_merged(source, read, weights_of):
    with pytest.raises(ValueError, match="bipartite=True"):
        read(source)
    expected = {frozenset((f"L{a}", f"R{b}")): 1 for a, b in CODES.to_numpy()}
    assert weights_of(read(source, bipartite=True)) == expected
    assert read(source, bipartite=False).n_nodes == 18


def test_a_square_crosstab_of_two_numberings_is_asked_about():
    table = pd.crosstab(CODES.woman, CODES.meeting).iloc[:14]
    with pytest.raises(ValueError, match="bipartite=True"):
        read_graph(table)
    assert read_graph(table, bipartite=True).n_edges == table.to_numpy().sum()


def test_new_edges_keep_to_the_sides(write, weights_of):
    nodes = read_graph(CODES, bipartite=True).nodes
    graph = read_new_edges(write("19,1\n19,2\n"), nodes)
    assert weights_of(graph) == {frozenset(("L19", "R1")): 1, frozenset(("L19", "R2")): 1}


EXTRAS = {
    "year": 2015 + np.arange(78) % 4,
    "layer": 1 + np.arange(78) % 3,
    "record": np.arange(78),
    "time": 1_600_000_000 + 20 * np.arange(78),
    "relation": np.resize(["likes", "pays"], 78),
}


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize("name", EXTRAS)
def test_a_column_before_or_between_the_ends(name, place, read, weights_of):
    table = EDGES.set_axis(["giver", "taker", "weight"], axis=1)
    table.insert(place, name, EXTRAS[name])
    assert weights_of(read(table.to_csv(index=False))) == truth(KARATE)
    ends = (2 - place, 3)
    with pytest.raises(ValueError, match=f"--columns {ends[0]},3"):
        read(bare(table))
    assert weights_of(read(bare(table), columns=ends)) == truth(KARATE)


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("#gene\tpartner\tscore", {"weight": "score"}),
        ("# gene partner score", {"weight": "score", "header": True}),
        ("% made today\n% from to weight\n% ---", {}),
        ("# weighted edge list", {}),
    ],
)
def test_a_header_in_a_comment(header, options, read, weights_of):
    assert weights_of(read(f"{header}\n{bare(EDGES, sep=chr(9))}", **options)) == truth(KARATE)


@pytest.mark.parametrize(
    ("text", "option", "n_edges"),
    [
        ("34 78\n" + bare(EDGES.iloc[:, :2], sep=" "), {"header": True}, 78),
        ("34 34 78\n" + bare(EDGES.iloc[:, :2], sep=" "), {"header": True}, 78),
        (pd.DataFrame(EDGES.to_numpy() + 100).to_csv(index=False), {"header": True}, 78),
        ("a,b,2019\nb,c,2020\n", {"weight": False}, 2),
        ("1::2::5\n2::3::4\n", {"delimiter": "::"}, 2),
        ("1: 2 3 4\n2: 3\n3: 4\n", {"format": "adjlist"}, 5),
        ("drug,target,source\nd1,t1,x\nd2,t1,x\nd2,t3,y\n", {"columns": (1, 2)}, 3),
        ("id,name,age\n1,Ann,30\n2,Bo,41\n3,Cy,30\n", {"columns": (1, 3)}, 3),
        ("who,p,q\nAnn,3,9\nBo,4,1\nCy,5,2\n", {"format": "matrix"}, 6),
    ],
    ids=short,
)
def test_a_question_names_the_option_that_answers_it(text, option, n_edges, read):
    with pytest.raises(ValueError, match=f"{next(iter(option))}="):
        read(text)
    assert read(text, **option).n_edges == n_edges


@pytest.mark.parametrize(
    "source", ["a,b,0.001\nb,c,\n", [("a", "b", 0.001), ("b", "c", None)]], ids=short
)
def test_a_missing_weight_does_not_become_the_heaviest(source, read):
    with pytest.raises(ValueError, match=r"\('b', 'c'\) has no weight.*missing_weight="):
        read(source)
    assert read(source, missing_weight=0).n_edges == 1
    assert read(source, missing_weight=0.002).adjacency[1, 2] == 0.002


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    "source",
    [
        EDGES.to_parquet(),
        NUMBERED.rename(columns=str).to_parquet(),
        zipped({"data/edges.csv": EDGES.to_csv(), "README.txt": "x", "__MACOSX/._edges.csv": "x"}),
        json.dumps(nx.node_link_data(KARATE, edges="edges")),
        "*Partition p\n*Vertices 2\n1\n2\n*Network n\n" + "\n".join(nx.generate_pajek(KARATE)),
    ],
    ids=short,
)
def test_further_formats(source, read, weights_of):
    assert weights_of(read(source)) == truth(KARATE)


@pytest.mark.parametrize(
    "document",
    [
        nx.cytoscape_data(nx.Graph([(1, 2, {"weight": 3}), (2, 0)])),
        {
            "nodes": [{"name": "1"}, {"name": "2"}, {"name": "0"}][::-1],
            "links": [{"source": "1", "target": "2", "value": 3}, {"source": "2", "target": "0"}],
        },
    ],
)
def test_dialects_of_json(document, read, weights_of):
    assert weights_of(read(json.dumps(document))) == {frozenset("12"): 3, frozenset("20"): 1}


def test_d3_links_count_the_nodes(read, weights_of):
    document = {"nodes": [{"name": name} for name in "abc"], "links": [{"source": 2, "target": 0}]}
    assert weights_of(read(json.dumps(document))) == {frozenset("ac"): 1}


def test_sif(write, weights_of):
    graph = read_graph(write("a\tpp\tb\tc d\nlonely\nb\tpd\tc d\n", "proteins.sif"))
    assert graph.nodes == ["a", "b", "c d", "lonely"]
    assert set(weights_of(graph)) == set(map(frozenset, ["ab", ("a", "c d"), ("b", "c d")]))


@pytest.mark.parametrize(
    ("source", "format"),
    [
        (pickle.dumps(KARATE), "pickle"),
        ("// made by hand\ndigraph G { a -> b }", "DOT"),
        ("dl n=3\nformat = edgelist1\ndata:\n1 2\n", "UCINET"),
        ("c note\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS"),
        ("3 2\n2\n1 3\n2\n", "METIS"),
        ("1 Ann\n2 Bo\n#\n1 2\n", "Trivial Graph Format"),
        ("nodedef>name VARCHAR\na\n", "GDF"),
        (nx.to_graph6_bytes(KARATE, header=False), "graph6"),
        (b"\x89HDF\r\n\x1a\n\0\0", "HDF5"),
        (bytes(range(256)), "binary"),
        (zipped({"nodes.csv": "a", "edges.csv": "a,b"}), "zip archive of.*edges.csv"),
    ],
    ids=short,
)
def test_other_formats_are_refused_by_name(source, format, read):
    with pytest.raises(ValueError, match=format):
        read(source)


@pytest.mark.parametrize("generate", [nx.generate_gexf, nx.generate_graphml, nx.generate_gml])
def test_unused_edge_attributes_are_named(generate, read):
    text = "\n".join(generate(nx.Graph([("a", "b", {"duration": 20})])))
    assert "edge attributes not used: duration" in read(text).summary()
    assert read(text, weight="duration").adjacency[0, 1] == 20


def test_gexf_nodes_go_by_their_labels(read):
    graph = nx.convert_node_labels_to_integers(NOVEL, label_attribute="label")
    assert read("\n".join(nx.generate_gexf(graph))).nodes == list(NOVEL)


def test_an_option_without_effect_is_refused(read):
    with pytest.raises(ValueError, match=r"columns=.*does not apply"):
        read("\n".join(nx.generate_gml(KARATE)), columns=(1, 2))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_small_file_is_read_in_little_address_space(write):
    code = (
        "import resource, sys; resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31));"
        "import comeplus_ppl as cp; print(cp.read_graph(sys.argv[1]).n_edges)"
    )
    assert subprocess.check_output([sys.executable, "-c", code, write(bare(EDGES))]) == b"78\n"


@pytest.mark.parametrize(
    "graph",
    [
        nx.star_graph(30),
        nx.balanced_tree(3, 3),
        nx.complete_bipartite_graph(3, 20),
        nx.DiGraph((node, node * 3 % 4) for node in range(40)),
    ],
    ids=str,
)
@pytest.mark.parametrize("step", [1, -1])
def test_plain_lists_around_hubs_raise_no_question(graph, step, read, weights_of):
    rows = [edge[::step] for edge in graph.edges]
    expected = {frozenset(row): 1 for row in rows if row[0] != row[1]}
    for source in (rows, np.array(rows), bare(pd.DataFrame(rows))):
        assert weights_of(read(source)) == expected
    if not graph.is_directed():
        table = pd.DataFrame(rows).assign(
            weight=np.random.default_rng(0).integers(1, 10, len(rows))
        )
        assert weights_of(read(bare(table))) == {frozenset(r[:2]): r[2] for r in table.to_numpy()}


@pytest.mark.parametrize("names", ["u,i", "uid,iid", "user,user_group"])
def test_similar_names_may_be_two_kinds(names, read):
    with pytest.raises(ValueError, match="bipartite=True"):
        read(f"{names}\n" + bare(CODES[CODES.woman <= 14]))


def test_the_columns_of_a_frame_are_matched_to_its_default_index(weights_of):
    assert weights_of(read_graph(NUMBERED.iloc[:, ::-1].reset_index(drop=True))) == truth(KARATE)


def test_a_commented_header_of_numbers_names_a_matrix(read):
    assert read("# " + NUMBERED.rename(columns=(100).__add__).to_csv(index=False)).nodes[0] == 100


def test_printed_tuples_are_refused(read):
    for text in (str(list(KARATE.edges)), "\n".join(map(str, KARATE.edges))):
        with pytest.raises(ValueError, match="Python tuples"):
            read(text)


def test_an_end_may_be_a_named_index(weights_of):
    table = EDGES.set_axis(["giver", "taker", "weight"], axis=1).set_index("giver")
    assert weights_of(read_graph(table)) == truth(KARATE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,friend1,friend2\nAnn,Bo,Cy\nBo,Ann,Di\nCy,Di,Bo\nDi,Cy,Ann\n", "columns="),
        (bare(EDGES.iloc[:, :2].T), "columns="),
        ("*Vertices 3\n*Matrix\n0 1 0\n1 0 1\n", "has 2 rows, but must have 3"),
    ],
    ids=short,
)
def test_a_part_of_a_table_is_not_taken_for_the_graph(text, message, read):
    with pytest.raises(ValueError, match=message):
        read(text)
