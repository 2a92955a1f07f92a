import csv
import json

import pytest

from jobs.bootstrap import estimate
from jobs.demo.bootstrap import demo
from jobs.formats.documents import load_toml
from tests.support.program import result_files


@pytest.fixture
def study(tmp_path):
    """The demo's table, estimates and jobs.toml, in the folder where the program runs."""
    next(demo(tmp_path))
    return tmp_path


def test_the_demo_publishes_the_figures_that_a_notebook_gets(jobs):
    done = jobs.process("demo", "bootstrap")
    folder = jobs.folder / "demo-bootstrap"
    asked = load_toml((folder / "estimates.toml").read_bytes(), "estimates")
    expected = estimate(
        folder / "clips.csv", asked, cluster="device", inclusion_probability="pi", by="regime"
    )
    published = json.loads((folder / "results/results.json").read_text())["estimates"]
    rows = list(csv.DictReader((folder / "results/results.csv").read_text().splitlines()))
    assert list(published) == list(expected) == [row["name"] for row in rows]
    for row, (key, each) in zip(rows, expected.items(), strict=True):
        assert each.as_json().items() <= published[key].items()
        assert (float(row["ci_low"]), float(row["ci_high"])) == each.ci
    assert published["gain"]["verdict"] == "above"
    assert "gain[regime=manual]" in done.out
    page = (folder / "results/report.html").read_text()
    assert page.count('aria-label="Histogram') == len(expected)
    assert page.partition("Every estimate</h2>")[2].count("<circle") == len(expected)


def test_celery_workers_and_any_local_pool_publish_the_same_bytes(jobs, cluster, study):
    cluster("submit", "bootstrap", "--out", "celery")
    for workers in (1, 3):
        jobs.using(JOBS_STORE=study / f"store-{workers}").here(
            "submit", "bootstrap", "--workers", workers, "--out", f"local-{workers}"
        )
        assert result_files(study / f"local-{workers}") == result_files(study / "celery")
    assert {"results.json", "results.csv"} <= set(result_files(study / "celery"))


def test_a_bad_row_found_by_a_celery_worker_is_named_with_the_users_path(cluster):
    (cluster.folder / "t.csv").write_text("y\n1\nx2\n")
    assert "t.csv, row 3, column y" in cluster("submit", "bootstrap", "t.csv", "--mean", "y", code=2).err


def test_raising_the_resamples_reuses_the_totals_and_every_range(jobs, study):
    jobs.here("submit", "bootstrap", "--resamples", 600)
    more = ("submit", "bootstrap", "--resamples", 1500, "--level", 0.9, "--json")
    stages = jobs.here(*more, "--dry-run").json()["stages"]
    assert [(stage["shards"], stage["cached"]) for stage in stages] == [(1, 1), (6, 3)]
    assert jobs.here(*more).out == jobs.using(JOBS_STORE=study / "fresh").here(*more).out


def test_short_flags_define_estimates_and_users_text_stays_text(jobs):
    (jobs.folder / "t.csv").write_text("a,b,g,h\n1,0,<b>x,1\n1,1,<b>x,1\n3,1,=1+1,1\n5,2,,1\n")
    flags = ["--difference", "a,b", "--ratio", "b/a", "--quantile", "a,0.9", "--total", "greatest(a, 2)"]
    found = jobs.here("submit", "bootstrap", "t.csv", *flags, "--by", "g", "h", "--json", "--out", "o").json()
    assert {key: each["estimate"] for key, each in found["estimates"].items() if "by" not in each} == {
        "total_greatest(a, 2)": 12,
        "quantile_a_0.9": 5,
        "ratio_b_a": 0.4,
        "mean_a": 2.5,
        "mean_b": 1,
        "difference_a_b": 1.5,
    }
    alone = found["estimates"]["mean_a[g=, h=1]"]
    assert (alone["by"], alone["estimate"], alone["ci"]) == ({"g": None, "h": "1"}, 5, None)
    assert "<b>x" not in (jobs.folder / "o/report.html").read_text()
    assert ",'=1+1," in (jobs.folder / "o/results.csv").read_text()


@pytest.mark.parametrize(
    ("flags", "messages"),
    [
        ("--inclusion-probability pi --cluster site", ["t.csv, row 4, column pi: '0'", "row 5, column site"]),
        ("--weight w", ["t.csv, row 2, column w: '-1' is negative"]),
        ("--cluster sites --mean yy", ["Did you mean 'site'", "Did you mean 'y'"]),
        ("--strata area", ["Stratum 'south' has one cluster"]),
        ("--strata area --method percentile", ["takes no strata"]),
        ("--weight w --inclusion-probability pi", ["not both"]),
        ("--resamples 1", ["resamples is 1"]),
        ("--auroc y", ["two values"]),
    ],
)
def test_bad_input_exits_2_with_every_problem_and_publishes_nothing(jobs, flags, messages):
    (jobs.folder / "t.csv").write_text("site,area,pi,w,y\na,north,1,-1,1\n\nb,north,0,1,1\n,south,0.5,1,1\n")
    done = jobs.here("submit", "bootstrap", "t.csv", "--mean", "y", *flags.split(), "--out", "o", code=2)
    assert [message for message in messages if message not in done.err] == []
    assert not (jobs.folder / "o").exists()
