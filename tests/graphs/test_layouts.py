"""A random graph in a random layout is read back exactly or asked about, and the answer works."""

import os
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from comeplus_ppl.graphs.reading import read_graph

CASES = int(os.environ.get("COMEPLUS_LAYOUTS", 250))
END_NAMES = [("source", "target"), ("u", "v"), ("gene1", "gene2"), ("kunde", "lieferant")]
SIDE_NAMES = [("userId", "movieId"), ("plant", "pollinator"), ("doc", "term")]


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def random_ids(rng, size, letter):
    return pick(
        rng,
        list(range(size)),
        list(range(1, size + 1)),
        sorted(rng.choice(10**5, size, replace=False).tolist()),
        [f"{letter}{number}" for number in range(size)],
        [f"{letter}{'aeiou'[n % 5]}n {'BCDFGHJKLM'[n // 5]}o" for n in range(size)],
    )


def random_weights(rng, shape):
    return pick(
        rng, np.ones(shape, int), rng.integers(1, 6, shape), rng.random(shape).round(3) + 0.5
    )


def random_matrix(rng, is_bipartite):
    """A DataFrame of weights in which every node has an edge."""
    shape = rng.integers(12, 40, 2) if is_bipartite else np.repeat(rng.integers(12, 40), 2)
    shape[1] += is_bipartite and shape[0] == shape[1]
    linked = rng.random(shape) < rng.uniform(0.15, 0.5)
    cover = np.arange(max(shape))
    linked[cover % shape[0], (cover + 1) % shape[1]] = True
    values, rows = linked * random_weights(rng, shape), random_ids(rng, shape[0], "P")
    if is_bipartite:
        return pd.DataFrame(values, rows, random_ids(rng, shape[1], "E"))
    return pd.DataFrame(np.triu(values, 1) + np.triu(values, 1).T, rows, rows)


def as_list(rng, matrix, is_bipartite):
    """An edge table, whether it has a header, and the options that describe it in full."""
    rows, columns = np.nonzero(matrix.to_numpy() if is_bipartite else np.triu(matrix))
    if not is_bipartite and pick(rng, True, False):
        flipped = rng.random(len(rows)) < 0.5
        rows, columns = np.where(flipped, columns, rows), np.where(flipped, rows, columns)
    ends, size = pick(rng, *(SIDE_NAMES if is_bipartite else END_NAMES)), len(rows)
    table = pd.DataFrame({ends[0]: matrix.index[rows], ends[1]: matrix.columns[columns]})
    table["weight"] = matrix.to_numpy()[rows, columns]
    table = table.sample(frac=1, random_state=0) if pick(rng, True, False) else table
    extras = {
        pick(rng, "year", "jahr"): rng.integers(2015, 2020, size),
        pick(rng, "record", "beleg"): np.arange(size) + pick(rng, 0, 1, 5001),
        pick(rng, "relation", "art"): rng.choice(["likes", "knows", "pays"], size),
        pick(rng, "time", "zeit"): np.sort(rng.integers(16 * 10**8, 17 * 10**8, size)),
        pick(rng, "date", "tag_der_tat"): [f"2020-01-{d:02}" for d in rng.integers(1, 29, size)],
        pick(rng, "layer", "ebene"): rng.integers(1, 4, size),
    }
    has_header = is_bipartite or pick(rng, True, False)
    if has_header:  # without one, nothing can tell weights from other numbers
        table.insert(rng.integers(3), "weight", table.pop("weight"))
    for name in rng.permutation(list(extras))[: rng.integers(3)]:
        is_number = np.asarray(extras[name]).dtype.kind == "i"
        places = [0, 1, len(table.columns)] if is_number else range(len(table.columns) + 1)
        table.insert(pick(rng, *places), str(name), extras[name])
    at = [table.columns.get_loc(name) + 1 for name in (*ends, "weight")]
    answers = {"columns": at[:2], "weight": at[2], "header": has_header, "bipartite": is_bipartite}
    return table, {"header": has_header, "index": False}, answers


def as_matrix(rng, matrix, is_bipartite):
    """A matrix with or without names, the ids that it leaves, and the options that describe it."""
    layout = {"header": pick(rng, True, False), "index": pick(rng, True, False)}
    table = matrix.copy()
    if all(layout.values()):
        table = table.iloc[:, rng.permutation(table.shape[1])] if pick(rng, True, False) else table
        table.index.name = pick(rng, None, "id", "wer")
    elif is_bipartite or not any(layout.values()):
        layout = {"header": False, "index": False}
        matrix.index = range(len(matrix))
        matrix.columns = np.arange(matrix.shape[1]) + len(matrix) * is_bipartite
    return table, layout, {"format": "matrix", "bipartite": is_bipartite}


def read_and_answer(source, answers):
    """Follow the advice of each question, and count the questions."""
    options = {}
    for questions in range(4):
        try:
            return read_graph(source, **options), questions
        except ValueError as error:
            question = str(error)
        named = [name for name in re.findall(r"(\w+)=", question) if name in answers]
        assert set(named) - set(options), question
        options |= {name: answers[name] for name in named}
    raise AssertionError("too many questions")


def written(seed, path):
    rng = np.random.default_rng(seed)
    is_bipartite = bool(rng.random() < 0.3)
    matrix = random_matrix(rng, is_bipartite)
    table, layout, answers = pick(rng, as_list, as_list, as_matrix)(rng, matrix, is_bipartite)
    separator = pick(rng, ",", ";", "\t", " ")
    is_named = layout["header"] and not layout["index"] and "columns" in answers
    comment = pick(rng, "", "", "#", "# ") if is_named and separator != " " else ""
    text = table.to_csv(sep=separator, decimal="," if separator == ";" else ".", **layout)
    path.write_text(comment + text)
    if is_bipartite and set(matrix.index) & set(matrix.columns):
        matrix = matrix.add_prefix("L", axis=0).add_prefix("R", axis=1)
    truth = nx.Graph()
    truth.add_weighted_edges_from((*pair, w) for pair, w in matrix.stack().items() if w)
    return truth, answers


def test_a_graph_is_read_back_or_asked_about(tmp_path, weights_of):
    path, asked, wrong = tmp_path / "graph.txt", 0, []
    for seed in range(CASES):
        truth, answers = written(seed, path)
        graph, questions = read_and_answer(path, answers)
        found = {frozenset(map(str, pair)): weight for pair, weight in weights_of(graph).items()}
        expected = {frozenset(map(str, edge[:2])): edge[2] for edge in truth.edges(data="weight")}
        if found != pytest.approx(expected):
            wrong.append((seed, path.read_text()[:80], graph.summary()))
        asked += questions > 0
    assert wrong == []
    assert asked < CASES / 3
