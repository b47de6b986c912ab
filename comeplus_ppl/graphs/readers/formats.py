"""Telling a file's format from its first bytes, or else from its name."""

import io
import re
import zipfile
from pathlib import PurePath

from .files import ZIP_MAGIC, blame

FORMATS = (
    *("edgelist", "matrix", "adjlist", "sif", "parquet", "arrow", "gml", "pajek", "graphml"),
    *("gexf", "json", "mtx", "mat", "npz", "npy", "edge_index"),
)
NETWORKX_ADJLIST = rb"#.*\n# GMT "

# A name that is not in FORMATS is that of a format which is refused.
_SIGNATURES = {
    "npy": rb"\x93NUMPY",
    "npz": re.escape(ZIP_MAGIC) + rb"(?s:.){26}\w+\.npy",
    "mat": rb"MATLAB \d\.\d MAT-file",
    "parquet": rb"PAR1\x15",
    "arrow": rb"ARROW1\0",
    "graphml": rb"\s*<(\?xml|!--|!DOCTYPE|graphml|gexf|html|graph\s)",
    "mtx": rb"(?i)\s*%+ *MatrixMarket",
    "pajek": rb"(?i)(\s*+%.*+)*+\s*\*(vertices|network|partition|vector)\b",
    "gml": rb"(?i)(\s*+(#|creator\s|version\s).*+)*+\s*graph\s*\[",
    "adjlist": NETWORKX_ADJLIST,
    "json": rb'\s*(\{\s*"|\[\s*[\[{])',
    "Graphviz DOT": rb"(?i)(\s*+(//|/\*|#).*+)*+\s*(strict\s+)?(di)?graph\b[^\n{,]*\s*\{",
    "UCINET DL": rb"(?i)\s*dl[\s,]+(n[rcm]?\s*=|n\s+\d|format)",
    "GUESS GDF": rb"(?i)\s*nodedef>",
    "Netdraw VNA": rb"(?i)\s*\*(node|tie) (data|properties)",
    "Network Workbench": rb"(?i)(\s*+#.*+)*+\s*\*nodes\b",
    "LEDA": rb"(\s*+#.*+)*+\s*LEDA\.GRAPH",
    "Tulip": rb"\s*\(tlp\b",
    "DIMACS": rb"(c\b.*+\n+)*+p +[a-z]+ +\d+ +\d+",
    "Trivial Graph Format": rb"(\d++( +[^\d\s].*+)?\n)++#\n\d",
    "graph6 or sparse6": rb">>(di)?(graph|sparse)6<<|:?[?-~]{20,}\n?\Z",
    "LGL": rb"(# \S+\n([^#\s]+\n)+){2}",
    "RDF": rb"(?i)(\s*+#.*+)*+\s*(@prefix |@base |prefix \w*: |<\w+:\S+> +<\S+> .*\.\s*\n)",
    "ARFF": rb"(?i)(\s*+%.*+)*+\s*@relation\s",
    "Mermaid": rb"\s*(graph|flowchart) (T[DB]|BT|LR|RL)\b",
    "Python tuples": rb"\[?\([^()\n]+, [^()\n]+\)(,?\n|, )\(",
    "Python pickle": rb"\x80[\x02-\x05]",
    "HDF5": rb"\x89HDF",
    "Excel 97 (.xls)": rb"\xd0\xcf\x11\xe0",
    "SQLite": rb"SQLite format 3\0",
    "R data": rb"(RD[AXB]\d\n)?X\n\0\0",
    "graph-tool": rb"\xe2\x9b\xbe gt",
    "Stata or SPSS": rb"<stata_dta>|\$FL[23]@",
    "PDF": rb"%PDF-\d",
    "PNG or JPEG": rb"\x89PNG|\xff\xd8\xff",
    "tar": rb"(?s:.){257}ustar[ \0]",
    "gzip without .gz in its name": rb"\x1f\x8b",
    "Zstandard, 7z or RAR": rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a",
    "binary data": rb"(?!PK|\xff\xfe|\xfe\xff)(?s:.){0,500}?\0(?s:.){0,500}?[\x01-\x08]",
}
_SUFFIXES = {
    **{name: name for name in ("adjlist", "sif", "gml", "graphml", "gexf", "mat", "json")},
    **dict.fromkeys(["dot", "gv"], "Graphviz DOT"),
    **dict.fromkeys(["g6", "s6"], "graph6 or sparse6"),
    **dict.fromkeys(["yaml", "yml"], "YAML"),
    **dict.fromkeys(["pkl", "pickle", "gpickle"], "Python pickle"),
    **{"adj": "adjlist", "tgf": "Trivial Graph Format", "lgl": "LGL", "metis": "METIS"},
    **{"ods": "OpenDocument", "rds": "R data", "dta": "Stata or SPSS", "pt": "PyTorch"},
}


def format_of(data: bytes, name: str, origin: str) -> str | None:
    """One of ``FORMATS``, or None for delimited text or a workbook. Refuses what is not read."""
    start = (
        data[:10_000].removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    )
    by_content = (format for format, pattern in _SIGNATURES.items() if re.match(pattern, start))
    by_name = (_SUFFIXES.get(suffix.lower()[1:]) for suffix in PurePath(name).suffixes[-2:])
    is_table = name.lower().endswith((".csv", ".tsv", ".txt"))
    format = next(by_content, None) or (None if is_table else next(filter(None, by_name), None))
    if format is None and _is_metis(data, start):
        format = "METIS"
    if format is None and data.startswith(ZIP_MAGIC):
        with blame(origin, "a damaged archive"):
            members = zipfile.ZipFile(io.BytesIO(data)).namelist()
        if "xl/workbook.xml" not in members:
            raise ValueError(f"{origin}: is a zip archive of {members[:5]}; unpack the one to read")
    if format and format not in FORMATS:
        raise ValueError(
            f"{origin}: its format, {format}, is not supported; unpack it or export it as CSV or "
            "GraphML, or load it in Python and pass the object"
        )
    return format


def _is_metis(data: bytes, start: bytes) -> bool:
    """Whether a line of the numbers of nodes and edges leads uneven lines, one for each node."""
    found = re.match(rb"(?:%.*+\n)*+ *(\d{1,9}) +(\d{1,12})( +[01]{1,3}( +\d+)?)? *\n", start)
    rows = start[found.end() :].split(b"\n")[:50] if found else []
    if not found or len({len(line.split()) for line in rows} - {0}) < 2:
        return False
    widths = [len(line.split()) for line in data.splitlines() if not line.startswith(b"%")][1:]
    n_nodes, n_ends = int(found[1]), 2 * int(found[2])
    has_ends = sum(widths) >= n_ends if found[3] else sum(widths) == n_ends  # then with weights
    return has_ends and len(widths) >= n_nodes and not any(widths[n_nodes:])
