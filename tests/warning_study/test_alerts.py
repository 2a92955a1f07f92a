import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.warning_study.sampling.silent import far_from
from jobs.warning_study.streams.alerts import Trace
from jobs.warning_study.streams.timeline import moments_of, routes_of, seconds_of
from services.errors import InputError
from tests.warning_study import plain

rows = st.dictionaries(
    st.tuples(st.integers(0, 3), st.integers(-50, 1500)), st.floats(0, 1), min_size=1, max_size=80
)


def trace_of(scores):
    table = pd.DataFrame(
        [(route, round(step * 0.2, 1), score) for (route, step), score in sorted(scores.items())]
    )
    table.columns = ["route", "t", "A"]
    return table, Trace(
        moments_of(table["route"], table["t"]), table["A"].to_numpy(), plain.hours(table), 60_000
    )


@given(rows, st.floats(0, 1))
def test_alerts_are_those_of_a_plain_loop(scores, threshold):
    table, trace = trace_of(scores)
    found = trace.alerts(threshold)
    assert list(zip(routes_of(found), seconds_of(found), strict=True)) == plain.alerts(table, "A", threshold)


@given(rows, st.floats(100, 9000))
def test_a_threshold_holds_its_load_unless_the_floor_is_higher(scores, rate):
    _, trace = trace_of(scores)
    threshold = trace.threshold_for(rate, 24)
    assert trace.load(threshold) <= rate or (threshold == max(scores.values()) and trace.floor() > rate)


def test_a_gap_of_exactly_the_cooldown_always_fires():
    starts = np.round(np.arange(5000) * 0.2, 1)
    ends = np.round(starts + 60, 1)
    assert (ends - starts < 60).any(), "floats misjudge some of these gaps"
    moments = np.sort(np.concatenate([moments_of(np.arange(5000), each) for each in (starts, ends)]))
    assert len(Trace(moments, np.ones(10_000), 1, 60_000).alerts(1)) == 10_000


def test_a_lower_threshold_can_silence_an_alert():
    _, trace = trace_of({(0, 0): 0.6, (0, 150): 0.9})
    assert (seconds_of(trace.alerts(0.5)).tolist(), seconds_of(trace.alerts(0.8)).tolist()) == ([0], [30])


@given(st.sets(st.integers(0, 200)), st.lists(st.integers(0, 200)), st.integers(0, 20))
def test_silent_rows_are_at_least_the_distance_from_every_mark(moments, marks, distance):
    found = far_from(np.array(sorted(moments), dtype=int), np.array(sorted(marks), dtype=int), distance)
    assert found.tolist() == [
        row for row in sorted(moments) if all(abs(row - mark) >= distance for mark in marks)
    ]


def test_thresholds_and_loads_are_those_of_the_plain_version(finished, streams):
    document = finished.points.json()
    assert document["thresholds"] == plain.thresholds_of(streams, ["A", "B", "C"])
    for row in document["operating_points"]:
        test = streams["test", row["regime"]]
        assert row["test_load"] == len(plain.alerts(test, row["system"], row["threshold"])) / plain.hours(
            test
        )


def test_a_saturating_system_is_at_its_floor_and_thins_to_the_target(finished):
    at_floor = [row for row in finished.points.json()["operating_points"] if row["at_floor"]]
    assert {(row["system"], row["threshold"]) for row in at_floor} == {("C", 1.0)}
    thinned = [row["thinned_test_load"] for row in at_floor if row["point"] == "test10"]
    assert thinned and thinned == pytest.approx([10] * len(thinned), rel=0.02)


def test_shuffled_scores_in_another_format_give_the_same_manifest(study, fleet, finished):
    fleet.scores.sample(fraction=1, shuffle=True, seed=1).write_csv(study / "scores.csv", separator=";")
    done = study.run("sample", scores="scores.csv")
    assert not done.gates
    assert done.report.files["manifest.csv"] == finished.sample.report.files["manifest.csv"]


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("B", float("inf"), "row 8, column B"),
        ("speed", float("nan"), "row 8, column speed"),
        ("t", 0.2, r"row 8, column t: '0.2' is a duplicate time on its route \(the first repeats row 2\)"),
        ("split", "train", "row 8, column split: 'train' is not one of val, test"),
        ("device", "other", "row 8, column route: .* is on another device"),
        ("regime", "Manual", "row 8, column regime: 'Manual' is also spelled"),
    ],
)
def test_a_bad_score_row_is_named(study, fleet, column, value, message):
    scores = fleet.scores.head(100)
    scores.with_columns(scores[column].clone().scatter(7, value)).write_parquet(study / "scores.parquet")
    with pytest.raises(InputError, match=message):
        study.run("operating-points")


@pytest.mark.parametrize("column", ["device", "route"])
def test_an_id_that_is_written_as_7_and_as_7_point_0_is_refused(study, fleet, column):
    ids = pl.Series(column, ["7", "7.0"] * 50)
    fleet.scores.head(100).with_columns(ids).write_parquet(study / "scores.parquet")
    with pytest.raises(InputError, match=f"column {column}: has both '7' and '7.0'"):
        study.run("operating-points")


def test_codes_among_scores_and_two_spellings_of_a_device_are_pointed_out(study, fleet):
    scores = fleet.scores.filter(pl.col("t") < 20)
    devices = scores["device"].cast(pl.String)
    first, second = devices.unique().sort().head(2)
    scores.with_columns(
        devices.replace(second, first.swapcase()),
        scores["A"].clone().scatter([3, 4], 9999),
        scores["speed"].clone().scatter(5, -999),
    ).write_parquet(study / "scores.parquet")
    cautions = " ".join(study.shrink().run("operating-points").json()["cautions"])
    assert "column A holds 9999 in 2 of the rows" in cautions
    assert "column speed holds -999 in 1 of the rows" in cautions
    assert f"{first.swapcase()!r}" in cautions and "count as two" in cautions


def test_anchors_in_milliseconds_are_said_to_exclude_nothing(study, fleet):
    route = fleet.scores.filter(split="test")["route"][0]
    (study / "anchors.csv").write_text(f"route,t\n{route},100\n{route},100000\n")
    codes = study.run("sample").json()["caution_codes"]
    assert {"code": "study-anchors-off-time", "values": {"anchors": 1}} in codes
    (study / "anchors.csv").write_text(f"route,t\n{route},00:01:40\n")
    with pytest.raises(InputError, match="is a time of day"):
        study.run("sample")


def test_a_missing_score_never_alerts_keeps_its_hours_and_is_counted(study, fleet, finished):
    is_lost = (pl.col("split") == "test") & (pl.col("t") < 300)
    study.shrink()

    def with_scores(value):
        scores = fleet.scores.with_columns(A=pl.when(is_lost).then(value).otherwise("A"))
        scores.write_parquet(study / "scores.parquet")
        return study.run("warning-study")

    lowest, missing = with_scores(-1.0), with_scores(None)
    assert missing.table("results.csv")["estimate"].equals(lowest.table("results.csv")["estimate"])
    assert missing.json()["hours"] == finished.results.json()["hours"]
    counts = [(row["system"], row["missing"]) for row in missing.json()["missing_scores"] if row["missing"]]
    assert counts == [("A", 45 * 1500)] * 2
    assert "no score: 135,000 of A" in " ".join(missing.json()["cautions"])

    loads = study.run("operating-points").table("operating-points.csv").query("system == 'A'")
    assert loads.query("point == 'test20'")["test_load"].between(19, 20).all()
    for clip in study.run("sample").rows("manifest.csv"):
        assert (clip["score_A_anchor"] == "") == (float(clip["t"]) < 300)


def test_a_system_with_no_score_in_a_regime_is_refused(study, fleet):
    scores = fleet.scores.with_columns(B=pl.when(pl.col("regime") == "manual").then("B"))
    scores.write_parquet(study / "scores.parquet")
    with pytest.raises(InputError, match="column B: has no score in the val split of the regime 'engaged'"):
        study.run("operating-points")


def test_another_grid_must_be_declared_and_then_sets_the_hours(study, fleet):
    fleet.scores.filter(pl.col("t") % 1 == 0).write_parquet(study / "scores.parquet")
    with pytest.raises(InputError, match="Set step = 1 under"):
        study.run("operating-points")
    study.study(tables="[alerts]\nstep = 1\n[hours.test]\nengaged = 9.5\n")
    exposure = study.run("operating-points").json()["exposure"]
    assert [row["hours"] for row in exposure if row["split"] == "test"] == [7.5, 9.5]
