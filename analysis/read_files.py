"""Check that every graph file in a folder gives the counts in the folder's expected.csv.

Where the column may_refuse says yes, a question that names an option counts too.

Usage: python analysis/read_files.py FOLDER
"""

import argparse
import csv
import sys
from pathlib import Path

import comeplus_ppl as cp


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds expected.csv: file,nodes,edges")
    folder = parser.parse_args().folder
    with open(folder / "expected.csv", encoding="utf-8", newline="") as file:
        expectations = list(csv.DictReader(file))

    print("| file | as expected | summary |\n|---|---|---|")
    n_wrong = 0
    for expected in expectations:
        try:
            graph = cp.read_graph(folder / expected["file"])
        except ValueError as error:
            is_right, summary = (
                expected.get("may_refuse") == "yes" and "=" in str(error),
                str(error),
            )
        else:
            counts = int(expected["nodes"]), int(expected["edges"])
            is_right, summary = (graph.n_nodes, graph.n_edges) == counts, graph.summary()
        n_wrong += not is_right
        print(f"| {expected['file']} | {'yes' if is_right else 'NO'} | {summary} |")
    return 1 if n_wrong else 0


if __name__ == "__main__":
    sys.exit(main())
