"""A frozen snapshot's sentences and hashes, across releases."""

import json

import pytest

from jobs.formats.snapshot import fingerprint
from jobs.notes.fields import CODE_FIELDS
from tests.support.forgery import forge, forge_document, objects_in
from tests.support.next_release import NEW_WORDS, rename_release, reword_everything
from tests.support.studies import Study

FREEZE_REPORT = "provenance/positive-holdout-freeze.json"
EVALUATE = "submit", "evaluate-positive-holdout", "frozen"
OF_THE_FREEZE = [
    {"code": "no-prior-holdout", "values": {}},
    {"code": "no-acquisition-record", "values": {}},
    {"code": "repeated-crop-images", "values": {"crops": 1}},
]


@pytest.fixture
def study(jobs, tmp_path):
    """It is frozen into `frozen`, and two of its crops have one image."""
    study = Study(tmp_path).declare_predictions()
    with study.edit_manifest("candidates") as records:
        records[1].update(image=records[0]["image"], image_sha256=records[0]["image_sha256"])
    jobs("submit", "freeze-positive-holdout", "--out", "frozen")
    return study


def without_codes(report):
    for holder in objects_in(report):
        for field in CODE_FIELDS.values():
            holder.pop(field, None)


@pytest.mark.parametrize("frozen_by", ["0.1.0", "this release"])
def test_a_later_release_evaluates_a_snapshot_in_its_own_words(jobs, study, tmp_path, monkeypatch, frozen_by):
    if frozen_by == "0.1.0":
        forge_document(tmp_path / "frozen", FREEZE_REPORT, without_codes)
    assert jobs(*EVALUATE, "--out", "today", "--json").json()["limitation_codes"][-3:] == OF_THE_FREEZE

    reword_everything(monkeypatch)
    rename_release(monkeypatch)
    jobs("verify", "today", "--recompute")
    later = jobs.using(JOBS_STORE=tmp_path / "later")(*EVALUATE, "--json").json()
    assert later["limitation_codes"][-3:] == OF_THE_FREEZE
    assert later["limitations"][-1].startswith(f"{NEW_WORDS}: 1 of the selected crops repeat")


@pytest.mark.parametrize(
    "code",
    [None, {"code": "of-a-later-release", "values": {}}, {"code": "repeated-crop-images", "values": {}}],
)
def test_a_limitation_that_this_release_does_not_know_is_kept_word_for_word(jobs, study, tmp_path, code):
    def add(report):
        report["limitations"].append("Clouds hide {some} roofs.")
        report["limitation_codes"].append(code)
        if code is None:
            without_codes(report)

    forge_document(tmp_path / "frozen", FREEZE_REPORT, add)
    assert jobs(*EVALUATE, "--json").json()["limitations"][-1] == "Clouds hide {some} roofs."


def test_a_limitation_cannot_be_lost_with_its_code(jobs, study, tmp_path):
    forge_document(tmp_path / "frozen", FREEZE_REPORT, lambda report: report["limitation_codes"].pop(0))
    assert "has 3 limitations and 2 limitation_codes" in jobs(*EVALUATE, code=2).err


def test_a_deferral_has_its_code_and_values(study, tmp_path):
    decisions = json.loads((tmp_path / "frozen" / FREEZE_REPORT).read_text())["decisions"]
    codes = [decision["reason_code"] for decision in decisions if decision["reason_code"]]
    assert codes == [{"code": "deferred-by-reviewer", "values": {"reviewers": ["script-b"]}}]


def test_each_hash_must_be_that_of_the_published_bytes(jobs, study, tmp_path):
    """Another library may spell a file otherwise. That is honest only if the hashes follow."""
    jobs("submit", "positive-holdout", "--out", "out")
    out = tmp_path / "out"
    old_fingerprint = study.fingerprint("out/frozen")
    declaration = (out / "frozen/dataset.toml").read_bytes() + b"\n"
    forge(out, "frozen/dataset.toml", declaration)
    forge(out, "samples.json", (out / "samples.json").read_bytes() + b"\n")
    assert "dataset_fingerprint: is" in jobs("verify", "out", "--recompute", code=3).err

    new_fingerprint = fingerprint(declaration, (out / "frozen/manifest.jsonl").read_bytes())
    for name in (f"frozen/{FREEZE_REPORT}", "positive-evaluation-report.json", "report.html"):
        forge(out, name, (out / name).read_text().replace(old_fingerprint, new_fingerprint).encode())
    jobs("verify", "out", "--recompute")

    wrong = dict.fromkeys(["samples_sha256", "freeze_report_sha256"], "0" * 64)
    forge_document(out, "positive-evaluation-report.json", lambda report: report.update(wrong))
    error = jobs("verify", "out", "--recompute", code=3).err
    assert all(f"{field}: is '000" in error for field in wrong)
