"""The repaired design, against the synthetic fleet's own hazards."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.demo.fleet import Fleet
from jobs.demo.warning_study import true_recall
from jobs.rating.forms import AnswerError
from jobs.warning_study.protocol.unseen import unseen_ratio, widened
from jobs.warning_study.sampling.spans import Spans
from jobs.warning_study.serving.describing import describe_study
from services.errors import InputError
from tests.rating.studies import write_clips
from tests.warning_study import plain
from tests.warning_study.inline import Folder
from tests.warning_study.records import cautions_of, event, label_of, prefix, run

SETTINGS = 'systems = ["A", "B"]\nresamples = 20\n'
NO_OTHER_FILES = {"exclude": None, "candidates": None}


def repaired(more=""):
    return f'[alerts]\nrates = [20]\n[sampling]\ndesign = "repaired"\n{more}\n'


@pytest.fixture(scope="module")
def small_fleet():
    return Fleet.generate({"val": 4, "test": 14}, devices=12, regimes=("manual",), seed=5)


@pytest.fixture(scope="module")
def census(small_fleet, tmp_path_factory):
    """Every span is drawn, so every figure must be the fleet's own."""
    folder = Folder(tmp_path_factory.mktemp("repaired") / "study")
    folder.start(small_fleet, 10, settings=SETTINGS, tables=repaired("silent_spans = 10000"))
    folder.thresholds = folder.run("operating-points", keep="thresholds.json").json()["thresholds"]
    folder.run("sample", keep="manifest.csv", **NO_OTHER_FILES)
    folder.label_truly(small_fleet)
    folder.results = folder.run("warning-study")
    return folder


@pytest.fixture
def drawn(census, small_fleet, tmp_path):
    folder = census.copy(tmp_path / "study")
    folder.study(SETTINGS, repaired("alert_clips = 40\nsilent_spans = 30"))
    folder.sample = folder.run("sample", keep="manifest.csv", **NO_OTHER_FILES)
    folder.label_truly(small_fleet)
    return folder


def row_of(done, estimand, system="A"):
    rows = done.table("results.csv").fillna({"system": "", "point": "val20"})
    rows = rows.query("regime == 'manual' and point == 'val20' and variant == 'main'")
    return rows.set_index(["estimand", "system"]).loc[estimand, system]


@given(st.sets(st.integers(0, 120), min_size=1), st.sets(st.integers(0, 120)), st.integers(1, 30))
def test_every_recorded_moment_is_in_one_span_and_each_alert_starts_one(steps, alerted, length):
    rows = 4 * np.array(sorted(steps))
    anchors = 4 * np.array(sorted(steps & alerted), dtype=int)
    spans = Spans.tiling(rows, anchors, step=4, length=length)
    held = [tick for start, end in zip(spans.starts, spans.ends, strict=True) for tick in range(start, end)]
    assert held == [row + tick for row in rows for tick in range(4)]
    assert set(anchors) <= set(spans.starts)
    assert 0 < min(spans.ends - spans.starts) <= max(spans.ends - spans.starts) <= length


def test_a_census_gives_the_fleets_true_recall_lead_time_and_alerts(census, small_fleet):
    truth = pd.read_csv(io.BytesIO(true_recall(small_fleet, census.thresholds))).query("point == 'val20'")
    rows = plain.streams_of(plain.in_pandas(small_fleet.scores))["test", "manual"]
    for system, hazards, recall in truth[["system", "hazards", "event_recall"]].to_numpy():
        found = row_of(census.results, "event_recall", system)
        assert (found["n"], found["coverage"]) == (hazards, 1) and found["estimate"] == pytest.approx(recall)

        alerts = plain.alerts(rows, system, census.thresholds[system]["manual"]["val20"])
        leads = []
        for route in rows["route"].unique():
            for onset in small_fleet.hazards[route]:
                warnings = plain.within(plain.by_route(alerts), route, onset - 10, onset + 3)
                leads.append(onset - warnings[0] if warnings else 0)
        assert row_of(census.results, "lead_time_mean", system)["estimate"] == pytest.approx(np.mean(leads))

        false_alarms = row_of(census.results, "false_alarms_per_hour", system)["estimate"]
        precision = row_of(census.results, "precision", system)["estimate"]
        assert false_alarms / (1 - precision) == pytest.approx(len(alerts) / plain.hours(rows))

        flagged = row_of(census.results, "events_flagged", "")["estimate"]
        assert flagged * row_of(census.results, "event_recall_flagged", system)["estimate"] == pytest.approx(
            recall
        )


def test_its_report_has_none_of_the_registered_designs_faults(census):
    document = census.results.json()
    assert document["design"] == "repaired" and not document["cautions"]
    assert "s2_moments" not in {row["variant"] for row in document["results"]}
    assert "counts rows" not in json.dumps(document)


def test_every_unit_has_a_chance_and_the_clips_are_rated_like_any_others(drawn):
    sets = {row["set"]: (row["clips"], row["coverage"]) for row in drawn.sample.json()["sets"]}
    assert sets == {"S1": (40, pytest.approx(1)), "S2": (30, pytest.approx(1))}
    assert {row["task"] for row in drawn.sample.rows("queues/phase2/R1.csv")} >= {"prefix", "event"}


def test_few_spans_widen_recall_downwards_with_a_caution(drawn):
    done = drawn.run("warning-study")
    fall = cautions_of(done)["study-few-spans"]["fall"]
    recall = row_of(done, "event_recall")
    assert recall["ci_low"] < recall["estimate"] * (1 - fall)


def test_excluded_time_is_in_no_span(census, small_fleet, tmp_path):
    folder = census.copy(tmp_path / "study")
    clips = folder.run("sample", keep="manifest.csv", candidates=None).table("manifest.csv")
    pairs = clips.merge(pd.read_csv(folder / "anchors.csv"), on="route", suffixes=("", "_anchor"))
    assert not (pairs["t_anchor"] - pairs["t"]).between(-12.5, pairs["span_seconds"] + 12.3).any()
    folder.label_truly(small_fleet)
    assert len(clips) > 700 and "study-time-excluded" in cautions_of(folder.run("warning-study"))


def test_unrated_spans_never_pass_for_spans_with_no_event(census, tmp_path):
    folder = census.copy(tmp_path / "study")
    silent = {clip["clip_id"] for clip in folder.read("manifest.csv") if clip["set"] == "S2"}
    labels = folder.read("consensus.csv")
    folder.write("consensus.csv", [row for row in labels if row["clip_id"] not in silent])
    done = folder.run("warning-study")
    assert np.isnan(row_of(done, "event_recall")["estimate"]) and "study-set-unrated" in cautions_of(done)

    # With half of the silent spans rated, each of their events stands for two.
    kept = [row for row in labels if row["clip_id"] in silent and row["event"] == "1"]
    kept += [row for row in labels if row["clip_id"] in silent and row not in kept][
        : len(silent) // 2 - len(kept)
    ]
    folder.write("consensus.csv", [*kept, *(row for row in labels if row["clip_id"] not in silent)])
    share = row_of(census.results, "event_recall")["s2_weight_share"]
    found = row_of(folder.run("warning-study"), "event_recall")["s2_weight_share"]
    assert found == pytest.approx(2 * share / (1 + share), rel=0.01) and share > 0


def test_the_event_raters_onset_places_an_event_in_its_span(folder):
    records = [prefix("R1", "A", start=96), prefix("R2", "A", start=96), event("R3", "brake", 102)]
    assert label_of(run(folder, records))[2] == "96.0"
    folder.study(tables=repaired())
    assert label_of(run(folder, records))[2] == "102.0"


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (repaired("silent_clips = 50"), "silent_clips has no effect .* alert_clips and silent_spans"),
        (repaired('frame = "lowest"'), "draws from the union frame"),
        (repaired("span = 12"), "a rater sees only the 10 s"),
        ("[sampling]\nsilent_spans = 50", 'silent_spans has no effect unless design = "repaired"'),
        ("[alerts]\nrates = [20]", "was drawn under the repaired design"),
    ],
)
def test_the_two_designs_cannot_be_mixed(census, tmp_path, tables, message):
    folder = census.copy(tmp_path / "study")
    folder.study(SETTINGS, tables)
    with pytest.raises(InputError, match=message):
        folder.run("warning-study")


def test_a_registered_draw_is_not_analysed_as_a_repaired_one_which_has_no_trigger(study):
    study.study(tables=repaired())
    with pytest.raises(InputError, match="has no span_seconds"):
        study.run("warning-study")
    with pytest.raises(InputError, match="has no Phase 2 trigger"):
        study.run("sample", manifest="manifest.csv", labels="consensus.csv")


def test_an_edited_span_is_a_breach(drawn):
    clips = drawn.read("manifest.csv")
    clips[0]["span_seconds"] = "1.23"
    drawn.write("manifest.csv", clips)
    assert f"edited after the draw: {clips[0]['clip_id']}" in drawn.run("warning-study").gates


def test_with_no_other_doubt_the_limit_is_that_of_three_more_misses():
    assert widened(0.8, (0.8, 0.9), unseen_ratio(heaviest=11, total=100)) == pytest.approx((80 / 130, 0.9))
    assert widened(-0.8, (-0.9, -0.8), 0.3) == pytest.approx((-0.9, -80 / 130))
    assert widened(0.1, (-0.1, 0.3), 0.3) == (-0.1, 0.3)


def served(folder):
    return describe_study(folder / "study.toml", folder / "manifest.csv", folder / "clips")


def test_its_raters_report_the_first_event_and_its_owner_tests_no_trigger(drawn):
    write_clips(drawn, ["prefix", "event"])
    study = served(drawn)
    assert study.batches[-1].name == "phase2" and not study.batches[-1].advice
    task = next(task for task in study.batches[-1].tasks if task.kind == "event")
    assert "report the first" in task.form.instruction
    from_the_start = {"event_type": ["swerve"], "event_onset_s": 0.0}
    with pytest.raises(AnswerError, match="already going on"):
        study.record(task, from_the_start)
    assert study.record(task, from_the_start | {"ongoing_at_anchor": "yes"})


def test_clips_that_are_shorter_than_their_spans_are_not_served(drawn):
    drawn.study(SETTINGS, repaired("alert_clips = 4\nsilent_spans = 4\nspan = 15\n[labels]\nclip_after = 15"))
    drawn.run("operating-points", keep="thresholds.json")
    drawn.run("sample", keep="manifest.csv", **NO_OTHER_FILES)
    write_clips(drawn, ["prefix", "event"])  # of 10 s, as `rate render` cuts them without --study
    with pytest.raises(InputError, match=r"shows 10\.0 s after its moment, .*clip_after is 15"):
        served(drawn)
