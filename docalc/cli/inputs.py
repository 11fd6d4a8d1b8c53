"""From the words of a command to graphs, node sets and tables."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Container
from typing import TYPE_CHECKING, Any

from docalc import limits
from docalc.cli.usage import UsageError
from docalc.errors import DocalcError, listing
from docalc.graph.graph import Graph

if TYPE_CHECKING:
    from docalc.data.model import Model
    from docalc.data.table import Table

# Text has an arrow, a line break, or else punctuation and no file's suffix. So a mistyped name is never a graph.
_TEXT = r"[-–—−]>|<[-–—−]|[→←↔⟶⟵⟷\n]| -- |^\s*$|^(?!.*\.[A-Za-z]\w*$).*(?:[;{\[=]|\b[PE]\s*\()"
_SOURCE = r"(?s)(\s*P\s*\(.*?\))\s*=(.+)"


def chosen(options: Namespace, *names: str) -> dict[str, Any]:
    """Those of the options that were typed, so that the library's defaults hold for the others."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def at_most_one(options: Namespace, *names: str) -> None:
    typed = [f"--{name}" for name in names if getattr(options, name) not in (None, False)]
    if len(typed) > 1:
        raise UsageError(f"{typed[0]} and {typed[1]} do not go together. Leave one out.")


def text_of(word: str, encoding: str, flag: str) -> tuple[str, str | None]:
    """The text that a word is or names, and the name of its file. `flag` is the option that sets the encoding."""
    if word != "-" and not os.path.exists(word) and re.search(_TEXT, word):
        return word, None
    name = "standard input" if word == "-" else word
    try:
        with open(0 if word == "-" else word, encoding=encoding, closefd=word != "-") as file:
            text = file.read(limits.TEXT.most + 1)
            if len(text) > limits.TEXT.most and is_json(text):
                from docalc.io.json.reader import JSON

                text += file.read(JSON.most)
            return text, name
    except FileNotFoundError:
        raise DocalcError(f"There is no file {word}.{_nearest_file(word)}") from None
    except UnicodeError:
        raise DocalcError(
            f"{name} is not {encoding.removesuffix('-sig')} text. Name its encoding with {flag}."
        ) from None
    except (OSError, LookupError, ValueError) as error:
        raise DocalcError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from None


def _nearest_file(path: str) -> str:
    from difflib import get_close_matches
    from glob import glob

    folder, name = os.path.split(path)
    near = get_close_matches(name, sorted(glob("*", root_dir=folder or None)), n=1)
    return f" Did you mean {os.path.join(folder, near[0])}?" if near else ""


def is_json(text: str) -> bool:
    """A graph may also begin with a brace and a quoted name, but has no colon after it."""
    return text.lstrip().startswith("{") and bool(re.match(r'\s*\{\s*"\w+"\s*:', text))


def is_network(word: str) -> bool:
    return word.lower().endswith(".bif")


def graph_of(options: Namespace) -> Graph:
    return _graph_and_model(options)[0]


def _graph_and_model(options: Namespace) -> tuple[Graph, Model | None]:
    files = [
        options.graph,
        getattr(options, "file", ""),
        *(_source(w)[1] for w in getattr(options, "data", None) or ()),
    ]
    if files.count("-") > 1:
        raise UsageError("Only one input can be - (standard input).")
    if is_network(options.graph):
        from docalc.data.model import Model

        model = Model.read(options.graph, encoding=options.graph_encoding)
        return model.graph, model
    text, name = text_of(options.graph, options.graph_encoding, "--graph-encoding")
    if name and name.lower().endswith((".csv", ".tsv")):
        # Its cells would be read as nodes with no edges.
        raise UsageError(f"{name} is a table, and GRAPH must be a graph. Give the table with --data.")
    try:
        if is_json(text):
            from docalc.io.json.reader import load_graph

            return load_graph(text), None
        return Graph.parse(text), None
    except DocalcError as error:
        raise type(error)(f"{name or 'In the graph'}: {error}") from None


def nodes_of(graph: Graph, words: str | list[str] | None) -> list[str] | None:
    """The names in lists such as "A,B" and "{A, B}". A node's own name may hold commas."""
    if words is None:
        return None
    lists = [
        [word] if word in graph.index else word.strip().removeprefix("{").removesuffix("}").split(",")
        for word in ([words] if isinstance(words, str) else words)
    ]
    names = [name if name in graph.index else name.strip().strip('"') for names in lists for name in names]
    return [graph.node(name) for name in names if name]


def level_of(word: str | None) -> float | None:
    """0.95 or 95%."""
    try:
        return None if word is None else float(word.removesuffix("%")) / (100 if word.endswith("%") else 1)
    except ValueError:
        raise UsageError(f"--interval takes a level such as 0.95; got {word}. Put the query before it.") from None


def graph_and_data(options: Namespace) -> tuple[Graph, Model | Table | dict[str, Table] | None]:
    """The data are as `evaluate` takes them. Without any, a graph from a BIF file brings its own network."""
    graph, model = _graph_and_model(options)
    sources = [_source(word) for word in options.data or ()]
    for _, path in sources:
        if re.fullmatch(r"\w+[(\[].*[)\]]", path) and not os.path.exists(path):
            raise UsageError(f"--data takes files, and got {path}. Put a query before --data, or write TERM=FILE.")
    terms = [term for term, _ in sources if term]
    if len(sources) > max(1, len(terms)):
        raise UsageError('With several tables, say what each holds: --data "P(X,Z)=a.csv" "P(Y|do(Z))=b.csv".')
    if len(set(terms)) < len(terms):
        raise UsageError(f"A source is given twice, among {listing(terms)}. Put its rows in one table.")
    if all(is_network(path) for _, path in sources):
        for name in chosen(options, "weight", "column", "bin", "missing", "verbatim", "decimal", "separator", "sheet"):
            raise UsageError(f"--{name} is about a table, and there is none. Give one with --data.")
    if not sources:
        return graph, model
    if not terms and is_network(sources[0][1]):
        from docalc.data.model import Model

        return graph, Model.read(sources[0][1], **chosen(options, "encoding"))
    tables = _tables(graph, [path for _, path in sources], options)
    return graph, dict(zip(terms, tables, strict=True)) if terms else tables[0]


def _source(word: str) -> tuple[str | None, str]:
    found = None if os.path.exists(word) else re.fullmatch(_SOURCE, word)
    return (found[1], found[2]) if found else (None, word)


def _tables(graph: Graph, paths: list[str], options: Namespace) -> list[Table]:
    from docalc.data.reading.files import open_file, source_in
    from docalc.data.table import Table

    weights = options.weight or [None]
    if len(weights) not in (1, len(paths)):
        raise UsageError(f"Give --weight once, or once for each table; got {len(weights)} for {len(paths)}.")
    for path in filter(is_network, paths):
        raise UsageError(f"The network {path} holds every source. Give it alone: --data {path}.")
    separator = {"tab": "\t", "\\t": "\t"}.get(options.separator, options.separator)
    files = [open_file(path) for path in paths]
    opened = [source_in(file, options.encoding or "utf-8-sig", separator, options.sheet) for file in files]
    plain = [Table(source, file.name, {}) for file, (source, _) in zip(files, opened, strict=True)]
    columns = {graph.node(node): column for node, column in _pairs(options.column, "--column NODE=COLUMN")}
    bins = {column: _bins(column, wanted) for column, wanted in _pairs(options.bin, "--bin COLUMN=N")}

    def concerns(table: Table, name: str, mapped: Container[str] = ()) -> bool:
        """An option goes to the tables that have its column. If none does, each gets it, and the first says so."""
        return (
            name in mapped or table.has(name) or not any(t.has(name) or t.has(columns.get(name, name)) for t in plain)
        )

    tables = []
    for k, (table, (source, found)) in enumerate(zip(plain, opened, strict=True)):
        mapped = {node: column for node, column in columns.items() if concerns(table, column)}
        own: Any = chosen(options, "missing", "decimal") | {
            "weight": weights[k % len(weights)] or None,
            "columns": mapped,
            "bins": {column: wanted for column, wanted in bins.items() if concerns(table, column, mapped)},
            "verbatim": [column for column in options.verbatim or () if concerns(table, column, mapped)],
        }
        tables.append(Table(source, table.name, own, semicolons=found == ";"))
    return tables


def _pairs(words: list[str] | None, usage: str) -> list[tuple[str, str]]:
    for word in words or ():
        if "=" not in word.strip("="):
            raise UsageError(f"Write {usage}; got {word}.")
    return [(name.strip(), value.strip()) for name, _, value in (word.partition("=") for word in words or ())]


def _bins(column: str, wanted: str) -> int | list[float]:
    try:
        return int(wanted) if wanted.isdecimal() else [float(cut) for cut in wanted.removesuffix(",").split(",")]
    except ValueError:
        raise UsageError(f"Write --bin {column}=4 for bins, or --bin {column}=30,50 for cuts; got {wanted}.") from None
