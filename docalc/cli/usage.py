"""What can be typed: a table of commands and their options. Only the chosen command's parser is built."""

from __future__ import annotations

import argparse
import os
import sys
from functools import partial
from typing import Any, Final, NamedTuple, NoReturn

from docalc import __version__
from docalc.errors import DocalcError, suggestion

Option = tuple[list[str], dict[str, Any]]


class UsageError(DocalcError):
    """Words that are no docalc command."""


class Command(NamedTuple):
    """Its work is done by the function of its name in `commands`."""

    summary: str
    options: list[Option]
    statuses: str
    examples: list[str]


def _option(spelling: str, meaning: str, **settings: Any) -> Option:
    """`spelling` is as the help shows it: "GRAPH", "[QUERY]", "--proof", "-o --output FILE", "--given TERM..."."""
    *flags, last = spelling.split()
    if last.startswith("-"):
        return [*flags, last], {"help": meaning, "action": "store_true"} | settings
    if flags:
        action = "append" if last.endswith("...") else "store"
        return flags, {"help": meaning, "action": action, "metavar": last.removesuffix("...")} | settings
    name = last.strip("[]")
    return [name.lower()], {"help": meaning, "metavar": name, "nargs": None if name == last else "?"}


_GRAPH = _option("GRAPH", "a file (docalc, DAGitty, DOT, GML, BIF or JSON), the text itself, or - for standard input")
_QUERY = _option("[QUERY]", "an expression; by default the effect of the graph's [exposure] on its [outcome]")
_GIVEN = _option("--given TERM...", 'a source of data, such as "P(Y|do(Z))"; repeat it for each, or say experiments')
_ASSUME = _option("--assume CLAIM...", 'a claim to take as true, such as "monotone(X,Y)" or "Y_x _||_ X"; repeatable')
_BUDGET = _option("--budget N", "the work that a search may do before it answers undecided", type=int)
_HTML = _option("--html FILE", "also write a report: one page, with pictures, that works offline")
_LIMIT = _option("--limit N", "list at most so many (default %(default)s)", type=int, default=50)
_EXCLUDE = _option("--exclude NODES...", "nodes that must not be used")
_OUTPUT = _option("-o --output FILE", "write to this file, in the format of its suffix, and not to standard output")
_PROOF = [
    _option("--proof", "show the proof, as a derivation that `docalc verify` reads"),
    _option("--full", "show the proof with every kernel step on a line of its own"),
    _option("--latex", "write formulas and the proof as LaTeX"),
    _option("--save FILE", "write the proof and its graph for `docalc verify`: as a derivation, or to .json or .tex"),
]
_EFFECT = [
    _GRAPH,
    _option("[EXPOSURE]", "nodes, with commas between them; by default those marked [exposure]"),
    _option("[OUTCOME]", "likewise; by default those marked [outcome]"),
]
_SETS = [
    _option("--include NODES...", "nodes that every set must hold"),
    _EXCLUDE,
    _option("--all", "list all sets, and not only the minimal ones"),
    _LIMIT,
]
_TABLES = [
    _option(
        "--data [TERM=]FILE",
        "CSV, TSV, Parquet, xlsx, a BIF network, or - for standard input; with several, each names its source term",
        action="extend",
        nargs="+",
    ),
    _option("--weight COLUMN...", 'the counts or probabilities: once for all tables, or once for each ("" for none)'),
    _option("--column NODE=COLUMN...", "the column of a node that goes by another name in the table; repeatable"),
    _option("--bin COLUMN=N...", "cut a numeric column into N quantile bins, or at cut points: age=30,50 or age=50,"),
    _option("--missing ACTION", "refuse (the default) or drop the rows that lack a cell", choices=["refuse", "drop"]),
    _option("--verbatim COLUMN...", "take each cell of this column as a label, whatever it looks like; repeatable"),
    _option("--decimal MARK", "the decimal mark, . or , where the numbers do not show it", choices=[".", ","]),
    _option("--separator MARK", "what stands between cells, such as ; or tab, if it is not found"),
    _option("--encoding NAME", "the tables' encoding, such as cp1252 (default UTF-8)"),
    _option("--sheet NAME", "the sheet of a workbook"),
]
_INTERVAL = [
    _option("--interval LEVEL", "add a bootstrap interval, at the level 0.95 unless another follows",
            nargs="?", const="0.95"),
    _option("--replicates N", "the number of bootstrap replicates (default 1000)", type=int),
    _option("--seed N", "the bootstrap's seed (default 0)", type=int),
]  # fmt: skip
_EVERYWHERE = [
    _option("--json", "print the result, or the error, as JSON"),
    _option("--graph-encoding NAME", "the graph file's encoding (default UTF-8)", default="utf-8-sig"),
]
_FRONT_DOOR, _BOW, _FORK = '"X -> Z -> Y; X <-> Y"', '"X -> Y; X <-> Y"', '"A -> X -> Y; A -> B -> Y"'
_ANY = "0 there is one, 1 there is none"

COMMANDS: Final = {
    "identify": Command(
        "find a formula for a query, with its proof, or show that there is none",
        [
            _GRAPH,
            _QUERY,
            _GIVEN,
            *_PROOF,
            _option("--counterexample", "if it is unidentifiable, show two models that differ on it"),
            _option("--remedies", "if it is not identified, show what would identify it"),
            _BUDGET,
            _HTML,
        ],
        "0 identified, 1 unidentifiable, 3 undecided",
        [
            f'{_FRONT_DOOR} "P(y|do(x))" --proof',
            f'{_BOW} "P(y|do(x))" --counterexample --remedies',
            '"X -> Z -> Y" "P(y|do(x))" --given "P(X,Z)" --given "P(Z,Y)"',
        ],
    ),
    "evaluate": Command(
        "identify a query, and compute it from tables or a Bayesian network",
        [_GRAPH, _QUERY, *_TABLES, _option("--exact", "compute in fractions"), *_INTERVAL, _HTML],
        "0 computed, 1 unidentifiable, 3 undecided",
        [
            'examples/smoking.dag "P(Y=1|do(X=1))" --data examples/smoking.csv --weight n',
            'examples/smoking.dag "ATE(X,Y)" --data examples/smoking.csv --weight n --interval 0.95',
        ],
    ),
    "bounds": Command(
        "bound a query that the data do not identify: in numbers, or without data in formulas",
        [
            _GRAPH,
            _QUERY,
            *_TABLES,
            _ASSUME,
            _option("--given TERM...", "without data, a source that the formulas may use; repeatable"),
            _option("--relax", "if no model fits the data, use the nearest data that one does"),
            *_INTERVAL,
            _HTML,
        ],
        "0 bounded",
        [
            f'{_BOW} "P(Y=1|do(X=1))"',
            '"X -> Y" "PN(X,Y)" --data examples/smoking.csv --weight n',
        ],
    ),
    "independent": Command(
        "decide an independence claim, ordinary or counterfactual",
        [_GRAPH, _option("CLAIM", 'such as "Y _||_ X | Z" or "Y_x _||_ X"'), _HTML],
        "0 it holds, 1 it does not",
        ['"X -> Z -> Y" "Y _||_ X | Z"', f'{_FRONT_DOOR} "Y_x _||_ X"'],
    ),
    "verify": Command(
        "check each step of a derivation, or replay a saved proof",
        [
            _option("[GRAPH]", "a file or the text itself; it can be left out if FILE states its graph"),
            _option("FILE", "a derivation or a JSON proof: a file, the text itself, or - for standard input"),
            _option("--encoding NAME", "FILE's encoding (default UTF-8)", default="utf-8-sig"),
            _BUDGET,
            _HTML,
        ],
        "0 valid, 1 invalid, 3 undecided",
        ["examples/front-door.derivation", f'{_FRONT_DOOR} "P(z|do(x)) = P(z|x) [rule 2]"'],
    ),
    "equal": Command(
        "prove two expressions equal in a graph, or find a model where they differ",
        [_GRAPH, _option("LEFT", "an expression"), _option("RIGHT", "another"), _ASSUME, *_PROOF, _BUDGET, _HTML],
        "0 equal, 1 not equal, 3 undecided",
        ['"Z -> X -> Y; Z -> Y" "P(y|do(x))" "sum_z P(y|x,z) P(z)" --proof'],
    ),
    "simplify": Command(
        "shorten an expression",
        [_GRAPH, _option("EXPRESSION", "what to shorten"), *_PROOF, _BUDGET],
        "0 done",
        ['"X -> Z -> Y" "sum_z P(y|x,z) P(z|x)" --proof'],
    ),
    "check": Command(
        "test the graph's implied independences on a table",
        [_GRAPH, *_TABLES, _option("--level ALPHA", "the level of the test (default 0.05)", type=float), _HTML],
        "0 consistent, 1 rejected, 3 undecided",
        ['"X -> Z -> Y" --data examples/smoking.csv --weight n'],
    ),
    "adjust": Command(
        "list the sets to adjust for, test one, or find the optimal one",
        [
            *_EFFECT,
            _option("--test NODES", 'test this set ("" is the empty one), or else the nodes marked [adjusted]',
                    nargs="?", const=True),
            _option("--optimal", "find the set whose estimate is the most precise"),
            _option("--direct", "for the direct effect, and not the total one"),
            *_SETS,
        ],
        "0 a set suffices, 1 none does",
        [f"{_FORK} X Y", f"{_FORK} X Y --test B", f"{_FORK} X Y --optimal --exclude B"],
    ),
    "frontdoor": Command("list the front-door sets", [*_EFFECT, *_SETS], _ANY, [f"{_FRONT_DOOR} X Y"]),
    "instruments": Command(
        "list the instruments and conditional instruments",
        [*_EFFECT, _option("--plain", "leave out those that need conditions"), _EXCLUDE, _LIMIT],
        _ANY,
        ['"Z -> X -> Y; X <-> Y" X Y'],
    ),
    "paths": Command(
        "list the paths between two nodes, and what blocks each",
        [
            *_EFFECT,
            _option("--given NODES...", "the conditions; by default the nodes marked [adjusted]"),
            _option("--kind KIND", "all (the default), causal or back-door"),
            _option("--open", "only the open paths"),
            _LIMIT,
        ],
        _ANY,
        [f"{_FORK} X Y --given B"],
    ),
    "implications": Command(
        "list the independences that the graph implies",
        [_GRAPH, _option("--kind KIND", "pairs (the default), local, or minimal for every minimal set"), _LIMIT],
        _ANY,
        [_FORK],
    ),
    "remedies": Command(
        "find the measurement, absent edge or experiment that would identify a query",
        [_GRAPH, _QUERY, _EXCLUDE, _option("--limit N", "list at most so many of each kind", type=int), _BUDGET],
        "0 there is one or none is needed, 1 there is none, 3 undecided",
        [f'{_BOW} "P(y|do(x))"'],
    ),
    "convert": Command(
        "write a graph in another notation",
        [_GRAPH, _option("-f --format FORMAT", "docalc (the default), dagitty, dot or json"), _OUTPUT],
        "0 done",
        [f"{_FRONT_DOOR} --format dagitty", "examples/smoking.dag -o smoking.dot"],
    ),
    "draw": Command(
        "draw a graph, a mutilation, a twin network, an open path or a hedge",
        [
            _GRAPH,
            _OUTPUT,
            _option("-f --format FORMAT", "svg (the default), png, pdf, dot or tikz"),
            _option("--incoming NODES...", "grey the arrowheads at these nodes"),
            _option("--outgoing NODES...", "grey the arrows out of these nodes"),
            _option("--twin NODES...", "add a world in which these nodes are set; repeat it for more worlds"),
            _option("--claim CLAIM", "show where this independence is decided, and any open path"),
            _option("--query QUERY", "show this query, and any hedge that keeps it from being identified"),
        ],
        "0 done",
        [f"{_FRONT_DOOR} --twin X -o twin.dot", f'{_BOW} --query "P(y|do(x))" -o hedge.svg'],
    ),
}  # fmt: skip


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(
            f"{message[0].upper()}{message[1:]}{'' if message[-1] in '.?' else '.'} See {self.prog} --help."
        )


def read_arguments(words: list[str]) -> tuple[str, argparse.Namespace]:
    """The command's name and options. Help and the version are printed here, and end in SystemExit."""
    name, *rest = words or ["--help"]
    if name == "help" and rest:
        name, rest = rest[0], ["--help"]
    if name in ("--help", "-h", "help", "--version"):
        print(f"docalc {__version__}" if name == "--version" else _overview())
        sys.exit(0 if words else 2)
    if name not in COMMANDS:
        raise UsageError(f"There is no command {name}. {suggestion(name, COMMANDS)} See docalc --help.")
    parser, flags = _parser(name)
    options, unknown = parser.parse_known_intermixed_args(rest)
    for word in unknown[:1]:
        if word.startswith("--"):
            parser.error(f"There is no option {word}. {suggestion(word.partition('=')[0], flags)}")
        if "--data" in flags and os.path.isfile(word):
            parser.error(f"Did not expect {word}. Give a table as --data {word}")
        parser.error(f"Did not expect {word}. Put quotes around a graph or an expression, and -- before a leading -")
    return name, options


def _parser(name: str) -> tuple[_Parser, list[str]]:
    summary, options, statuses, examples = COMMANDS[name]
    positionals = [s["metavar"] if s["nargs"] is None else f"[{s['metavar']}]" for f, s in options if f[0][0] != "-"]
    parser = _Parser(
        prog=f"docalc {name}",
        usage=f"docalc {name} {' '.join(positionals)} [options]",
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog="examples:\n"
        + "".join(f"  docalc {name} {example}\n" for example in examples)
        + f"\nexit status: {statuses}; 2 bad input",
        # Asking for the terminal's width would import shutil, and with it three compression libraries.
        formatter_class=partial(argparse.RawDescriptionHelpFormatter, width=80, max_help_position=26),
        allow_abbrev=False,
    )
    for flags, settings in (*options, *_EVERYWHERE):
        parser.add_argument(*flags, **settings)
    return parser, [flags[-1] for flags, _ in (*options, *_EVERYWHERE) if flags[0][0] == "-"]


def _overview() -> str:
    commands = "\n".join(f"  {name:<13} {command.summary}" for name, command in COMMANDS.items())
    examples = "\n".join(f"  docalc {name} {COMMANDS[name].examples[0]}" for name in ("identify", "evaluate", "adjust"))
    return f"""usage: docalc COMMAND GRAPH ... [--json]

Do-calculus and counterfactuals, with evidence for every answer.

commands:
{commands}

examples:
{examples}

GRAPH is a file, the text itself, or - for standard input.
exit status: 0 yes, 1 no, 2 bad input, 3 undecided
See also: docalc COMMAND --help, docalc --version"""
