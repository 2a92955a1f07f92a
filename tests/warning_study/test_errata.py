"""Bundles that release 0.1.0 made from synthetic ratings: one for each of its faults, and some with none.

Each is named after the erratum that it meets. If a test fails, never make the archive again.
"""

import csv
import tarfile
from pathlib import Path

import pytest

from jobs.evidence.methods.warning_study import ERRATA
from services.digests import digest_json
from tests.evidence.test_exports import TOLD as TOLD_OF_EXPORTS
from tests.support.forgery import forge, forge_document
from tests.support.next_release import reword_everything

ARCHIVE = Path(__file__).with_name("ratings-0.1.0.tar.xz")
TOLD = {
    "none-or-unsure-as-event": "event: is '1', and recomputes as '0'",
    "none-or-unsure-as-event.refused": "'noen' may mean none",
    "answer-spelled-otherwise": "onset: is 98.0, and recomputes as 97.0",
    "onset-after-clip": "event: is '1', and recomputes as ''",
    "prefix-replaced-after-outcome": "warranted: is '1', and recomputes as ''",
    "first-outcome-rater-only": "(outcome_event_agreement), value: is 1.0, and recomputes as 0.5",
    "state-answer-read-as-no": "estimate: is 0.5, and recomputes as 0.666",
}
UNTOUCHED = ["consensus-with-every-caution", "state-sample-with-every-caution", "state-with-every-caution"]


@pytest.fixture
def bundle(name, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))  # where fresh pages are left
    with tarfile.open(ARCHIVE) as archive:
        members = [member for member in archive if member.name.split("/")[0] == name]
        archive.extractall(tmp_path, members, filter="data")
    return tmp_path / name


def test_every_erratum_has_a_bundle():
    assert {erratum.name for erratum in ERRATA} <= {*TOLD, *TOLD_OF_EXPORTS}


@pytest.mark.parametrize("name", TOLD)
def test_a_bundle_that_met_a_fault_is_told_which_figure_and_why(jobs, bundle, name):
    errata = jobs("verify", bundle, "--recompute", "--json", code=3).json()["errata"]
    assert {told["erratum"] for told in errata} == {name.removesuffix(".refused")}
    assert any(TOLD[name] in told["figure"] for told in errata)


@pytest.mark.parametrize("name", UNTOUCHED)
def test_any_other_passes_whatever_this_release_calls_its_cautions(jobs, bundle, monkeypatch):
    reword_everything(monkeypatch)
    assert jobs("verify", bundle, "--recompute", "--json").json()["errata"] == []


@pytest.mark.parametrize("name", ["consensus-with-every-caution"])
def test_a_forged_figure_is_not_put_down_to_an_erratum(jobs, bundle):
    forge_document(bundle, "consensus.json", lambda document: document["agreement"][0].update(value=0.9))
    assert jobs("verify", bundle, "--recompute", "--json", code=3).json()["errata"] == []


@pytest.mark.parametrize("name", ["consensus-with-every-caution"])
@pytest.mark.parametrize(
    ("column", "cells", "erratum"),
    [
        ("device", [".", "7"], "missing-code-as-value"),
        ("device", ["7.0", "7"], "id-written-twice"),
        ("t", ["1,125", "2.5"], "two-decimal-marks"),
    ],
)
def test_a_table_that_was_misread_and_is_refused_is_told_why(jobs, bundle, column, cells, erratum):
    rows = list(csv.DictReader((bundle / "inputs/manifest").read_text().splitlines()))
    lines = [";".join(rows[0])]
    for index, row in enumerate(rows):
        changed = row | {"pi": "0,5", column: cells[min(index, 1)]}
        lines.append(";".join(changed.values()))
    assert errata_with_manifest(jobs, bundle, lines) == {erratum}


@pytest.mark.parametrize("name", ["consensus-with-every-caution"])
def test_a_table_with_row_names_is_told_why(jobs, bundle):
    header, *rows = (bundle / "inputs/manifest").read_text().splitlines()
    lines = [f'"{number}",{row},' for number, row in enumerate(rows, start=1)]
    assert errata_with_manifest(jobs, bundle, [f"{header},note", *lines]) == {"cells-misread"}


def errata_with_manifest(jobs, bundle, lines):
    table = "\n".join(lines).encode()
    forge(bundle, "inputs/manifest", table)

    def repin(run):
        run["spec"]["inputs"]["manifest"]["size"] = len(table)
        run["run"] = digest_json(run["spec"])

    forge_document(bundle, "run.json", repin)
    errata = jobs("verify", bundle, "--recompute", "--json", code=3).json()["errata"]
    return {told["erratum"] for told in errata}
