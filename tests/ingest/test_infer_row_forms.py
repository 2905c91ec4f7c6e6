"""Tables whose rows name their quantities, and rows in the syntax of other tools. All input is synthetic."""

import io
import json
import zipfile

import pytest

from tests.support.folders import SERIES, TIMES, ingest_folders, lines

SECONDS = list(TIMES.values())
MILLISECONDS = [round(1000 * time_s) for time_s in SECONDS]
SPEEDUPS = [round(TIMES[1] / time_s, 3) for time_s in SECONDS]
EFFICIENCIES = [round(gain / workers, 3) for gain, workers in zip(SPEEDUPS, TIMES, strict=True)]
PAIRS = [list(pair) for pair in TIMES.items()]
PAIRS_IN_MS = [list(pair) for pair in zip(TIMES, MILLISECONDS, strict=True)]


def wide(header, rows, corner=""):
    table = {corner: [header.format(w=w) for w in TIMES], **rows}
    return {"r.csv": "".join(f"{name},{','.join(map(str, cells))}\n" for name, cells in table.items())}


def ods(*rows):
    def cell(value):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return f"<table:table-cell office:value-type={kind}><text:p>{value}</text:p></table:table-cell>"

    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {names}><office:body><office:spreadsheet><table:table table:name="A">'
            f"{body}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return data.getvalue()


ONE_SERIES = {
    "a unit in a row's name": wide("{w} threads", {"OpenMP (ms)": MILLISECONDS}),
    "a unit above the names": {
        "r.csv": "Name (time in ms),threads,Median\n" + "".join(f"sort,{w},{t}\n" for w, t in PAIRS_IN_MS)
    },
    "a row of speedups": wide("{w} threads", {"time (ms)": MILLISECONDS, "speedup": SPEEDUPS}),
    "a row of rates": wide("{w} procs", {"Time": SECONDS, "GFLOPS": [round(90 / t, 2) for t in SECONDS]}),
    "the rows of the shell's time": wide(
        "{w} threads", {"real": SECONDS, "user": [8.11, 8.52, 9.63, 11.94], "sys": [0.01, 0.02, 0.04, 0.08]}
    ),
    "rows in Spanish": wide("{w} hilos", {"Tiempo": SECONDS, "Aceleración": SPEEDUPS}),
    "a textbook's rows": wide("p={w}", {"T(p)": SECONDS, "S(p)": SPEEDUPS, "E(p)": EFFICIENCIES}),
    "a textbook's rows below p": wide("{w}", {"Tp": SECONDS, "Sp": SPEEDUPS}, "p"),
    "a size before the quantity": wide(
        "{w} threads", {"1000,Time (ms)": MILLISECONDS, "1000,Speedup": SPEEDUPS}, "size,metric"
    ),
    "an optimised variant": wide("mpi opt {w} (s)", {"500": SECONDS}, "particles"),
    "a setting above the table": {
        "r.txt": "# amr.ref_ratio = 4 4\n" + lines("{w}  {t}", "# nodes  mean\n"),
    },
    "an OpenDocument sheet": {"r.ods": ods(["threads", "time (s)"], *PAIRS)},
    "a note below": {
        "r.ods": ods(["threads", "time"], *PAIRS_IN_MS, [], ["Time is always given in milliseconds"])
    },
    "a note beside": {"r.ods": ods(["threads", "time", "", "times in ms"], *PAIRS_IN_MS)},
    "units without a header": {"r.csv": "threads,time,\n" + "".join(f"{w},{t},ms\n" for w, t in PAIRS_IN_MS)},
    "a split frame": {
        "r.json": json.dumps({"columns": ["threads", "time"], "index": [0, 1, 2, 3], "data": PAIRS})
    },
    "JSON rows": {"r.json": json.dumps([["threads", "time"], *PAIRS])},
    "JSON pairs": {"times.json": json.dumps(PAIRS, indent=1)},
    "LaTeX rows": {
        "r.txt": lines(
            r"{w} & ${t}$ & {gain:.2f} \\ \hline", "\\textbf{Threads} & Time (s) & Speedup \\\\\n\\hline\n"
        )
    },
    "LaTeX rows without a header": {"times.txt": lines(r"{w} & {t} \\")},
    "colons": {"r.txt": lines("1000:{w}:{t}", "size:threads:time\n")},
    "coordinates": {"times.txt": lines("({w},{t})")},
    "Python's lists": {"r.txt": f"threads = {list(TIMES)}\ntimes = {SECONDS}\n"},
    "NumPy's arrays": {"r.txt": f"threads: [ 1  2  4  8]\ntimes: [{' '.join(map(str, SECONDS))}]\n"},
    "colons and trailing spaces": {"r.txt": lines("1000:{w}:{t} ", "size:threads:time \n")},
    "one GPU on each node": {"r.csv": lines("{w},1,{t}", "nodes,gpus,time\n")},
    "a share without a header": {
        "r.csv": "".join(f"{w},{48000 // w},48000,{t}\n" for w, t in TIMES.items()),
    },
}
OTHERS = {
    "a set time": {
        "r.json": json.dumps([{"threads": w, "measurementTime": "10 s", "score": t} for w, t in PAIRS])
    },
    "a list below a title": {"r.txt": f"Results\ntimes: [ {' '.join(map(str, SECONDS))} ]\n"},
    "two units": wide("{w} threads", {"omp (ms)": MILLISECONDS, "mpi (s)": [t + 0.4 for t in SECONDS]}),
    "kinds of memory": wide(
        "{w} threads (s)", {"shared memory": SECONDS, "global memory": [2 * t + 1 for t in SECONDS]}
    ),
    "serial rows without a count": {
        "r.txt": "s,small,9.013\ns,small,9.013\ns,big,90.13\ns,big,90.13\n"
        + lines("par,small,{w},{t}")
        + "".join(f"par,big,{w},{10 * t:.2f}\n" for w, t in TIMES.items())
    },
    "GPUs per node": {"r.csv": "nodes,gpus per node,time\n1,2,8.2\n2,2,4.4\n2,4,2.5\n"},
}


@pytest.fixture(scope="module")
def rows_of(tmp_path_factory):
    rows = ingest_folders(tmp_path_factory.mktemp("forms"), ONE_SERIES | OTHERS)
    return lambda name: sorted(row[1:5] for row in rows if row[0] == name and row[3])


@pytest.mark.parametrize("name", ONE_SERIES)
def test_the_series_is_found(rows_of, name):
    assert rows_of(name) == [pytest.approx(row) for row in SERIES]


@pytest.mark.parametrize("name", ["two units", "a set time", "a list below a title"])
def test_what_is_unclear_gives_no_time(rows_of, name):
    assert rows_of(name) == []


def test_a_variant_may_be_named_as_a_quantity_is(rows_of):
    assert [row[0] for row in rows_of("kinds of memory")] == sorted([*TIMES] * 2)


def test_serial_rows_may_lack_the_column_of_workers(rows_of):
    assert [row[:3] for row in rows_of("serial rows without a count") if row[1] == 2] == [
        (1, 2, 9.013),
        (1, 2, 90.13),
    ]


def test_the_gpus_of_each_node_are_multiplied_by_the_nodes(rows_of):
    assert [row[::2] for row in rows_of("GPUs per node")] == [(2, 8.2), (4, 4.4), (8, 2.5)]
