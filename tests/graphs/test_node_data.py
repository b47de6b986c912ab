"""Labels, attributes and vectors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from comeplus_ppl.graphs.attributes import read_attributes
from comeplus_ppl.graphs.labels import read_labels
from comeplus_ppl.graphs.vectors import read_vectors


def label_list(source, nodes, **options):
    codes, names = read_labels(source, nodes, **options)
    return [names[code] if code >= 0 else None for code in codes]


@pytest.mark.parametrize("nodes", [[1, 2, 3, 4], ["1", "2", "3", "x"]])
@pytest.mark.parametrize(
    "source",
    [
        "3 red\n1 blue\n",
        "node,label\n3,red\n1,blue\n2,\n3,red\n",
        "who\twhat\n3.0\tred\n1.0\tblue\n",
        "label,node\nred,3\nblue,1\n",
        ",0\n3,red\n1,blue\n",
        ",node,label\n0,3,red\n1,1,blue\n",
        '"id" "club"\n"1" 3 "red"\n"2" 1 "blue"\n"3" 2 NA\n',
        "\ufeffClubs;;\r\n;;\r\nId;Age;Class\r\n3;7;red\r\n1;8; blue\r\n",
        {3: "red", "1": "blue", 2: None},
        pd.Series({3: "red", 1: "blue", 2: None}),
        pd.DataFrame({"who": [3, 1], "what": ["red", "blue"]}),
    ],
)
def test_spellings_of_labels(source, nodes, write):
    source = write(source) if isinstance(source, str) else source
    assert label_list(source, nodes) == ["blue", None, "red", None]


def test_labels_tell_ids_apart(write):
    assert label_list(write("007,0\n7,1\nNA,1.0\n"), ["7", "NA", "007"]) == [1, 1, 0]
    assert label_list({"1": "text", 1: "number"}, [1, "1"]) == ["number", "text"]


@pytest.mark.parametrize("text", ["a,x\nq,y\n", "q,y\na,x\nb,y\n"])
def test_unknown_ids_are_reported(text, write):
    with pytest.warns(UserWarning, match=r"1 of . rows were left out.*\['q'\]"):
        assert label_list(write(text), ["a", "b"])[0] == "x"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("7,x\n8,y\n", r"none of its ids, such as \[7, 8\]"),
        ("a,x\nb,y\na,z\n", "line 3: the node 'a' has two different values"),
        ("a,x\n,y\n", "line 2: the node is missing"),
        ("a x\nb New York\n", "line 2: has 3 cells"),
        ("a\nb\n", "line 1: each row must be a node and then its values"),
        ("Id,Label,modularity_class\na,Ann,0\n", "ambiguous.*column="),
    ],
)
def test_label_errors(text, message, write):
    with pytest.raises(ValueError, match=message):
        read_labels(write(text), ["a", "b"])


def test_lookalike_labels_are_reported(write):
    with pytest.warns(UserWarning, match="'red' and 'Red' count as different"):
        assert label_list(write("a,red\nb,Red\n"), ["a", "b"]) == ["red", "Red"]


def test_the_label_column_can_be_named(write):
    path = write("Id,Label,modularity_class\na,Ann,0\n")
    assert label_list(path, ["a", "b"], column="modularity_class") == [0, None]


FRAME = pd.DataFrame(
    {
        "id": ["d", "a", "b", "c"],
        "age": [4.5, 1, None, 3],
        "town": ["Köln", None, "New York", "Köln"],
        "member": [1, 0, 1, 1],
    }
)


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME.set_index("id"),
        FRAME.convert_dtypes().astype({"town": "category"}),
        FRAME.to_csv(),
        FRAME.iloc[:, [1, 2, 3, 0]].to_csv(index=False, sep=";", decimal=",", na_rep="NA"),
    ],
)
def test_attributes_follow_the_nodes(source, write):
    attributes = read_attributes(write(source) if isinstance(source, str) else source, [*"abcde"])
    assert attributes.continuous_names == ["age"]
    assert_array_equal(attributes.continuous, [[1], [np.nan], [3], [4.5], [np.nan]])
    assert attributes.categorical_names == ["town", "member"]
    assert attributes.categories == [["Köln", "New York"], [1, 0]]
    assert_array_equal(attributes.categorical.T, [[-1, 1, 0, 0, -1], [1, 0, 0, 0, -1]])


def test_a_word_among_numbers_is_refused_unless_they_are_codes(write):
    path = write("id,ward\na,1\nb,2\nc,3\nd,4b\n")
    with pytest.raises(ValueError, match=r"line 5: '4b' is not a number.*categorical="):
        read_attributes(path, [*"abcd"])
    assert read_attributes(path, [*"abcd"], categorical=["ward"]).categories == [
        ["1", "2", "3", "4b"]
    ]


def test_columns_without_information_are_reported():
    frame = pd.DataFrame({"x": range(12), "name": [*"abcdefghijkl"], "one": 1}).rename_axis("id")
    with pytest.warns(UserWarning, match=r"\['name', 'one'\]"):
        attributes = read_attributes(frame, range(12))
    assert (attributes.continuous.shape, attributes.categorical.shape) == ((12, 1), (12, 0))


MATRIX = [[0.5, -1], [2.25, 3], [4, 5.5]]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ('3 2\n# 0.5 -1 \n" 2.25 3 \na,b 4 5.5 \n', ["#", '"', "a,b"]),
        ("3 2\r\n7 0.5 -1\r\n8 2.25 3\r\n9 4 5.5\r\n", [7, 8, 9]),
        ("a 0.5 -1\nb 2.25 3\nc 4 5.5\n", ["a", "b", "c"]),
        ("7,0.5,-1\n8,2.25,3\n9,4,5.5\n", [7, 8, 9]),
        ("5e-01 -1\n2.25 3\n4 5.5\n", [0, 1, 2]),
        ("x;y\n0,5;-1\n2,25;3\n4;5,5\n", [0, 1, 2]),
        ("x,y,id\n0.5,-1,7\n2.25,3,8\n4,5.5,9\n", [7, 8, 9]),
        (pd.DataFrame(MATRIX).to_csv(index=False), [0, 1, 2]),
        (pd.DataFrame(MATRIX, index=[7, 8, 9]).to_csv(), [7, 8, 9]),
        (pd.DataFrame(MATRIX, index=[*"abc"]).reset_index().to_csv(), ["a", "b", "c"]),
    ],
)
def test_spellings_of_vectors(text, ids, write):
    vectors = read_vectors(write(text))
    assert list(vectors.ids) == ids
    assert_array_equal(vectors.matrix, MATRIX)


def test_npy_is_memory_mapped(tmp_path):
    np.save(tmp_path / "x.npy", MATRIX)
    ids, matrix = read_vectors(tmp_path / "x.npy")
    assert isinstance(matrix, np.memmap)
    assert (list(ids), matrix.tolist()) == ([0, 1, 2], MATRIX)
    np.save(tmp_path / "objects.npy", np.array([[None]]))
    with pytest.raises(ValueError, match=r"not a \.npy array of numbers"):
        read_vectors(tmp_path / "objects.npy")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1000000000 2\na 1 2\n", "declares 1,000,000,000 vectors, but 1 follow"),
        ("2 2\na 1 2\nNew York 1 2\n", "line 3: expected a name without spaces"),
        ("2 2\na 1 2\nb 1 nan\n", "line 3: a value is missing, NaN or infinite"),
        ("a,1,2\nb,1\n", "line 2: a value is missing"),
        ("a,1,2\nb,1,x\n", "line 2: 'x' is not a number"),
        ("a,1,2\nb,3,4\nTotal,4,6\n", "line 3: is the sum of the rows above"),
        ("a,1,2\na,3,4\n", "line 2: 'a' has a vector already"),
    ],
)
def test_vector_errors(text, message, write):
    with pytest.raises(ValueError, match=message):
        read_vectors(write(text))


@pytest.mark.parametrize(
    ("name", "is_id"),
    [("customer_id", True), ("SampleID", True), ("index", True), ("No.", True), ("age", False)],
)
def test_a_first_column_goes_by_its_name(name, is_id, write):
    table = pd.DataFrame({name: [34, 51, 28], "x": [0.5, 1, 2]})
    ids, matrix = read_vectors(write(table.to_csv(index=False)))
    assert list(ids) == ([34, 51, 28] if is_id else [0, 1, 2])
    assert_array_equal(matrix, table.to_numpy()[:, int(is_id) :])


def test_vectors_from_parquet_keep_their_index(write):
    ids, matrix = read_vectors(write(pd.DataFrame(MATRIX, [*"abc"], [*"xy"]).to_parquet()))
    assert (ids, matrix.tolist()) == ([*"abc"], MATRIX)


def test_the_default_header_of_pandas_is_no_vector_of_scores(write):
    scores = np.random.default_rng(0).integers(1, 6, (20, 4))
    assert_array_equal(read_vectors(write(pd.DataFrame(scores).to_csv(index=False))).matrix, scores)
