"""Which columns of an edge list hold the two ends and the weight."""

from itertools import combinations

import numpy as np

from .cells import is_whole
from .names import (
    WEIGHT_NAMES,
    describes_edges,
    find_column,
    is_automatic,
    is_row_name,
    named_columns,
    named_ends,
    paired_columns,
    plain_name,
)
from .options import Options
from .splitting import WHITESPACE
from .table import HEAD, NUMERIC, Table, is_number

UNEVEN_FIX = (
    "correct the line, put quotes around names with spaces, or for an adjacency list pass "
    "format='adjlist', or 'sif' if a relation follows each node (--format)"
)
_WEIGHT_FIX = (
    "correct the weight, put quotes around names with spaces, or ignore weights with "
    "weight=False (--unweighted)"
)
_SAMPLE = 10_000
_MOST_CANDIDATES = 8


def data_columns(table: Table) -> list[int]:
    """All columns but the unnamed leading ones, which hold the row names of pandas or R."""
    first = next((at for at, name in enumerate(table.names) if not is_row_name(name)), 0)
    return list(range(first, len(table.columns)))


def choose_ends(table: Table, options: Options) -> tuple[int, int]:
    """The chosen columns, those named as ends, or the first two that can hold ids.

    The last need evidence: no other pair may share its values much better.
    """
    names, columns = table.names, data_columns(table)
    if options.columns is not None:
        if isinstance(options.columns, str) or len(options.columns) != 2:
            raise ValueError(f"columns must be a (source, target) pair, not {options.columns!r}")
        source, target = (find_column(choice, names, table.origin) for choice in options.columns)
        return source, target
    if len(columns) < 2:
        raise table.error(
            0, "an edge needs two nodes; name the separator with delimiter= (--delimiter)"
        )
    named = named_ends(names)
    if named and named[0] < named[1]:
        return named
    if len(columns) == 2 and "fraction" not in map(table.kind, columns):
        return named or (columns[0], columns[1])
    possible = [at for at in columns[:50] if table.kind(at) in ("whole", "mixed", "text")]
    likely = [at for at in possible if not describes_edges(names[at])]
    candidates = next(each for each in (likely, possible, columns) if len(each) > 1)
    first = candidates[0], candidates[1]
    paired = paired_columns(names, candidates)
    ends = named or paired or first
    if len(candidates) == 2 and candidates is not columns and (table.header or ends == (0, 1)):
        return ends

    sample = table.sample(_SAMPLE)
    pairs = sorted({ends, *combinations(candidates[:_MOST_CANDIDATES], 2)})
    scores = {pair: _sharing(table, sample, pair) for pair in pairs}
    best = max(scores, key=scores.__getitem__)
    if named:  # in reverse, so a target's source may be where the record came from
        is_clear = scores[ends] > 0
    elif paired:  # but not in person, friend, start, end
        is_clear = ends == first or not scores[first] or scores[best] < 2 * scores[ends]
        is_clear &= not (scores[first] and set(first).isdisjoint(ends))
    else:
        has_evidence = scores[ends] or (
            candidates is not columns and _stand_out(sample, ends, candidates)
        )
        is_clear = has_evidence and scores[best] <= 2 * scores[ends] + 8 / len(table)
        is_clear = is_clear and plain_name(names[ends[0]]) not in ("id", "index", "no", "nr")
    if is_clear:
        return ends
    choice = tuple(
        at + 1 if is_automatic(names[at]) and table.delimiter else names[at] for at in best
    )
    choice = choice if "" not in choice else (best[0] + 1, best[1] + 1)
    example = f"them as in columns={choice} (--columns {choice[0]},{choice[1]})"
    raise ValueError(
        f"{table.origin}: it is ambiguous which two columns hold the nodes; pass "
        f"{example if scores[best] else 'columns=(source, target) (--columns)'}, by name or by "
        "number from 1"
        + ", and put quotes around names with spaces"
        * (table.delimiter == WHITESPACE)
    )


def _sharing(table: Table, sample: Table, pair: tuple[int, int]) -> float:
    """How well two columns do as ends: the values that they share, times their Jaccard index.

    Numbers also coincide by chance. Then they make self-loops, one column has far fewer values
    than the other, or it only counts the rows.
    """
    nodes, sources, targets = sample.ends(*pair)
    left, right = (np.bincount(ends, minlength=len(nodes)) > 0 for ends in (sources, targets))
    fewer, more = sorted((left.sum(), right.sum()))
    if more > 3 * fewer and "text" not in map(table.kind, pair):
        return 0
    score = np.count_nonzero(left & right) ** 2 / len(nodes) / (1 + (sources == targets).any())
    return score / 8 if any(_counts_rows(table, column) for column in pair) else score


def _stand_out(table: Table, ends: tuple[int, int], candidates: list[int]) -> bool:
    """Whether columns that share few values or none are the only ones that can be the ends."""
    if not table.header and np.isin(*table.ends(*ends)[1:]).any():  # many nodes around a few hubs
        return True
    others = [at for at in candidates[:_MOST_CANDIDATES] if at not in ends]
    texts = [at for at in (*ends, *others) if table.kind(at) == "text"]
    if any(_counts_rows(table, at) or _are_times(_head(table, at)) for at in ends):
        return False
    if texts and texts[0] in ends:
        if texts not in (list(ends), [ends[0]]) or (table.header and len(texts) == 1):
            return False
        if not table.header:  # two names and a weight
            return True
    variety = {at: len(set(table.cells(at))) for at in (*ends, *others)}
    return all(variety[at] <= max(min(variety[ends[0]], variety[ends[1]]), 2) for at in others)


def _head(table: Table, column: int) -> np.ndarray:
    """A column's first numbers, if they are whole."""
    is_whole = table.kind(column) == "whole"
    return np.ma.compressed(table.rows(0, HEAD).numbers(column, "")) if is_whole else np.empty(0)


def _counts_rows(table: Table, column: int) -> bool:
    numbers = _head(table, column)
    return len(numbers) > 4 and bool((np.diff(numbers) > 0).all())


def _are_times(values: np.ndarray) -> str | None:
    """Whether all values are years, or Unix times from 1980 to 2100 in seconds or milliseconds."""
    spans = (("years", 1900, 2100), ("times", 3e8, 4.2e9), ("times", 3e11, 4.2e12))
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    found = (
        name for name, start, end in spans if start <= low and high <= end and is_whole(values)
    )
    return next(found, None)


def choose_weights(
    table: Table, ends: tuple[int, int], options: Options
) -> tuple[int, np.ndarray] | None:
    """The chosen column, one named as the weight, or else the first unnamed one of numbers."""
    if options.weight is False:
        return None
    names = table.names
    if options.weight_name is not None:
        named = [find_column(options.weight or 0, names, table.origin)]
    else:
        named = [
            at for usual in WEIGHT_NAMES for at in named_columns(names, usual) if at not in ends
        ]
    if named:
        return named[0], table.numbers(named[0], _WEIGHT_FIX)
    unnamed = [at for at in data_columns(table)[:50] if at not in ends and is_automatic(names[at])]
    after = [at for at in unnamed if at > max(ends)]
    for column in after + [at for at in unnamed if at < max(ends) and table.kind(at) == "fraction"]:
        kind = table.kind(column)
        if kind == "text" and table.delimiter == WHITESPACE and column == max(ends) + 1:
            table.check_even(UNEVEN_FIX)
        is_next = table.delimiter and column == max(ends) + 1 and kind != "time"
        if kind in NUMERIC or (
            is_next and any(map(is_number, table.columns[column].unique().to_pylist()))
        ):
            weights = table.numbers(column, _WEIGHT_FIX)
            times = _are_times(np.ma.compressed(weights))
            if times == "years":
                raise ValueError(
                    f"{table.origin}: column {column + 1} may hold years or weights; name the "
                    "weights with weight= (--weight), or pass weight=False (--unweighted)"
                )
            if not times:
                return column, weights
    return None
