"""A dry run and a submission say what differs from the nearest earlier run."""

from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import pytest

import jobs as api
from jobs.bootstrap import plan
from jobs.inference import stages
from jobs.registry import JOBS
from jobs.runtime.job import find_job
from jobs.runtime.latest import KEPT
from services.store import DirectoryStore
from tests.support.program import snapshot_of
from tests.support.servers import free_port
from tests.support.studies import Study

MEAN = ("submit", "bootstrap", "scores.csv", "--mean", "score", "--resamples", "50")
HOLDOUT = ("submit", "positive-holdout")
HEADING = "What differs from"


@pytest.fixture
def first_run(jobs, tmp_path):
    (tmp_path / "scores.csv").write_text("score,age\n1,20\n2,30\n4,40\n")
    run = jobs(*MEAN, "--dry-run", "--json").json()["run"]
    assert HEADING not in jobs(*MEAN).err
    return run


def differences(done):
    found = done.json()["changes"]["differences"]
    return [(each["kind"], each["name"], each["earlier"], each["now"]) for each in found]


def test_a_setting_is_named_by_the_dry_run_the_submission_and_the_result(jobs, first_run, tmp_path):
    before = snapshot_of(tmp_path)
    dry = jobs(*MEAN, "--seed", "7", "--dry-run").out
    assert snapshot_of(tmp_path) == before
    done = jobs(*MEAN, "--seed", "7", "--json")
    for text in (dry, done.err):
        assert f"the nearest earlier run, {first_run[:12]}" in text
        assert text.count("setting settings.seed: was 0, is 7") == 1
    assert "estimates" in done.json()

    options = {"table": tmp_path / "scores.csv", "mean": "score", "resamples": 60, "seed": 7}
    result = api.submit("bootstrap", **options, store=tmp_path / "store", broker=False, workers=1)
    (difference,) = result.changes.differences  # the second run is nearer than the first
    assert (difference.name, difference.earlier, difference.now) == ("settings.resamples", "50", "60")


def test_the_nearest_run_is_not_just_the_latest(jobs, first_run):
    jobs(*MEAN, "--seed", "7", "--level", "0.9")
    done = jobs(*MEAN, "--where", "age > 0", "--dry-run", "--json")
    assert done.json()["changes"]["run"] == first_run
    assert differences(done) == [("setting", "question.where", None, "age > 0")]


def test_a_changed_file_is_named_by_its_path(jobs, first_run, tmp_path):
    (tmp_path / "scores.csv").write_text("score,age\n1,20\n2,30\n5,40\n")
    assert "(scores.csv): has other bytes" in jobs(*MEAN, "--dry-run").out


def test_nothing_is_said_of_a_published_or_an_unrelated_run(jobs, first_run, tmp_path):
    assert jobs(*MEAN, "--dry-run", "--json").json()["changes"] is None
    (tmp_path / "other.csv").write_text("height\n1\n2\n")
    assert HEADING not in jobs("submit", "bootstrap", "other.csv", "--mean", "height", "--dry-run").out


def test_a_new_release_is_named_by_its_method_and_its_stage(jobs, first_run):
    job = find_job("bootstrap")
    stage = job.stages[0]
    later = replace(job, version=job.version + 1, stages=[replace(stage, version=stage.version + 1)])
    with mock.patch.object(plan, JOBS["bootstrap"].target.partition(":")[2], later):
        found = differences(jobs(*MEAN, "--dry-run", "--json"))
    assert found == [
        ("method version", "bootstrap", str(job.version), str(later.version)),
        ("method version", f"the {stage.name} stage", str(stage.version), str(stage.version + 1)),
    ]


def test_a_damaged_earlier_run_leaves_less_to_say_and_is_not_touched(jobs, first_run, tmp_path):
    for damaged in (f"commits/{first_run}", f"runs/{first_run}/spec"):
        (tmp_path / "store" / damaged).write_text("damaged")
        before = snapshot_of(tmp_path)
        is_explained = HEADING in jobs(*MEAN, "--seed", "7", "--dry-run").out
        assert is_explained == damaged.startswith("commits/")
        assert snapshot_of(tmp_path) == before


@contextmanager
def on_another_machine():
    """It claims a GPU and another torch, and computes on the CPU all the same."""
    load = stages.load_predictor
    with (
        mock.patch("jobs.inference.machines._devices_of", return_value=["cuda", "cpu"]),
        mock.patch("jobs.inference.machines._runtime_of", return_value="2.10.0+cu128"),
        mock.patch.object(stages, "load_predictor", lambda model, _, *more: load(model, "cpu", *more)),
    ):
        yield


def test_a_protocols_setting_the_device_and_the_library_are_named(jobs, tmp_path):
    study = Study(tmp_path, trained=True)
    with on_another_machine():
        jobs(*HOLDOUT)
    jobs("gc", "--shards", "--grace-hours=0")
    with study.edit("protocol.json") as protocol:
        protocol["batch_size"] = 3

    before = snapshot_of(tmp_path)
    forecast = jobs(*HOLDOUT, "--dry-run").out
    assert snapshot_of(tmp_path) == before
    told = jobs(*HOLDOUT).err
    for text in (forecast, told):
        assert "setting batch_size in protocol.json: was " in text and "file " not in text
        assert text.count("device: was cuda, is cpu") == 1
        assert text.count("library torch: was 2.10.0+cu128, is ") == 1
    assert told.index("device: was") < told.index("infer: ")

    # A dry run for a cluster cannot ask the workers.
    with study.edit("protocol.json") as protocol:
        protocol["threshold"] = 0.4
    forecast = jobs.using(JOBS_BROKER=f"redis://127.0.0.1:{free_port()}").here(*HOLDOUT, "--dry-run").out
    assert "setting threshold in protocol.json: was 0.5, is 0.4" in forecast
    assert "The device and the library may differ too" in forecast


def test_a_run_that_is_resumed_on_another_machine_says_so(jobs, tmp_path):
    Study(tmp_path, trained=True)
    with on_another_machine(), mock.patch.object(stages, "decide", side_effect=KeyboardInterrupt):
        jobs(*HOLDOUT, code=130)
    told = jobs(*HOLDOUT).err
    assert "What differs from this run's last try" in told and told.count("device: was cuda, is cpu") == 1


def test_the_comparison_makes_no_more_requests_in_an_older_store(jobs, first_run):
    def requests():
        with (
            mock.patch.object(DirectoryStore, "scan", autospec=True, side_effect=DirectoryStore.scan) as read,
            mock.patch.object(DirectoryStore, "entries", side_effect=AssertionError("a listing")),
        ):
            assert HEADING in jobs(*MEAN, "--seed", "99", "--dry-run").out
        return read.call_count

    counts = []
    for seed in range(1, KEPT + 2):
        jobs(*MEAN, "--seed", seed)
        counts.append(requests())
    assert counts[-3] == counts[-1]
