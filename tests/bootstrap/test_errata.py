"""Bundles as release 0.1.0 wrote them: those that meet one of its faults are told why, and the rest pass."""

import csv
import io
import json

import numpy as np
import polars as pl
import pytest

from jobs.evidence.earlier import EarlierMethod
from services.digests import digest_json
from tests.support.forgery import forge, forge_document
from tests.support.tables import parquet, workbook

FLOAT32 = parquet(pl.DataFrame({"y": np.array([0.7, 0.7, 0.1, 0.9], dtype=np.float32)}))


def first_release_bundle(jobs, table, *flags):
    """Today's bundle, less what was added since, and with a CSV file quoted as it was then."""
    (jobs.folder / "table").write_bytes(table)
    jobs("submit", "bootstrap", "table", *flags, "--method", "rao-wu", "--resamples", 20, "--out", "old")
    bundle = jobs.folder / "old"
    first_method = EarlierMethod("bootstrap", 1)
    forge_document(bundle, "results.json", lambda now: first_method.align_documents("results.json", {}, now))

    with (bundle / "results.csv").open(newline="") as stream:
        rows = list(csv.reader(stream))
    first_method.align_tables("results.csv", [], rows)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([cell.replace("\r", "␍") for cell in row] for row in rows)
    forge(bundle, "results.csv", text.getvalue().replace("␍", "\r").encode())
    forge_document(bundle, "run.json", as_first_release)
    return bundle


def as_first_release(run):
    del run["spec"]["parameters"]["question"]["missing_values"]
    del run["spec"]["parameters"]["question"]["survey"]
    del run["unmet_gate_codes"]
    run["spec"]["method_version"] = 1
    run["environment"]["holdout-jobs"] = "0.1.0"
    run["run"] = digest_json(run["spec"])


def errata_told(jobs, bundle, code):
    verdict = jobs("verify", bundle, "--recompute", "--json", "--page", "fresh.html", code=code).json()
    return {each["erratum"] for each in verdict["errata"]}


@pytest.mark.parametrize(
    ("table", "y", "first_figure", "errata"),
    [
        (FLOAT32, "y >= 0.7", 1, {"float32-comparison"}),
        (workbook([["y"], ["2,5"], [1.125]]), "y", 1127.5, {"number-beside-text"}),
        (b'{"y": "2,5"}\n{"y": 1.125}', "y", 1127.5, {"number-beside-text"}),
        (b"y\n1\n.\n.a\n", "y IS NULL", 0, {"missing-code-as-value"}),
        (b'y\nSmoke?\n"{""ImportId"":""Q1""}"\nno\n', "y <> 'no'", 2, {"header-rows-as-data"}),
        # These meet no fault, so a changed figure is a forgery.
        (FLOAT32, "y * (y >= 0.6)", 9, set()),
        (workbook([["y"], ["2,5"], [1]]), "y", 9, set()),
        (b"y\nthe\nend\n.\n", "y = 'end'", 9, set()),
        (b"y\n0\n1\n-9\n", "y", 9, set()),
    ],
    ids=range(9),
)
def test_a_wrong_figure_is_put_down_only_to_a_fault_that_the_table_meets(
    jobs, table, y, first_figure, errata
):
    bundle = first_release_bundle(jobs, table, "--total", y)
    assert errata_told(jobs, bundle, code=0) == set()
    report = json.loads((bundle / "results.json").read_text())
    report["estimates"][f"total_{y}"]["estimate"] = first_figure
    forge(bundle, "results.json", json.dumps(report).encode())
    assert errata_told(jobs, bundle, code=3) == errata


@pytest.mark.parametrize(
    ("table", "erratum"),
    [(b"y;w\n1,125;0,5\n2.5;1,5\n", "two-decimal-marks"), (b"y,w\n1,1\n2,.\n", "missing-code-as-value")],
)
def test_a_table_that_was_misread_and_is_now_refused_is_told_why(jobs, table, erratum):
    bundle = first_release_bundle(jobs, b"y,w\n1,1\n2,2\n", "--total", "y", "--cluster", "w")
    forge(bundle, "inputs/table", table)
    forge_document(bundle, "run.json", lambda run: repin(run, size=len(table)))
    assert errata_told(jobs, bundle, code=3) == {erratum}


def repin(run, size):
    run["spec"]["inputs"]["table"]["size"] = size
    run["run"] = digest_json(run["spec"])


@pytest.mark.parametrize(
    ("group", "code", "errata"), [("a;=1+1", 0, set()), ("a\r=1+1", 3, {"unquoted-carriage-return"})]
)
def test_other_quoting_passes_and_a_split_row_is_told_why(jobs, group, code, errata):
    table = f'y,g\n1,"{group}"\n2,b\n'.encode()
    bundle = first_release_bundle(jobs, table, "--total", "y", "--by", "g")
    assert errata_told(jobs, bundle, code) == errata


def test_claiming_the_first_release_sheds_no_later_warning_in_silence(jobs):
    bundle = first_release_bundle(jobs, b"y\n1\n2\n3\n4\n-999\n-999\n", "--mean", "y")
    assert "-999" not in (bundle / "results.json").read_text().replace("−", "-")
    verdict = jobs("verify", bundle, "--recompute", "--json", "--page", "fresh.html").json()
    (told,) = [line for line in verdict["not_established"] if "every warning" in line]
    assert "999" in told
