"""What each release really stored: a bundle of every job, and a store.

If a test fails, never make the archive again. A new field or warning goes into jobs/evidence/methods, under
a new method version, and a corrected figure is an erratum there.
"""

import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from jobs.evidence.methods import ADDITIONS, EARLIER_RELEASES, ERRATA
from jobs.evidence.methods.erratum import Erratum
from jobs.notes import Wording, first_release
from jobs.notes.fields import CODE_FIELDS
from jobs.planning import wordings as plan_wordings
from jobs.runtime.job import find_job
from services import VERSION
from services.digests import digest_json
from services.store.directory import DirectoryStore
from tests.evidence.every_bundle import RELEASED
from tests.support.forgery import forge, forge_document, objects_in
from tests.support.next_release import NEW_WORDS, all_wordings, reword_everything
from tests.support.program import ROOT, snapshot_of

every_job = pytest.mark.parametrize("job", EARLIER_RELEASES["0.1.0"])
one_job = pytest.mark.parametrize("job", ["bootstrap"])


@pytest.fixture(scope="module", params=EARLIER_RELEASES)
def archive(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(RELEASED / f"{request.param}.tar.xz") as packed:
        packed.extractall(folder, filter="data")
    return folder


@pytest.fixture
def bundle(archive, job, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))  # where fresh pages are left
    return shutil.copytree(archive / job, tmp_path / "bundle")


def main_of(bundle):
    return json.loads((bundle / "run.json").read_text())["main"]


@every_job
def test_its_bundles_recompute_after_every_sentence_and_page_is_reworded(jobs, archive, bundle, monkeypatch):
    reword_everything(monkeypatch)
    verdict = jobs("verify", bundle, "--recompute", "--key", archive / "signing.pub", "--json").json()
    assert (verdict["outcome"], verdict["page_compared"], verdict["errata"]) == ("passed", False, [])
    assert f">{NEW_WORDS}</h2>" in Path(verdict["fresh_page"]).read_text()


def delete_a_sentence(document):
    for holder in objects_in(document):
        for field in CODE_FIELDS:
            if isinstance(holder.get(field), list) and holder[field]:
                holder[field].pop()
                return
    pytest.fail("the bundle has no sentence to delete")


@pytest.mark.parametrize("job", ["positive-holdout", "warning-study", "state-validation"])
def test_a_deleted_warning_is_named(jobs, bundle):
    forge_document(bundle, main_of(bundle), delete_a_sentence)
    assert "is absent, and recomputes as" in jobs("verify", bundle, "--recompute", code=3).err


@pytest.mark.parametrize("job", ["positive-holdout"])
def test_a_softened_limitation_is_named(jobs, bundle):
    forge_document(bundle, main_of(bundle), lambda report: report["limitations"].__setitem__(0, "None."))
    assert "limitations[0]: is 'None.'" in jobs("verify", bundle, "--recompute", code=3).err


def first_estimate(report):
    return next(iter(report["estimates"].values()))


@one_job
def test_a_deleted_figure_is_named(jobs, bundle):
    forge_document(bundle, "results.json", lambda report: first_estimate(report).pop("se"))
    assert ".se: is absent" in jobs("verify", bundle, "--recompute", code=3).err


@one_job
def test_a_field_that_came_later_is_named(jobs, bundle):
    forge_document(bundle, "results.json", lambda report: first_estimate(report).update(warning_codes=[]))
    assert ".warning_codes: is []" in jobs("verify", bundle, "--recompute", code=3).err


@one_job
def test_the_first_lines_say_that_the_page_was_not_compared_and_name_a_fresh_one(jobs, bundle, tmp_path):
    page = (bundle / "report.html").read_bytes()
    forge(bundle, "report.html", page.replace(b"<h1>", b"<h1>Forged "))
    forge_document(bundle, "run.json", lambda run: run["summary"].update(lines=["Forged"]))
    before = snapshot_of(bundle)

    lines = jobs("verify", bundle, "--recompute", "--page", "fresh.html").out.splitlines()
    assert "passed" in lines[0]
    assert "The page was not compared" in lines[1]
    assert lines[2].endswith(str(tmp_path / "fresh.html"))
    fresh = (tmp_path / "fresh.html").read_text()
    assert "This is not the published page" in fresh and "Forged" not in fresh
    assert snapshot_of(bundle) == before


@one_job
def test_a_reader_can_insist_on_the_page(jobs, bundle):
    assert "release 0.1.0" in jobs("verify", bundle, "--recompute", "--require-page", code=2).err


@one_job
def test_a_fresh_page_spoils_no_bundle_and_replaces_only_its_like(jobs, bundle, tmp_path):
    assert (
        "inside the bundle" in jobs("verify", bundle, "--recompute", "--page", bundle / "a.html", code=2).err
    )
    (tmp_path / "thesis.html").write_text("mine")
    assert "already exists" in jobs("verify", bundle, "--recompute", "--page=thesis.html", code=2).err
    assert (tmp_path / "thesis.html").read_text() == "mine"
    for _ in range(2):
        jobs("verify", bundle, "--recompute", "--page=fresh.html")


@one_job
@pytest.mark.parametrize(
    ("change", "code", "message"),
    [
        (lambda run: run["environment"].update({"holdout-jobs": VERSION}), 3, "never wrote method version 1"),
        (lambda run: run["environment"].update({"holdout-jobs": "0.0.9"}), 2, "knows no such release"),
        (lambda run: run["environment"].pop("holdout-jobs"), 3, "does not name the release"),
        (lambda run: run.update(edition=2), 2, "edition 2"),
        (lambda run: run["spec"].update(method_version=2), 3, "never wrote method version 2"),
        (lambda run: run["spec"].update(method_version=99), 2, "does not have method version 99"),
    ],
)
def test_a_false_or_unknown_release_is_never_a_pass(jobs, bundle, change, code, message):
    forge_document(bundle, "run.json", change)
    forge_document(bundle, "run.json", lambda run: run.update(run=digest_json(run["spec"])))
    assert message in jobs("verify", bundle, "--recompute", code=code).err


@pytest.mark.parametrize(
    ("job", "change"),
    [
        ("bootstrap", lambda given: given["question"].update(missing_values=[])),
        ("ink-validation", lambda given: given.update(readings={"prediction": {"nodata": "0"}})),
    ],
)
def test_an_option_that_came_later_gives_away_a_false_release(jobs, bundle, change):
    forge_document(bundle, "run.json", lambda run: change(run["spec"]["parameters"]))
    forge_document(bundle, "run.json", lambda run: run.update(run=digest_json(run["spec"])))
    assert "release 0.1.0 never wrote this" in jobs("verify", bundle, "--recompute", code=3).err


def added_keys(earlier, today):
    for key, value in today.items():
        if key not in earlier:
            yield key
        elif isinstance(value, dict):
            yield from (f"{key}.{inner}" for inner in added_keys(earlier[key], value))


@every_job
def test_each_parameter_that_came_later_is_listed_as_an_addition(archive, job):
    earlier = json.loads((archive / job / "run.json").read_text())["spec"]["parameters"]
    today = find_job(job).parameters.model_validate(earlier).model_dump(mode="json")
    listed = [path for addition in ADDITIONS[job].values() for path in addition.parameters]
    assert sorted(added_keys(earlier, today)) == sorted(listed)


def always(run):
    return True


def never(run):
    return False


@one_job
def test_an_erratum_is_told_only_to_the_bundles_that_it_touches(jobs, bundle, monkeypatch):
    def verdict_with(touches, code):
        erratum = Erratum("wrong-error", {"bootstrap": 2}, r"results\.json, .*\.se:", "It was off.", touches)
        monkeypatch.setattr("jobs.evidence.errata.ERRATA", [erratum])
        return jobs("verify", bundle, "--recompute", "--json", code=code).json()

    assert verdict_with(f"{__name__}:always", code=0)["errata"] == []
    forge_document(bundle, "results.json", lambda report: first_estimate(report).update(se=0.5))
    assert verdict_with(f"{__name__}:never", code=3)["errata"] == []
    (told,) = verdict_with(f"{__name__}:always", code=3)["errata"]
    assert (told["erratum"], told["why"]) == ("wrong-error", "It was off.")
    assert ".se: is 0.5, and recomputes as" in told["figure"]


def test_the_manual_lists_each_erratum_once():
    listed = re.findall(r"\| `([a-z0-9-]+)` \| [A-Z]", (ROOT / "docs/errata.md").read_text())
    assert sorted(listed) == sorted(erratum.name for erratum in ERRATA)


def test_each_code_is_either_the_first_releases_or_listed_as_an_addition():
    additions = [addition for versions in ADDITIONS.values() for addition in versions.values()]
    added = {code for addition in additions for code in addition.codes}
    first = first_release.templates().keys()
    # A plan's warnings are in no bundle, so the verifier never meets them.
    of_plans = {each.code for each in vars(plan_wordings).values() if isinstance(each, Wording)}
    assert all_wordings().keys() - first - added == of_plans
    assert first & added == set()


def test_its_store_opens_whole(jobs, archive, tmp_path):
    store = DirectoryStore(shutil.copytree(archive / "store", tmp_path / "store"))
    runs = [key.removeprefix("commits/") for key in store.keys("commits/")]
    assert len(runs) == 2
    for run in runs:
        status = jobs("status", run, "--json").json()
        assert status["state"] == "published" and status["verification"] == "passed"
        jobs("fetch", run, run, "--with-inputs")
    jobs("verify", "--all")
    assert store.keys("quarantine/") == []


def test_its_frozen_snapshot_is_still_read(jobs, archive):
    frozen = archive / "freeze-positive-holdout"
    assert "shares" in jobs("guard", frozen, "--reserved", frozen, code=4).err
