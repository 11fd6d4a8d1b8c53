"""A table gives the same counts however it was saved and whichever engine reads it, or names the cause."""

import csv
import gzip
import io
import pickle
import random
import re
import subprocess
import sys
import tracemalloc
from collections import Counter
from fractions import Fraction

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sympy

from docalc.data import progress
from docalc.data.reading import engine, files
from docalc.data.reading.bins import quantile_cuts
from docalc.data.reading.groups import first_mark
from docalc.data.reading.summaries import may_hold_mark
from docalc.data.table import Table
from docalc.errors import DataError, DocalcError

CLEAN = "X,Y,n\n0,no,30\n0,yes,10\n1,no,1486\n1,yes,5\n"
EXPECTED = {("0", "no"): 30, ("0", "yes"): 10, ("1", "no"): 1486, ("1", "yes"): 5}


def cells(counts, field="weights"):
    labels = [tuple(levels[k] for levels, k in zip(counts.levels, row, strict=True)) for row in counts.codes]
    return dict(zip(labels, getattr(counts, field).tolist(), strict=True))


@pytest.fixture(params=["held", "streamed", "streamed past a short sample", "by whole lines", "by lines in DuckDB"])
def read(request, tmp_path, monkeypatch):
    """Read text by each of the routes that files of different sizes take."""
    if request.param != "held":
        monkeypatch.setattr(files, "SMALL_BYTES", -1)
        monkeypatch.setattr("docalc.data.reading.scan._REPEATS", 0 if "lines" in request.param else 10**9)
    if "DuckDB" in request.param:
        monkeypatch.setattr("docalc.data.reading.scan._PYTHON_BYTES", -1)
    if "short" in request.param:
        monkeypatch.setattr("docalc.data.reading.scan.SAMPLE_ROWS", 1)

    def read(text, name="data.csv", **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode(options.get("encoding", "utf-8")))
        return Table.read(path, **options)

    return read


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("30\n", "30\n\n,,\n  \n"),
    "rows of separators": CLEAN + ",,\n , ,\n",
    "padding": CLEAN.replace(",", " ,\u00a0"),
    "padded quotes": CLEAN.replace(",no", ',  "no"'),
    "header case": CLEAN.replace("X,Y,n", " x ,y,N"),
    "title": "Smoking, 1964\n\n" + CLEAN,
    "padded title": "Smoking,,\nby ward,,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# made by hand\n" + CLEAN + "# the end\n",
    "trailing separator": CLEAN.replace("\n", ",\n").replace("n,\n", "n\n", 1),
    "wrapped header": '"ward\nname",X,Y,n\na,0,no,30\na,0,yes,10\na,1,no,1486\na,1,yes,5\n',
    "ratings": "mood,X,Y,n\nAverage,0,no,30\nAll,0,yes,10\nGood,1,no,1486\nGood,1,yes,5\n",
    "index column": ",X,Y,n\n0,0,no,30\n1,0,yes,10\n2,1,no,1486\n3,1,yes,5\n",
    "notes": 'X,Y,n,note\n0,no,30,"two\nlines, ""quoted"""\n0,yes,10,\n1,no,1486,\n1,yes,5,\n',
    "floats": "X,Y,n\n0.0,no,30.0\n0.0,yes,1e1\n1.0,no,1486.0\n1.0,yes,5.0\n",
    "decimal commas": "X;Y;n\n0;no;30,0\n0;yes;10\n1;no;1.486,0\n1;yes;5\n",
    "thousands": CLEAN.replace("1486", '"1,486.00"'),
    "spaced thousands": CLEAN.replace("1486", "1\u202f486"),
    "split and empty cells": CLEAN.replace("0,no,30", "0,no,12\n0,no,18\n1,no,0"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_spellings_of_one_table(read, text):
    counts = read(text, weight="n").counts(["X", "Y"])
    assert (cells(counts), counts.sample_size, counts.dropped) == (EXPECTED, 1531, 0)


REFUSED = {
    "": "is empty",
    "X,Y,n\n": "no rows",
    CLEAN.replace("X", "Xs"): "no column X. Its header is: Xs, Y, n. Did you mean Xs",
    "X,X,Y,n\n0,1,no,2\n": "column 1.*column 2",
    CLEAN + "1,No,2\n": "'no' and 'No' differ only in case|'No' and 'no' differ only in case",
    CLEAN + "1.0,no,2\n": "line 6, column X.*how the number is spelt",
    CLEAN + "Total,,1531\n": "line 6, column X: 'Total' marks a total row",
    CLEAN + "0,All,40\n1,All,1491\n": "total row",
    "site,X,Y,n\nTotal,0,no,1\nTotal,1,yes,2\na,0,no,1\nb,1,yes,2\n": "column site.*total row",
    "id,X,Y,n\n1,0,no,1\n2,1,yes,3\nMean,0.5,no,2\nSD,0.7,no,1\n": "line 4, column id: 'Mean' marks",
    "X;Y;n\n1.200;no;1\n800;no;1\n": "line 2, column X: 1.200 reads both",
    CLEAN + "True,no,2\n": "'1' and 'True' differ|'True' and '1' differ",
    CLEAN.replace("1486", "1.486"): "line 4, column n: 1.486 reads both as 1.486 and as 1486",
    CLEAN.replace("1486", '"1,486"'): "reads both",
    CLEAN.replace("30", "0.5").replace("10", '"0,5"'): "Use one mark",
    CLEAN.replace("10", "1O"): "line 3, column n: '1O' is neither",
    CLEAN.replace("10", "l0"): "'l0' is not a number",
    CLEAN.replace("10", "1_0"): "'1_0' is neither",
    CLEAN.replace("10", "inf"): "not a number",
    CLEAN.replace("10", "2024-01-03"): "not a number",
    CLEAN.replace("10", "3-Jan"): "not a number",
    CLEAN.replace("10", "1e999"): "too large",
    CLEAN.replace("10", "1/0"): "divides by zero",
    CLEAN.replace("10", "((9^99)^99)^99"): "Too many",
    CLEAN.replace("10", "len('a')"): "neither a number nor",
    CLEAN.replace("10", "n/a"): "missing cells: 1 in n .written 'n/a'; see line 3",
    CLEAN.replace("10", "-10"): "line 3, column n: the weight -10 is negative",
    CLEAN + ",no,1\n,NA,2\n": "2 in X .see line 6., 1 in Y .written 'NA'",
    CLEAN + "1,no\n": "line 6: the header has 3 cells, but this has 2",
    CLEAN + "1,no,2,5\n": "line 6: the header has 3 cells, but this has 4",
    CLEAN.replace("0,yes", '0,"yes'): "line 3.*quotation mark",
    CLEAN + "0,no,1\n" * 3 + "O,no,1\n": "line 9, column X: 'O' is the only cell that is no number",
    CLEAN + "1,no.,2\n": "differ only in case, spacing or a full stop",
    CLEAN + CLEAN: "header is repeated",
    "X,Y,n\n0,no,0\n": "add up to 0",
    CLEAN.replace("no", "né").encode("cp1252"): "--encoding",
    CLEAN.encode("utf-16-le"): "--encoding",
    gzip.compress(CLEAN.encode())[:-9]: "Cannot read",
    b"PK\x03\x04 broken": "as a workbook",
    b"PAR1 broken": "Cannot read",
}


@pytest.mark.parametrize(("text", "message"), REFUSED.items(), ids=range(len(REFUSED)))
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(DocalcError, match=message):
        read(text, weight="n").counts(["X", "Y"])


def test_options_settle_what_was_refused(read):
    for encoding in ("cp1252", "utf-16"):
        assert read(CLEAN.replace("no", "né"), weight="n", encoding=encoding).counts("Y").levels == (("né", "yes"),)
    assert cells(read(CLEAN.replace("1486", "1.486"), weight="n", decimal=",").counts("XY")) == EXPECTED
    assert cells(read(CLEAN.replace("X", "dose"), weight="n", columns={"X": "dose"}).counts("XY")) == EXPECTED
    counts = read(CLEAN + ",no,1\n2,NA,2\n,,\n", weight="n", missing="drop").counts("XY")
    assert (cells(counts), counts.dropped, counts.levels[0]) == (EXPECTED, 2, ("0", "1"))
    assert read("R\nNA\nEU\n1.1\n1.10\n", verbatim="R").counts("R").levels == (("1.1", "1.10", "EU", "NA"),)


def test_labels_stay_text_and_sort_as_a_reader_would(read):
    counts = read("A,B,C,D\n10,z10,None,Total\n-2,z2,T,Partial\n09,it's,F,Total\n0.5,z2,T,Partial\n").counts("ABCD")
    assert counts.levels == (("-2", "0.5", "09", "10"), ("it's", "z2", "z10"), ("F", "None", "T"), ("Partial", "Total"))


@pytest.mark.parametrize(
    ("cells", "options", "levels"),
    [
        ("1.200 800", {"decimal": ","}, ("800", "1200")),
        ("1.200 0,5", {}, ("0.5", "1200")),
        ("1,200 3,5", {}, ("1.200", "3.5")),
        ("1,200 800", {"decimal": "."}, ("800", "1200")),
        ("1.200 0.5", {}, ("0.5", "1.200")),
    ],
)
def test_labels_that_are_numbers_follow_the_decimal_mark(read, cells, options, levels):
    assert read("X;Y\n" + "".join(f"{x};0\n" for x in cells.split()), **options).counts("X").levels == (levels,)


def test_a_path_is_neither_a_pattern_nor_a_column(read):
    read("X,Y,n\n7,no,1\n", "c0=7/d1 it's.csv")
    assert cells(read(CLEAN, "c0=7/d[1] it's.csv", weight="n").counts("XY")) == EXPECTED


def test_exact_weights_and_symbols(read):
    counts = read("X,w\n0,1/3\n1,12.5%\n2,4.4e-06\n3,0.1\n3,0.2\n", weight="w").counts("X", exact=True)
    assert counts.weights.tolist() == [Fraction(1, 3), Fraction(1, 8), Fraction(44, 10**7), Fraction(3, 10)]
    assert counts.sample_size is None
    p, e = sympy.symbols("p E")
    counts = read("X,Y,w\n0,2,p*(1-E)\n1,0.1,p\n2,1,0.1\n3,1,-p^2+1\n", weight="w").counts("X", averaged="Y")
    assert counts.weights.tolist() == [p * (1 - e), p, sympy.Rational(1, 10), 1 - p**2]
    assert (counts.totals[1], counts.sample_size) == (p / 10, None)


def test_rows_take_python_values():
    p = sympy.Symbol("p")
    table = Table.from_rows(["X", "w"], [[0, p], [1.0, "1-p"], [2, 0.1], [2, Fraction(1, 3)]], weight="w")
    assert cells(table.counts("X")) == {("0",): p, ("1",): 1 - p, ("2",): sympy.Rational(13, 30)}
    with pytest.raises(DataError, match="Row 2 has 1 cells"):
        Table.from_rows(["X", "Y"], [[0, 1], [0]])


def test_a_forgotten_weight_is_noticed(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN)
    with pytest.raises(DataError, match="--weight n"):
        Table.read(tmp_path / "t.csv").counts("XY")
    with pytest.raises(DataError, match="--weight n"):
        Table.from_frame(pl.read_csv(tmp_path / "t.csv")).counts("X")
    for header in (["id", "X", "Y", "Freq", "rate"], ["", "X", "Y", "total", "pct"]):
        rows = [[k, k // 2, k % 2, 10 + k, k // 3] for k in range(4)]
        with pytest.raises(DataError, match=f"--weight {header[3]}"):
            Table.from_rows(header, rows).counts("XY")
    people = Table.from_rows(["id", "X", "weight"], [[k, k % 2, 60 + k] for k in range(6)])
    assert people.counts("X").sample_size == 6


def test_whole_percentages_are_no_sample():
    assert Table.from_rows(["X", "Percent"], [[0, 40], [1, 60]], weight="percent").counts("X").sample_size is None


@pytest.mark.parametrize("options", [{"weight": [1, 2]}, {"bins": 4}, {"columns": ["X"]}])
def test_options_of_the_wrong_type(options):
    with pytest.raises(DataError):
        Table.from_rows("X", [[0], [1]], **options)


def survey():
    rng = random.Random(1)
    rows = [
        [rng.randrange(3), rng.choice("ab"), round(rng.gauss(40, 9), 2), rng.gauss(0, 1), rng.randrange(5)]
        for _ in range(300)
    ]
    for row in rows[:20]:
        row[rng.randrange(5)] = None
    return rows


NAMES = ["X", "site.id", "age", "Y", "n"]
ROWS = survey()
BY_COLUMN = dict(zip(NAMES, map(list, zip(*ROWS, strict=True)), strict=True))


def dask_frame(columns=BY_COLUMN):
    import dask.dataframe as dd

    return dd.from_pandas(pd.DataFrame(columns), npartitions=3)


FRAMES = {
    "pandas": lambda: pd.DataFrame(BY_COLUMN),
    "categorical": lambda: pd.DataFrame(BY_COLUMN).astype({"X": "category", "site.id": "category"}),
    "nullable": lambda: pd.DataFrame(BY_COLUMN).convert_dtypes(),
    "polars": lambda: pl.DataFrame(BY_COLUMN),
    "lazy polars": lambda: pl.LazyFrame(BY_COLUMN),
    "pyarrow": lambda: pa.table(BY_COLUMN),
    "duckdb": lambda: duckdb.from_arrow(pa.table(BY_COLUMN)),
    "dask": dask_frame,
}


def check_survey(open_table):
    """Against plain loops over the rows."""
    complete = [row for row in ROWS if None not in row]
    weights, totals, squares = Counter(), Counter(), Counter()
    for x, site, age, y, n in complete:
        cell = (str(x), site, "<35" if age < 35 else "[35,44.5)" if age < 44.5 else ">=44.5")
        weights[cell] += n
        totals[cell] += n * y
        squares[cell] += n * y * y
    table = open_table(weight="n", missing="drop", bins={"age": [35, 44.5]})
    for exact in (False, True):
        table = pickle.loads(pickle.dumps(table)) if exact else table
        counts = table.counts(NAMES[:3], averaged="Y", exact=exact)
        assert cells(counts) == weights
        assert cells(counts, "totals") == pytest.approx(dict(totals))
        assert cells(counts, "squares") == pytest.approx(dict(squares))
        assert (counts.dropped, counts.sample_size) == (20, weights.total())
    assert cells(table.counts(["X"])) == {(str(x),): sum(row[4] or 0 for row in ROWS if row[0] == x) for x in range(3)}
    quartiles = open_table(missing="drop", bins={"age": 4}).counts(["age"])
    assert quartiles.levels == Table.from_rows(NAMES, ROWS, missing="drop", bins={"age": 4}).counts(["age"]).levels
    assert np.ptp(quartiles.weights) <= 2
    assert open_table().counts([]).sample_size == 300
    assert Counter(open_table().to_frame("polars").select(NAMES[:2]).rows()) == Counter(tuple(r[:2]) for r in ROWS)
    with pytest.raises(DataError, match=f"missing cells: {BY_COLUMN['Y'].count(None)} in Y"):
        open_table().counts([], averaged="Y")
    with pytest.raises(DataError, match=r"age is continuous.*--bin age=4"):
        open_table(missing="drop").counts(["age"])
    with pytest.raises(DataError, match="is negative"):
        open_table(weight="Y", missing="drop").counts(["X"])


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_frames(make):
    frame = make()
    check_survey(lambda **options: Table.from_frame(frame, **options))


@pytest.mark.parametrize("continental", [False, True])
def test_text_files(read, continental):
    text = io.StringIO()
    csv.writer(text, delimiter=";" if continental else ",").writerows([NAMES, *ROWS])
    spelt = re.sub(r"(?<=\d)\.", ",", text.getvalue()) if continental else text.getvalue()
    first = read(spelt)
    assert first.columns == tuple(NAMES)
    check_survey(lambda **options: read(spelt, f"{len(options)}{options.get('weight')}.csv", **options))


def test_parquet(tmp_path):
    pl.DataFrame(BY_COLUMN).write_parquet(tmp_path / "d[1].parquet")
    pl.DataFrame({"other": [1]}).write_parquet(tmp_path / "d1.parquet")
    check_survey(lambda **options: Table.read(tmp_path / "d[1].parquet", **options))


def opener(engine, columns, folder):
    """A function that opens these columns as a table. As text, they are too many for Python to hold."""
    frame = pd.DataFrame(columns)
    if engine in ("csv", "parquet"):
        getattr(frame.assign(note="x" * 90), f"to_{engine}")(folder / "data", index=False)
        return lambda **options: Table.read(folder / "data", **options)
    frame = {"pandas": frame.copy, "polars": lambda: pl.DataFrame(columns), "pyarrow": lambda: pa.table(columns)}.get(
        engine, lambda: dask_frame(columns)
    )()
    return lambda **options: Table.from_frame(frame, **options)


ENGINES = ["csv", "parquet", "pandas", "polars", "pyarrow", "dask"]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("names", [lambda k: f"p{k}", lambda k: "ab"[k % 2]], ids=["units", "sites"])
def test_a_total_row_is_found_deep_in_a_column_that_is_not_used(engine, names, tmp_path):
    columns = {"X": [k % 2 for k in range(4000)], "site": [names(k) for k in range(4000)], "town": ["Dallas"] * 4000}
    assert opener(engine, columns, tmp_path)().counts("X").sample_size == 4000
    columns["site"][3000] = " Grand TOTAL"
    open_table = opener(engine, columns, tmp_path)
    with pytest.raises(DataError, match="column site: 'Grand TOTAL' marks a total row"):
        open_table().counts("X")
    assert open_table(verbatim="site").counts("X").sample_size == 4000


@pytest.mark.parametrize(
    "word", ["Total", "subtotals", "Totaal", "SUM:", "Summe", "Gesamt", "All", "overall", "Mean", "Average"]
)
def test_the_quick_look_misses_no_mark(word):
    assert first_mark([word])
    for before in (0, *range(2**17 - 12, 2**17 + 1)):  # across the end of a buffer too
        assert may_hold_mark(io.BytesIO(b"," * before + word.encode()))
        assert may_hold_mark(io.BytesIO(b"," * before + f"\u00a0{word};2".encode()))
        assert not may_hold_mark(io.BytesIO(b"," * before + b"allowed,small consumer,meant"))


@pytest.mark.parametrize("engine", ENGINES)
def test_quantiles_of_many_values_are_exact_without_holding_them(engine, tmp_path):
    rng = np.random.default_rng(0)
    values = np.sort(np.concatenate([rng.normal(0, 3, 2000), 1000 + rng.random(2000), np.zeros(500)]))
    columns = {"A": values.tolist(), "n": rng.integers(3, size=len(values)).tolist()}
    cuts = quantile_cuts(*(np.array(column)[np.array(columns["n"]) > 0] for column in columns.values()), 7)
    wanted = Table.from_rows("An", zip(*columns.values(), strict=True), weight="n", bins={"A": cuts}).counts("A")
    assert cells(opener(engine, columns, tmp_path)(weight="n", bins={"A": 7}).counts("A")) == cells(wanted)


def test_a_pandas_index_is_read_and_unused_columns_are_not():
    frame = pd.DataFrame({"X": [0, 1, 1], "Y": [2.0, 3.0, 3.0]})
    assert cells(Table.from_frame(frame.value_counts().to_frame(), weight="count").counts("X")) == {
        ("0",): 1,
        ("1",): 2,
    }
    assert Table.from_frame(frame.assign(tags=[["a"]] * 3)).counts("X").sample_size == 3
    frame.loc["Total"] = frame.sum()
    with pytest.raises(DataError, match="total row"):
        Table.from_frame(frame).counts([], averaged="Y")


def test_a_wide_pandas_frame_is_not_copied():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(2, size=(50_000, 32))).add_prefix("C").assign(n=2, Y=rng.random(50_000))
    Table.from_frame(frame[:9]).counts(frame.columns[:2])  # imports are no part of the peak
    tracemalloc.start()
    counts = Table.from_frame(frame, weight="n").counts(frame.columns[:32], averaged="Y")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cells(counts.marginal(["C7"]), "totals")["1",] == pytest.approx(2 * frame.Y @ frame.C7)
    assert counts.sample_size == 100_000 and peak < 1.5 * frame.memory_usage().sum()


def test_dask_refuses_a_continuous_column_before_it_groups(monkeypatch):
    monkeypatch.delattr("docalc.data.reading.frames.Frame.group")
    with pytest.raises(DataError, match="Y is continuous"):
        Table.from_frame(dask_frame()).counts("XY")


def test_single_precision_labels_with_gaps():
    frame = duckdb.sql("SELECT x::FLOAT AS X FROM (VALUES (0.1), (NULL)) t(x)")
    assert Table.from_frame(frame, missing="drop").counts("X").levels == (("0.1",),)


def test_workbooks(tmp_path):
    book = openpyxl.Workbook()
    for row in [["A survey"], [], NAMES, *ROWS]:
        book.active.append([None, *row])
    book.create_sheet("Empty")
    book.create_sheet("Notes", 0)
    for row in (["Read me"], ["Collected in May"]):
        book["Notes"].append(row)
    book.save(tmp_path / "one.xlsx")
    check_survey(lambda **options: Table.read(tmp_path / "one.xlsx", **options))
    for row in (["Z", "W"], [1, 2]):
        book["Empty"].append(row)
    book.save(tmp_path / "two.xlsx")
    with pytest.raises(DataError, match="Sheet, Empty"):
        Table.read(tmp_path / "two.xlsx")
    assert Table.read(tmp_path / "two.xlsx", sheet="Empty").counts("Z").levels == (("1",),)


def test_quantiles_of_counts_are_those_of_their_rows():
    counted = [[age, n] for age, n in enumerate([5, 1, 1, 1, 1, 1, 9, 1], 20)]
    rows = [[age] for age, n in counted for _ in range(n)]
    wanted = {("<21",): 5, ("[21,26)",): 5, ("[26,27)",): 9, (">=27",): 1}
    assert cells(Table.from_rows(["A", "n"], counted, weight="n", bins={"A": 4}).counts("A")) == wanted
    assert cells(Table.from_rows(["A"], rows, bins={"A": 4}).counts("A")) == wanted


def test_seventy_columns_stay_sparse(read):
    rng = random.Random(2)
    names = [f"C{k}" for k in range(70)]
    rows = [tuple(rng.choices("01", k=70)) for _ in range(50)] * 2
    counts = read("\n".join(map(",".join, [names, *rows]))).counts(names)
    assert cells(counts) == Counter(rows)
    assert counts.codes.dtype == np.int8
    assert cells(counts.marginal(["C9", "C2"])) == Counter((row[9], row[2]) for row in rows)
    assert cells(Table.from_counts(counts).counts(names)) == Counter(rows)


def test_a_large_file_that_changes_is_not_misread(tmp_path):
    (tmp_path / "t.csv").write_text("X,Y\n" + "0,1\n1,1\n" * 60_000)
    table = Table.read(tmp_path / "t.csv")
    (tmp_path / "t.csv").write_text("Y,X\n0,1\n")
    with pytest.raises(DataError, match="has changed"):
        table.counts("X")


@pytest.mark.parametrize("copies", [1, 10_000])
def test_a_small_or_repetitive_file_needs_no_heavy_library(copies):
    script = "import sys, docalc; print(docalc.Table.read('-', weight='n').counts('X').weights, *sys.modules)"
    text = CLEAN + "0,no,0\n" * 5 * (copies - 1)
    shown = subprocess.run([sys.executable, "-c", script], input=text, text=True, capture_output=True, check=True)
    assert shown.stdout.startswith("[  40. 1491.]")
    assert not {"duckdb", "sympy", "narwhals", "tqdm"} & set(shown.stdout.split())


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_only_on_a_terminal(monkeypatch, terminal):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "PATIENCE", 0)
    assert list(progress.progress(range(3), "Working")) == [0, 1, 2]
    assert ("Working" in screen.getvalue()) == terminal


def test_groups_that_outgrow_the_low_memory_limit_are_counted_all_the_same():
    groups = 2_000_000
    query = f"SELECT count(*) FROM (SELECT range::VARCHAR AS label FROM range({groups}) GROUP BY label)"
    assert engine.answer("a file", query, lambda result: result.fetchall()) == [(groups,)]
