"""Whether the first row of an edge list names its columns or is an edge."""

import numpy as np

from .cells import MISSING, contains, number_cells
from .columns import Options, named_ends
from .table import Table, is_number


def is_usual_header(cells: list[str]) -> bool:
    """Whether cells name the two ends in words. Numbered names such as n1, n2 may be nodes."""
    ends = named_ends(cells)
    return ends is not None and cells[ends[0]][:-1] != cells[ends[1]][:-1]


def starts_with_header(table: Table, options: Options) -> bool:
    """Weigh the evidence, strongest first, and refuse if it leaves real doubt."""
    if options.header is not None:
        return options.header
    first = table.row(0)
    chosen = {str(name).lower() for name in (*(options.columns or ()), options.weight_name) if name}
    if any(cell.lower() in chosen and not cell.isdecimal() for cell in first):
        return True
    if len(first) > 2 and not first[0] and all(first[1:3]):  # above the row names of pandas or R
        return True
    if first == [str(index) for index in range(len(first))]:  # pandas' names, if the ids are text
        return len(table) > 2 and table.numeric_share(0, 1) == table.numeric_share(1, 1) == 0
    if any(map(is_number, first)) or MISSING.intersection(first[:2]):
        return False
    return _words_are_names(table, options)


def _words_are_names(table: Table, options: Options) -> bool:
    first = table.row(0)
    named = named_ends(first)
    words = [first[column] for column in named or (0, 1)]
    below = [table.columns[column][1:] for column in named or (0, 1)]
    if any(word in options.known for word in words):
        return False
    recurs = any(contains(cells, word) for cells in below for word in words)
    if is_usual_header(first):
        if recurs and len(first) == 2:  # "from to" in a network of words, or a repeated header
            raise _ambiguous(table)
        return True
    if recurs or len(table) == 1:
        return False
    if any(cell and table.numeric_share(column, 1) == 1 for column, cell in enumerate(first)):
        return True
    if named and not any(cell.startswith(words[0][:-1]) for cell in below[0][:100].to_pylist()):
        return True  # gene1, gene2 above names that do not start with gene
    _, sources, targets = number_cells(*below)
    degrees = np.bincount(np.concatenate([sources, targets]))
    if len(sources) >= 10 and (degrees[sources] + degrees[targets] > 2).all():
        raise _ambiguous(table)  # as an edge, it would be the only pair that is joined to no other
    return False


def _ambiguous(table: Table) -> ValueError:
    return table.error(
        0,
        f"it is ambiguous whether {table.row(0)[:4]} is a header or an edge; pass header=True or "
        "header=False (--header, --no-header)",
    )
