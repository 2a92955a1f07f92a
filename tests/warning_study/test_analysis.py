import io
import json
import re

import numpy as np
import pandas as pd
import pytest

from jobs.demo.fleet import Fleet, System
from jobs.notes.note import from_code
from jobs.notes.numbers import points
from jobs.stats import Design
from jobs.stats.draws import Draws
from jobs.warning_study.analysis.results import mde
from jobs.warning_study.protocol.study import Analysis
from services.errors import InputError
from tests.warning_study import plain
from tests.warning_study.inline import Folder
from tests.warning_study.records import cautions_of

SYSTEMS = ["A", "B", "C"]
KEY = ["estimand", "system", "regime", "point", "variant"]


def results_of(done):
    return done.table("results.csv").fillna({"system": "", "point": ""}).set_index(KEY).sort_index()


@pytest.fixture(scope="module")
def results(finished):
    return results_of(finished.results)


@pytest.fixture(scope="module")
def observed(finished, streams):
    manifest, labels = (pd.read_csv(finished / name) for name in ("manifest.csv", "consensus.csv"))
    clips = plain.observe(streams, finished.points.json()["thresholds"], manifest, labels)
    return clips, {regime: plain.hours(rows) for (split, regime), rows in streams.items() if split == "test"}


def test_every_estimate_is_that_of_the_plain_version(results, observed):
    expected = plain.all_variants(observed[0], SYSTEMS, observed[1])
    counted = ("alerts_per_hour", "floor_alerts_per_hour", "cell_coverage")
    found = {
        key: value
        for key, value in results["estimate"].items()
        if key[0] not in counted and key[4] != "thinned"
    }
    assert {key for key in expected if key[4] in ("main", "without_calibration")} <= set(found)
    assert found == pytest.approx({key: expected[key] for key in found}, rel=1e-9, abs=1e-12, nan_ok=True)


def test_intervals_are_those_of_a_plain_bootstrap_on_the_same_devices(study, observed):
    study.study('systems = ["A", "B", "C"]\nresamples = 100\n')
    results, (clips, hours) = results_of(study.run("warning-study")), observed
    draws = Draws(Design.from_ids(clips["device"]), "percentile", 0).multiplicities(0, 100)
    expected = plain.intervals(clips, lambda rows: plain.estimates(rows, SYSTEMS, hours), draws)
    expected = {key: limits for key, limits in expected.items() if key[0] != "event_recall_flagged"}
    found = results.xs("main", level="variant").loc[list(expected), ["ci_low", "ci_high"]].to_numpy()
    has_interval = ~np.isnan(found[:, 0])
    assert has_interval.mean() > 0.95
    assert found[has_interval] == pytest.approx(np.array(list(expected.values()))[has_interval], abs=1e-9)


def test_thinning_keeps_its_share_of_the_detections(finished, results):
    at_floor = [row for row in finished.points.json()["operating_points"] if row["at_floor"]]
    assert at_floor
    for row in at_floor:
        for estimand in ("event_recall_unweighted", "false_alarms_per_hour"):
            of = {
                system: results.loc[estimand, system, row["regime"], row["point"]]["estimate"]
                for system in ("A", "C", "A-C")
            }
            assert of["C"]["thinned"] == pytest.approx(row["keep"] * of["C"]["main"], rel=0.03)
            assert of["A-C"]["thinned"] == pytest.approx(of["A"]["main"] - of["C"]["thinned"])


def test_the_minimum_detectable_effects_are_the_published_ones():
    found = [
        mde(*each, Analysis())
        for each in (("event_recall", 75), ("event_recall", 50), ("lead_time_mean", 75))
    ]
    assert np.round(found, 4).tolist() == [0.2046, 0.2506, 0.9705]


def test_the_wording_rules_hold_in_every_row(finished, results, observed):
    rows = results.reset_index().dropna(subset="ci_low")
    gaps = rows[rows["system"].str.contains("-")]
    words = np.select([gaps["ci_low"] > 0, gaps["ci_high"] < 0], ["above", "below"], "matches")
    assert (gaps["verdict"] == words).all() and set(words) == {"above", "below", "matches"}
    recall = gaps[gaps["estimand"] == "event_recall"]
    assert recall["mde"].to_numpy() == pytest.approx(2.8016 * np.sqrt(0.4 / recall["n"].to_numpy()))
    for regime, own in gaps.query("variant == 'main' and regime != 'pooled'").groupby("regime"):
        events = ((observed[0]["regime"] == regime) & (observed[0]["event"] == 1)).sum()
        assert set(own["descriptive"]) == {events < 60}
    text = finished.results.report.files["results.json"].decode()
    assert not re.search("significant|equivalent|no difference", text)


def test_the_headline_and_the_answers_quote_the_table(finished, results):
    document = finished.results.json()
    high, low = document["headline"].split("; at the validation-frozen 10/h point")
    assert high.startswith("In the manual regime, at the validation-frozen 20/h point") and " C " not in low
    for part, point, pair in ((high, "val20", "B-C"), (low, "val10", "A-B")):
        row = results.loc["event_recall", pair, "manual", point, "main"]
        assert re.search(
            f"{pair[0]} (is )?{row['verdict']} {pair[2]} .Δ .{abs(100 * row['estimate']):.1f}", part
        )
        assert f"coverage {row['coverage']:.0%}" in part
    assert "the floor of C is" in document["questions"][2]["answer"][0]
    assert [len(each["answer"]) >= 2 for each in document["questions"]] == [True] * 3


def test_the_first_screen_keeps_the_wording_rules_and_counts_only_its_own_clips(finished):
    answer = finished.results.report.answer
    clips = pd.read_csv(finished / "manifest.csv").query("regime == 'manual' and set in ['S1', 'S2']")
    assert f"{len(clips)} sampled clips" in answer.rests_on and "descriptive" in answer.rests_on
    assert "registered event recall" in answer.finding
    covered, lacking = re.search(r"coverage is (\d+)%: up to (\d+)% of the data", answer.rests_on).groups()
    assert int(covered) + int(lacking) == 100
    assert "not the true share of events" in answer.caveats[0] and "far too low" in answer.caveats[0]
    rows = pd.read_csv(io.BytesIO(finished.results.report.files["results.csv"]))
    rows = rows.query("estimand == 'event_recall_flagged' and variant == 'main' and regime == 'manual'")
    [of_a] = rows.query("system == 'A' and point == 'val20'").itertuples()
    assert f"recall is {of_a.estimate:.1%} (95% interval {of_a.ci_low:.1%}" in answer.caveats[1]
    for word in ("significant", "equivalent", "better", "no difference"):
        assert word not in answer.finding + answer.rests_on


def test_the_first_screen_gives_each_gap_behind_its_claim(finished, results):
    answer = finished.results.report.answer
    assert "no warning system is clearly ahead" in answer.finding
    for pair in ("A-B", "A-C", "B-C"):
        row = results.loc["event_recall", pair, "manual", "val20", "main"]
        gap, low, high = (f"{points(row[column])} pt" for column in ("estimate", "ci_low", "ci_high"))
        assert f"{gap} ({low} to {high}) <strong>{row['verdict']}" in answer.comparison.picture
    assert (
        f"n = {row['n']:.0f} events, a true gap under {100 * row['mde']:.1f} pt" in answer.comparison.caption
    )


def test_the_list_on_the_page_has_each_registered_gap_and_gives_n_once(finished, results):
    listed = finished.results.report.context["in_full"]
    for pair, point in (("A-B", "val20"), ("A-C", "val20"), ("B-C", "val20"), ("A-B", "val10")):
        row = results.loc["event_recall", pair, "manual", point, "main"]
        gap, low, high = (f"{points(row[column])} pt" for column in ("estimate", "ci_low", "ci_high"))
        [bullet] = [each for each in listed.bullets if f"Δ {gap}, 95% CI {low} to {high}" in each]
        assert row["verdict"] in bullet and "descriptive" in bullet and "n = " not in bullet
    assert f"n = {row['n']:.0f}; MDE {100 * row['mde']:.1f} pt" in listed.text[0]
    assert listed.parts[0].text == [finished.results.json()["headline"]]


def test_the_table_for_a_paper_has_intervals(finished, results):
    summary = finished.results.report.summary
    [row] = [row for row in summary.rows if row[:3] == ["manual", "val20", "false alarms"]]
    of_b = results.loc["false_alarms_per_hour", "B", "manual", "val20", "main"]
    expected = f"{of_b['estimate']:.2f}/h ({of_b['ci_low']:.2f}/h to {of_b['ci_high']:.2f}/h)†"
    assert row[summary.columns.index("B")] == expected
    assert any("† marks" in line for line in summary.lines)


def test_a_rows_sentences_and_codes_agree_in_both_files_and_say_fragile_for_descriptive(finished):
    records = finished.results.json()["results"]
    codes = set()
    for record, row in zip(records, finished.results.rows("results.csv"), strict=True):
        assert json.loads(row["warning_codes"] or "[]") == record["warning_codes"]
        assert row["warnings"] == record["warnings"] == " ".join(map(from_code, record["warning_codes"]))
        codes.update(note["code"] for note in record["warning_codes"])
    assert {"fragile-few-clusters", "fragile-dominant-weights", "fragile-zero-width"} <= codes
    assert not {"few-clusters", "dominant-weights", "zero-width"} & codes


def test_the_headlines_codes_hold_its_figures_unrounded(finished, results):
    highest = finished.results.json()["headline_codes"]["values"]["points"][0]["values"]
    comparison = highest["comparisons"][0]
    row = results.loc["event_recall", "A-B", "manual", "val20", "main"]
    assert comparison["code"] == f"study-{row['verdict']}"
    difference = comparison["values"]["details"][0]["values"]
    assert difference["estimate"]["values"]["value"] == pytest.approx(row["estimate"], rel=1e-12)


def test_the_faults_of_the_design_are_shown(finished, results):
    cautions = " ".join(finished.results.json()["cautions"])
    for fault in ("S2 carries", "at its floor", "The frame misses", "no warranted label", "or no onset"):
        assert fault in cautions
    recall = results.loc["event_recall", "A", "manual", "val20"]
    assert recall["s2_weight_share"]["main"] > 0.9 > recall["s2_weight_share"]["s2_moments"]
    assert recall["effective_sample_size"]["main"] < 4
    assert "S2's weights count rows" in recall["warnings"]["main"]
    assert "counts rows. With S2 counted in moments" in cautions
    frame = finished.sample.json()["frame"]
    assert (
        f"{frame['events'] - frame['events_after_exclusion']} of the frame's {frame['events']:,}" in cautions
    )


def test_the_registered_recall_says_what_it_is_and_flagged_recall_stands_beside_it(finished, results):
    assert finished.results.json()["caution_codes"][0]["code"] == "study-registered-recall"
    registered = results.loc["event_recall", "A", "manual", "val20", "main"]
    flagged = results.loc["event_recall_flagged", "A", "manual", "val20", "main"]
    assert "not a figure of all events" in registered["warnings"]
    assert (registered["interval_method"], flagged["interval_method"]) == ("percentile", "korn-graubard")
    assert (
        f"flagged, recall at the validation-frozen 20/h point is A {flagged['estimate']:.1%}"
        in (finished.results.report.summary.lines[1])
    )


def test_a_missed_alert_is_noted_on_its_own_rows_and_no_others(finished, results):
    for missed in finished.results.json()["missed_alerts"]:
        row = results.loc[
            "false_alarms_per_hour", missed["system"], missed["regime"], missed["point"], "main"
        ]
        note = f"misses alerts: {missed['outside_every_event']} of {missed['system']}."
        assert (note in str(row["warnings"])) == bool(missed["outside_every_event"])


def test_a_rate_that_lacks_labels_says_so_on_its_row(finished):
    judged = {row["clip_id"] for row in finished.read("consensus.csv") if row["warranted"]}
    clips = [clip for clip in finished.read("manifest.csv") if clip["clip_id"] not in judged]
    assert {(clip["set"], clip["regime"]) for clip in clips} == {("S1", "manual")}
    for row in finished.results.json()["results"]:
        lacks = row["estimand"] == "false_alarms_per_hour" and row["regime"] != "engaged"
        assert (f"lacks what {len(clips)} clips" in row["warnings"]) == lacks


def test_a_cell_that_exclusion_empties_has_no_coverage_to_lack(study):
    clips = pd.read_csv(study / "manifest.csv")
    is_s1 = (clips["set"] == "S1") & (clips["regime"] == "manual")
    is_emptied = is_s1 & (clips["cell"] == "A")
    clips.loc[is_s1, "N_set"] -= clips.loc[is_emptied, "N_cell"].iloc[0]
    clips[~is_emptied].to_csv(study / "manifest.csv", index=False)
    study.write("consensus.csv", [{"clip_id": "c0", "warranted": "", "event": "", "onset": ""}])
    emptied = study.shrink().run("warning-study").table("cells.csv").iloc[0]
    assert (emptied["cell"], emptied["N_cell"]) == ("A", 0) and np.isnan(emptied["coverage"])


def test_s3_enters_no_natural_rate_and_shares_appear_only_as_enriched(study, finished, results):
    candidates = {clip["clip_id"] for clip in study.read("manifest.csv") if clip["set"].startswith("S3")}
    study.write(
        "consensus.csv", [row for row in study.read("consensus.csv") if row["clip_id"] not in candidates]
    )
    without = results_of(study.run("warning-study"))
    natural = results["coverage"].notna()
    assert without.loc[natural, ["estimate", "ci_low"]].equals(results.loc[natural, ["estimate", "ci_low"]])
    assert without.loc["event_recall_s3", "estimate"].isna().all()
    assert "enriched — not a natural rate" in finished.results.table("enriched.csv")
    assert "share" not in json.dumps(finished.results.json()["cells"])


def test_a_label_from_elsewhere_whose_onset_lies_after_its_clip_is_named(study):
    clips = study.read("manifest.csv")[:2]
    labels = [
        {"clip_id": clip["clip_id"], "warranted": 1, "event": 1, "onset": float(clip["t"]) + after}
        for clip, after in zip(clips, (10, 10.2), strict=True)
    ]
    study.write("consensus.csv", labels)
    cautions = cautions_of(study.shrink().run("warning-study"))
    assert cautions["study-late-labels"] == {"clips": [clips[1]["clip_id"]], "seconds": 10}


def test_a_rate_with_no_labelled_clip_is_undefined_and_not_zero(study):
    clips = study.read("manifest.csv")
    silent = {clip["clip_id"] for clip in clips if (clip["set"], clip["regime"]) == ("S2", "engaged")}
    study.write("consensus.csv", [row for row in study.read("consensus.csv") if row["clip_id"] not in silent])
    rates = results_of(study.shrink().run("warning-study")).loc["silent_warranted_per_hour", ""]["estimate"]
    assert rates["manual"].notna().all() and rates["engaged"].isna().all() and rates["pooled"].isna().all()


def test_files_made_elsewhere_give_the_same_results_and_a_cell_with_no_clip_is_listed(study, results):
    thresholds = json.loads((study / "thresholds.json").read_text())["thresholds"]
    (study / "thresholds.json").write_text(json.dumps({"thresholds": thresholds}))
    columns = [
        "clip_id",
        "set",
        "regime",
        "device",
        "route",
        "t",
        "cell",
        "pi",
        "N_cell",
        "N_covered_cell",
        "calibration",
    ]
    clips = [
        clip for clip in study.read("manifest.csv") if (clip["regime"], clip["cell"]) != ("engaged", "B")
    ]
    study.write("manifest.csv", [{name: clip[name] for name in columns} for clip in clips[::-1]])
    known = {clip["clip_id"] for clip in clips}
    study.write("consensus.csv", [row for row in study.read("consensus.csv") if row["clip_id"] in known])
    done = study.run("warning-study")
    found = results_of(done)
    assert not done.gates and "engaged B" in " ".join(done.json()["cautions"])
    assert found.loc["cell_coverage", "B", "engaged", "", "main"]["estimate"] == 0
    assert found.xs("manual", level="regime")["estimate"].equals(
        results.xs("manual", level="regime")["estimate"]
    )


@pytest.mark.parametrize(
    ("systems", "regimes"),
    [(["solo"], ("city",)), (["new-1", "<b>two</b>", "third", "old"], ("rain", "fog", "sun"))],
)
def test_nothing_is_tied_to_three_systems_or_two_regimes(tmp_path, systems, regimes):
    fleet = Fleet.generate({"val": 3, "test": 10}, 12, dict.fromkeys(systems, System(0.7, 2)), regimes)
    settings = f"systems = {json.dumps(systems)}\nregimes = {json.dumps(regimes)}\nresamples = 1000\n"
    folder = Folder(tmp_path / "study").start(
        fleet, 10, settings=settings, tables="[alerts]\nrates = [12.5]\n"
    )
    folder.run("operating-points", keep="thresholds.json")
    folder.run("sample", keep="manifest.csv")
    folder.label_truly(fleet)
    done = folder.run("warning-study")
    recall = done.table("results.csv").query("estimand == 'event_recall' and variant == 'main'")
    assert len(recall) == len(systems) * (len(systems) + 1) // 2 * (len(regimes) + 1) * 2
    assert recall["descriptive"].all() == (len(regimes) == 1)
    assert done.json()["headline"].startswith(
        f"In the {regimes[0]} regime, at the validation-frozen 12.5/h point"
    )


@pytest.mark.parametrize(
    ("file", "column", "value", "message"),
    [
        ("manifest.csv", "pi", "1.5", r"row 4, column pi: '1.5' is outside \(0, 1\]"),
        ("manifest.csv", "pi", "0", r"row 4, column pi: '0' is outside"),
        ("manifest.csv", "pi", "", "row 4, column pi: the cell is missing"),
        ("manifest.csv", "N_covered_cell", "9999", "row 4, column N_covered_cell"),
        ("manifest.csv", "route", "nowhere", "row 4, column route"),
        ("manifest.csv", "regime", "parked", "row 4, column regime"),
        ("consensus.csv", "clip_id", "c0", "row 4, column clip_id: 'c0' is not a clip"),
        ("consensus.csv", "warranted", "2", "row 4, column warranted"),
        ("consensus.csv", "onset", "90000", "row 4, column onset"),
    ],
)
def test_a_bad_row_is_named(study, file, column, value, message):
    rows = study.read(file)
    rows[2][column] = value
    study.write(file, rows)
    with pytest.raises(InputError, match=message):
        study.run("warning-study")
