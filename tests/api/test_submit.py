"""`jobs.submit`, in this process. test_callers.py has the real pool."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from jobs import GateError, InputError, JobsError, MismatchError, UnreachableError, submit
from jobs.api.order import options_by_key
from jobs.registry import JOBS
from jobs.runtime.job import find_job
from tests.support.program import ROOT, result_files, snapshot_of
from tests.support.servers import free_port
from tests.support.studies import Study

MEAN = {"table": "sample.csv", "cluster": "school", "mean": "score", "resamples": 250}


@pytest.fixture
def ink(tmp_path):
    labels = np.random.default_rng(0).integers(0, 2, (32, 32)).astype("uint8") * 255
    for name, pixels in {
        "labels": labels,
        "flipped": 255 - labels,
        "mask": np.full_like(labels, 255),
    }.items():
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    return {
        "prediction": "labels.png",
        "labels": "labels.png",
        "validation_mask": "mask.png",
        "resamples": 250,
    }


def id_of_command(jobs, line):
    return jobs.here("submit", *line.split(), "--dry-run", "--json").json()["run"]


def test_a_result_has_the_commands_run_and_files_and_nothing_is_printed(jobs, table, tmp_path, capfd):
    done = submit("bootstrap", **MEAN, out="result")
    assert capfd.readouterr() == ("", "")
    assert done.report["estimates"]["mean_score"]["estimate"] == 5
    assert (done.state, done.path, done.unmet_gates) == ("published", tmp_path / "result", [])
    assert done.page.is_file()

    flags = ["sample.csv", "--cluster=school", "--mean=score", "--resamples=250", "--out=typed", "--json"]
    typed = jobs.using(JOBS_STORE=tmp_path / "other").here("submit", "bootstrap", *flags)
    assert typed.json() == done.report and done.run[:12] in typed.err
    assert result_files(tmp_path / "typed") == result_files(done.path)

    again = submit("bootstrap", **MEAN, verbose=True)
    assert capfd.readouterr() == ("", f"Run {done.run[:12]} is published already, so nothing is computed.\n")
    assert again.bundle == done.bundle and again.path == tmp_path / "store" / "bundles" / done.bundle
    assert pickle.loads(pickle.dumps(again)).report == done.report


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({"mean": ["score", "passed"], "by": ("school",)}, "--mean score --mean passed --by school"),
        (
            {"mean": "score", "seed": np.int64(7), "level": np.float32(0.9)},
            "--mean score --seed 7 --level 0.9",
        ),
        ({"mean": "score", "method": "RAO-WU", "weight": None}, "--mean score --method rao-wu"),
        (
            {"ratio": ("score", "asked"), "quantile": [("score", 0.25)]},
            "--ratio score,asked --quantile score,0.25",
        ),
        (
            {"mean": "passed", "missing_value": {"score": [-9, -8], "asked": 99}},
            "--mean passed --missing-value score=-9 --missing-value score=-8 --missing-value asked=99",
        ),
    ],
)
def test_natural_values_give_the_commands_run(jobs, table, options, flags):
    run = submit("bootstrap", table=table, dry_run=True, **options).run
    assert run == id_of_command(jobs, f"bootstrap sample.csv {flags}")


def test_paths_may_start_at_the_home_folder(jobs, table, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    done = submit("bootstrap", **MEAN | {"table": "~/sample.csv"}, out="~/result", store="~/mine")
    assert done.path == tmp_path / "result" and (tmp_path / "mine" / "commits" / done.run).exists()
    assert not (tmp_path / "store").exists()


def test_dicts_lists_and_switches_give_the_commands_run(jobs, ink):
    flags = "--prediction labels.png --labels labels.png --validation-mask mask.png --resamples 250"
    expected = id_of_command(jobs, f"ink-validation {flags} --control b=flipped.png --held-out --threshold 1")
    for control in ({"b": Path("flipped.png")}, ["b=flipped.png"], "b=flipped.png"):
        assert (
            submit("ink-validation", **ink, control=control, held_out=True, threshold=1, dry_run=True).run
            == expected
        )
    assert (
        submit("ink-validation", **ink, control=control, held_out=False, threshold=1, dry_run=True).run
        != expected
    )


def test_jobs_toml_supplies_what_is_not_given_unless_it_is_turned_off(jobs, table, tmp_path):
    def run(**options):
        return submit("bootstrap", dry_run=True, **options).run

    (tmp_path / "jobs.toml").write_text("[bootstrap]\ntable = 'sample.csv'\nmean = 'score'\nby = ['school']")
    assert run() == run(by=None) == run(config=tmp_path / "jobs.toml") == id_of_command(jobs, "bootstrap")
    assert run(by=[]) == run(table=table, mean="score", config=False) != run()
    with pytest.raises(InputError, match="Missing argument"):
        run(config=False)


def test_a_holdout_is_frozen_with_the_commands_run_and_a_changed_pin_is_a_mismatch(jobs, tmp_path):
    Study(tmp_path)
    options = {
        "candidates": Path("candidates"),
        "protocol": "protocol.json",
        "review": ["review-a.json", tmp_path / "review-b.json"],
        "exclude": "training",
        "config": False,
    }
    done = submit("freeze-positive-holdout", **options)
    assert done.run == id_of_command(jobs, "freeze-positive-holdout") and done.report["ok"]
    with pytest.raises(MismatchError):
        submit(
            "positive-holdout", **options, model={"reference": "review-a.json", "candidate": "review-b.json"}
        )


@pytest.mark.parametrize("job", JOBS)
def test_every_option_of_every_job_is_a_keyword_and_none_is_shadowed(job):
    keywords = [key.replace("-", "_") for key in options_by_key(find_job(job))]
    assert all(map(str.isidentifier, keywords)) and not {"job", "store", "broker", "verbose"} & set(keywords)
    with pytest.raises(InputError, match=r"^Missing (option|argument)"):
        submit(job, **dict.fromkeys(keywords))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clustr": "school"}, "bootstrap has no option 'clustr'. Did you mean 'cluster'?"),
        ({"inclusion_probabilty": None}, "Did you mean 'inclusion_probability'?"),
        ({"stor": "x"}, "Did you mean 'store'?"),
        ({"Mean": "passed"}, "is given twice"),
        ({"table": "absent.csv"}, "absent.csv: no such file"),
        ({"table": ["a.csv", "b.csv"]}, "table: must be a single value"),
        ({"table": pd.DataFrame({"sample.csv": [1]})}, "table: must be a file's path"),
        ({"estimates": {"m": {"kind": "mean", "y": "score"}}}, "estimates: must be a file's path"),
        ({"table": "a\0.csv"}, "NUL"),
        ({"mean": {"score", "passed"}}, "not set"),
        ({"mean": {"a": "score"}}, "mean: must be a list of plain values"),
        ({"mean": ["score", None]}, "not NoneType"),
        ({"mean": "scor"}, "Did you mean 'score'?"),
        ({"seed": 1.5}, "--seed"),
        ({"seed": True}, "--seed"),
        ({"workers": 0}, "--workers"),
        ({"method": "magic"}, "--method"),
        ({"detach": True}, "needs workers"),
        ({"out": "sample.csv"}, "already exists and is not a bundle"),
        ({"config": "absent.toml"}, "absent.toml: no such file"),
        ({"store": ""}, "store: '' is not a path"),
        ({"store": "gs://bucket"}, "JOBS_STORE"),
        ({"broker": "amqp://user:secret@127.0.0.1"}, "JOBS_BROKER"),
        ({"broker": True}, "broker: must be"),
    ],
)
def test_bad_input_raises_input_error_and_publishes_nothing(table, tmp_path, options, message):
    with pytest.raises(InputError) as caught:
        submit("bootstrap", **MEAN | options)
    assert message in str(caught.value) and "secret" not in str(caught.value)
    assert not (tmp_path / "store" / "commits").exists()


def test_an_unknown_job_gets_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'ink-validation'"):
        submit("ink_validation")


def test_a_broker_is_the_callers_choice(table, monkeypatch):
    nobody = f"redis://127.0.0.1:{free_port()}/0"
    with pytest.raises(UnreachableError):
        submit("bootstrap", **MEAN, broker=nobody)
    monkeypatch.setenv("JOBS_BROKER", nobody)
    assert submit("bootstrap", **MEAN, broker=False).state == "published"


def test_a_dry_run_forecasts_and_writes_nothing(table, tmp_path):
    before = snapshot_of(tmp_path)
    dry = submit("bootstrap", **MEAN, out="result", dry_run=True)
    assert snapshot_of(tmp_path) == before
    assert (dry.state, dry.path, dry.dry_run.published, dry.dry_run.stages[0].cached) == (
        "dry-run",
        None,
        False,
        0,
    )
    assert "would run" in str(dry) and "would run</th>" in dry._repr_html_()
    with pytest.raises(JobsError, match="Submit it without dry_run"):
        _ = dry.report
    assert submit("bootstrap", **MEAN).run == dry.run
    assert submit("bootstrap", **MEAN, dry_run=True).dry_run.published


def test_an_unmet_gate_is_a_result_that_says_so(ink, tmp_path, capfd):
    done = submit("ink-validation", **ink, out="ink.json", format="github")
    assert capfd.readouterr() == ("", "")
    assert done.unmet_gates and done.unmet_gates == done.report["readiness_reasons"]
    assert json.loads((tmp_path / "ink.json").read_bytes())["evaluation"] == done.report["evaluation"]
    assert "gate is not met" in str(done) and "gate is not met" in done._repr_html_()
    assert "unmet gates" in repr(done)


def test_a_notebook_shows_the_headline_table_with_users_text_as_text(tmp_path):
    (tmp_path / "odd.csv").write_text("<script>x</script>\n1\n2\n3\n6\n")
    done = submit("bootstrap", table="odd.csv", mean='"<script>x</script>"', resamples=250)
    html = done._repr_html_()
    assert "<table>" in html and "&lt;script&gt;" in html and "<script" not in html
    assert re.search(r"<td[^>]*>3(\.0+)?</td>", html) and "<script>x</script>" in str(done)


def test_the_documented_errors_share_one_base():
    manual = (ROOT / "docs" / "python.md").read_text()
    for error in (InputError, MismatchError, GateError, UnreachableError, JobsError):
        assert issubclass(error, JobsError) and f"| `{error.__name__}` | {error.exit_code} |" in manual


def test_a_name_with_several_values_is_typed_once_for_each(jobs, tmp_path):
    table = tmp_path / "coded.csv"
    table.write_text("y\n1\n-9\n3\n-8\n")
    codes = {"y": [-9, -8]}
    done = submit(
        "bootstrap", table=table, mean="y", where="y IS NOT NULL", missing_value=codes, resamples=20
    )
    assert done.report["estimates"]["mean_y"]["estimate"] == 2
