"""The planners, through the command line. `benchmarks/warning_coverage.py` checks their margins in full."""

import numpy as np
import pytest

from jobs.demo import state_validation
from jobs.formats.documents import parse_toml
from jobs.warning_study.planning.margins import Group, expected_margin
from jobs.warning_study.protocol.study import Study
from tests.warning_study.inline import Folder

FLEET = ["plan", "warning-study", "--hours=26.7", "--events-per-hour=14", "--devices=49"]


def table_in(text):
    """The lines that the user is told to put in study.toml."""
    return "\n".join(line for line in text.splitlines() if line.startswith("[") or " = " in line) + "\n"


def test_the_fleets_plan_is_the_repaired_designs_default_and_can_be_pasted(jobs):
    text = '[preregistration]\npath = "p.md"\n' + table_in(jobs(*FLEET).out)
    sampling = parse_toml(text.encode(), Study, "study.toml").sampling
    assert sampling.model_dump(exclude_defaults=True) == {"design": "repaired", "frame": "union"}


def test_a_narrower_margin_takes_more_clips(jobs):
    wide, narrow = (jobs(*FLEET, f"--margin={margin}", "--json").json() for margin in (0.2, 0.1))
    assert wide["clips"] < narrow["clips"] and 0.098 < narrow["margin"] <= 0.1


def test_the_expected_margin_is_the_spread_of_simulated_estimates():
    random = np.random.default_rng(0)
    hits, misses, silent = (w * random.poisson(n / w, 20_000) for w, n in ((4, 5000), (4, 3000), (20, 2000)))
    spread = 1.96 * np.std(hits / (hits + misses + silent))
    assert expected_margin([Group(4, 5000, 3000), Group(20, 0, 2000)], 500) == pytest.approx(spread, rel=0.1)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--margin=0.01", "0.01 is out of reach"),
        ("--margin=15", "Give a number above 0 and under 0.5"),
        ("--recall=0.9", "is above --flagged"),
        ("--alerts-per-hour=5", "cannot flag 11.9 events"),
        ("--hours=nan", "--hours: nan is out of range"),
    ],
)
def test_an_impossible_wish_or_guess_is_named(jobs, option, message):
    assert message in jobs(*FLEET, option, code=2).err


def test_a_planned_allocation_can_be_pasted_and_is_drawn_in_full(jobs, tmp_path):
    folder = Folder(tmp_path / "study")
    state_validation.generate(routes=34, route_rows=1500).write_parquet(folder / "frame.parquet")
    folder.study("")
    command = [
        "plan",
        "state-validation",
        "--study",
        folder / "study.toml",
        "--frame",
        folder / "frame.parquet",
    ]
    guesses = ["--prevalence=0.08", "--recall=0.85", "--margin=0.25"]
    plan = jobs(*command, *guesses, "--json").json()
    assert plan["margin"] <= 0.25 < plan["present_margin"] and plan["allocation"]["on|straight"] > 100
    assert "rows in positive states" in jobs(*command, "--prevalence=0.9", code=2).err

    folder.study("", table_in(jobs(*command, *guesses).out))
    assert len(folder.run("state-sample").rows("manifest.csv")) == plan["windows"]
