"""What release 0.2.0 really stored, all of it synthetic. Never make these archives again.

`0.2.0.tar.xz` has a bundle of every job, and a store. `0.2.0-studies.tar.xz` has the files that came with it:
a holdout with rulings and one with a sample design, each with its report, a LabelMe kit with one roof drawn,
and a rendered clip. `0.2.0-additions.tar.xz` has tables with a skipped and a kept row, studies with their own
words for none and unsure, and the store in which test_looks.py looks for a photograph's patches.
"""

import json
import tarfile

import pytest

from jobs.rating.clips import read_clip
from tests.evidence.every_bundle import RELEASED
from tests.support.next_release import rename_release, reword_everything
from tests.support.studies import marked
from tests.warning_study.inline import Folder

HOLDOUTS = ["positive-holdout", "freeze-positive-holdout", "evaluate-positive-holdout"]
MAPS = ["map", "map-sample", "map-accuracy"]
STUDIES = ["operating-points", "sample", "consensus", "warning-study", "state-sample", "state-validation"]
JOBS = [*HOLDOUTS, *MAPS, *STUDIES, "ink-validation", "ink-ranking", "bootstrap"]
OTHER_BUNDLES = ["rulings/report", "design/report", "event-words/report", "state-words/report"]
OTHER_BUNDLES += ["skipped-row", "kept-row"]
REPORT = "positive-evaluation-report.json"


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("second-release")
    for name in ("0.2.0.tar.xz", "0.2.0-studies.tar.xz", "0.2.0-additions.tar.xz"):
        with tarfile.open(RELEASED / name) as packed:
            packed.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("bundle", JOBS + OTHER_BUNDLES)
def test_a_later_release_with_other_words_recomputes_its_bundles(jobs, archive, bundle, monkeypatch):
    rename_release(monkeypatch)
    reword_everything(monkeypatch)
    verdict = jobs("verify", archive / bundle, "--recompute", "--page", "fresh.html", "--json").json()
    assert (verdict["outcome"], verdict["errata"]) == ("passed", [])


def test_its_store_opens_whole(jobs, archive):
    in_store = jobs.using(JOBS_STORE=archive / "store")
    runs = [path.name for path in (archive / "store/commits").iterdir()]
    assert len(runs) == 2
    for run in runs:
        assert in_store("status", run, "--json").json()["state"] == "published"
        in_store("fetch", run, run, "--with-inputs")
    in_store("verify", "--all")


@pytest.mark.parametrize("study", ["rulings", "design"])
def test_its_studies_keep_their_meaning(jobs, archive, study):
    then = json.loads((archive / study / "report" / REPORT).read_text())
    now = jobs.using(archive / study)("submit", "positive-holdout", "--json").json()
    for role, results in then["results"].items():
        assert results["totals"].items() <= now["results"][role]["totals"].items()


def test_its_own_words_for_none_and_unsure_keep_their_meaning(archive):
    labels = Folder(archive / "event-words").run("consensus").rows("consensus.csv")
    assert [row["event"] for row in labels] == ["1", "0", ""]
    answers = Folder(archive / "state-words").run("state-validation").json()["answers"]
    readings = {row["answer"]: row["read_as"] for row in answers}
    assert readings == {"half_shut": "yes", "auki": "no", "epävarma": "unknown"}


def test_its_kit_is_imported(jobs, archive):
    kit = archive / "kit"
    jobs.using(kit)(
        "import", "review", "kits/ann", "--dataset", "holdout", "--attest-blind", "--out", "r.json"
    )
    assert sum(target.sum() for target in marked(kit, review="r.json").values()) == 16 * 12


def test_its_clip_keeps_its_times(archive):
    clip = read_clip(archive / "clips", "c", "prefix")
    assert (clip.anchor, len(clip.frame_times)) == (1, 6)
