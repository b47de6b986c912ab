"""Which columns of an edge table hold the two ends and the weight."""

import re
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

from .table import find_column, named_columns, plain_name

_END_NAMES = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("src", "trg"),
    ("source", "destination"),
    ("origin", "destination"),
    ("start", "end"),
    ("head", "tail"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("follower", "followee"),
    ("citing", "cited"),
    ("parent", "child"),
    ("ego", "alter"),
]
_WEIGHT_NAMES = [{"weight", "weights", "edgeweight"}, {"w", "value", "count", "strength"}]
_FILLER = re.compile(r"(node|vertex|user)?(id|name)?$")
_AUTOMATIC_NAME = re.compile(r"(v|x|col|column)?[0-9]*")
_INDEX_NAME = re.compile(r"(unnamed[0-9]+)?")


@dataclass(frozen=True)
class Options:
    """The user's answers where a file is ambiguous. ``read_graph`` describes them.

    Attributes:
        known: The spellings of ids that are known to be nodes, and so are no column names.
    """

    columns: Sequence[str | int] | None = None
    weight: str | int | bool | None = None
    header: bool | None = None
    delimiter: str | None = None
    known: Collection[Hashable] = ()

    @property
    def weight_name(self) -> str | None:
        """The name or number of the column or attribute that was chosen as the weight."""
        return None if self.weight is None or isinstance(self.weight, bool) else str(self.weight)


def named_ends(names: Sequence[object]) -> tuple[int, int] | None:
    """Find a usual pair of names: source and target, from and to, id_1 and id_2, geneA, geneB."""
    plain = [plain_name(name)[:100] for name in names]
    stems = [_FILLER.sub("", name) for name in plain]
    for source, target in _END_NAMES:
        if source in stems and target in stems:
            return stems.index(source), stems.index(target)
    index_of = {name: index for index, name in enumerate(plain)}
    for index, name in enumerate(plain[:10]):
        stem, twin = name[:-1], {"1": "2", "a": "b"}.get(name[-1:])
        if twin and stem.isalpha() and stem + twin in index_of:
            return index, index_of[stem + twin]
    return None


def data_columns(names: Sequence[object]) -> list[int]:
    """All columns but the unnamed leading ones, which hold the row names of pandas or R."""
    for index, name in enumerate(names):
        if not _INDEX_NAME.fullmatch(plain_name(name)):
            return list(range(index, len(names)))
    return list(range(len(names)))


def choose_ends(names: Sequence[object], options: Options, origin: str) -> tuple[int, int, bool]:
    """Return the columns of the source and the target, and whether they are only a guess."""
    if options.columns is not None:
        if isinstance(options.columns, str) or len(options.columns) != 2:
            raise ValueError(f"columns must be a (source, target) pair, not {options.columns!r}")
        source, target = (find_column(choice, names, origin) for choice in options.columns)
        return source, target, False
    if ends := named_ends(names):
        return *ends, False
    weights = named_columns(names, _WEIGHT_NAMES[0])
    candidates = [index for index in data_columns(names) if index not in weights]
    if len(candidates) < 2:
        raise ValueError(f"{origin}: an edge list needs two columns of nodes, but has {names}")
    if len(candidates) > 2 and plain_name(names[candidates[0]]) in {
        "id",
        "index",
        "edge",
        "edgeid",
    }:
        raise ambiguous_ends(origin)
    return candidates[0], candidates[1], len(candidates) > 2


def ambiguous_ends(origin: str) -> ValueError:
    return ValueError(
        f"{origin}: it is ambiguous which two columns hold the nodes; pass columns=(source, target)"
        " (--columns) as names or numbers from 1, and put quotes around names with spaces"
    )


def choose_weight(
    names: Sequence[object], ends: Sequence[int], options: Options, origin: str
) -> tuple[int | None, bool]:
    """Return the column of the weights, if any, and whether it is only a guess.

    The guess is the column after the two ends, if it has no name of its own.
    """
    if options.weight is False:
        return None, False
    if options.weight_name is not None:
        return find_column(options.weight_name, names, origin), False
    for usual in _WEIGHT_NAMES:
        for index in named_columns(names, usual):
            if index not in ends:
                return index, False
    third = max(ends) + 1
    if third < len(names) and _AUTOMATIC_NAME.fullmatch(plain_name(names[third])):
        return third, True
    return None, False


def unused_note(names: Sequence[object], used: Collection[int | None]) -> list[str]:
    """Tell which columns played no part, and how to make one the weight."""
    unused = [str(names[index] or index + 1) for index in data_columns(names) if index not in used]
    listed = ", ".join(unused[:6]) + ", ..." * (len(unused) > 6)
    return [f"columns not used: {listed} (weight= or --weight picks the weights)"] if unused else []
