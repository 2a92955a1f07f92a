"""The jobs as a user runs them."""

import csv
import json

import pandas as pd

from services.digests import digest_file
from tests.support.program import result_files


def document_of_demo(jobs):
    return json.loads((jobs.folder / "demo/results/results.json").read_text())


def test_the_warning_demo_runs_its_whole_chain(jobs):
    jobs("demo", "warning-study", "--out", "demo")
    assert document_of_demo(jobs)["headline"].startswith("In the manual regime")
    results = pd.read_csv(jobs.folder / "demo/results/results.csv").query("estimand == 'event_recall_s3'")
    found = results.query("variant == 'main'").merge(pd.read_csv(jobs.folder / "demo/truth.csv"))
    assert len(found) == 24 and (found["estimate"] - found["event_recall"]).abs().mean() < 0.1


def test_the_state_demo_runs_its_whole_chain(jobs):
    jobs("demo", "state-validation", "--out", "demo")
    shown = " ".join(document_of_demo(jobs)["cautions"])
    results = pd.read_csv(jobs.folder / "demo/results/results.csv").query(
        "regime == 'pooled' and variant == 'main'"
    )
    found = results.merge(pd.read_csv(jobs.folder / "demo/truth.csv")).query("definition != 'eyes_only'")
    assert len(found) == 4
    for row in found.itertuples():
        is_cautioned = row.estimand == "recall" and f"Recall of {row.definition} may be too high" in shown
        assert row.ci_low <= row.value <= row.ci_high or (is_cautioned and row.estimate > row.value)


def test_a_changed_registration_exits_4_with_both_hashes_in_every_table(jobs, study):
    registered = digest_file(study / "preregistration.md")
    (study / "preregistration.md").write_text("A kinder analysis.\n")
    current = digest_file(study / "preregistration.md")
    done = jobs(*study.arguments("warning-study"), "--out", "results", code=4)
    assert registered in done.err and current in done.out
    tables = list((jobs.folder / "results").glob("*.csv"))
    assert len(tables) == 6
    for path in tables:
        with path.open() as stream:
            hashes = {(row["registered_sha256"], row["current_sha256"]) for row in csv.DictReader(stream)}
        assert hashes == {(registered, current)}
    page = (jobs.folder / "results/report.html").read_text()
    caption = f"<caption>Registered <code>{registered}</code> · current <code>{current}</code>"
    assert page.count("<table>") == page.count(caption) > 30 and page.count("Save as SVG") >= 6
    assert "Nothing is ever replaced" in jobs.here(*study.arguments("sample"), "--out", "results", code=2).err


def test_a_dry_run_names_a_bad_score_by_the_users_path(jobs, study):
    (study / "scores.parquet").write_text(
        "split,regime,device,route,t,speed,A,B,C\nval,m,d,r,0,5,0.1,high,0.3\n"
    )
    done = jobs.here(*study.arguments("operating-points"), "--dry-run", code=2)
    assert f"{study / 'scores.parquet'}, row 2, column B" in done.err


def test_celery_workers_give_the_same_bytes(cluster, study, fleet):
    study.study('systems = ["A", "C"]\nresamples = 1000\n', "[alerts]\nrates = [10]\n")
    study.run("operating-points", keep="thresholds.json")
    sample = study.run("sample", keep="manifest.csv")
    study.label_truly(fleet)
    for job, expected in (("sample", sample), ("warning-study", study.run("warning-study"))):
        cluster(*study.arguments(job), "--out", job)
        files = result_files(cluster.folder / job)
        assert {name: files[name] for name in expected.report.files} == expected.report.files
