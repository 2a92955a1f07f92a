"""Bias, and the coverage of the 95% intervals, over repeated draws from one synthetic fleet.

    python -m benchmarks.warning_coverage [--draws 100]

The truth is each estimand's value when every unit of the frame is labelled without error.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from jobs.demo import state_validation
from jobs.demo.fleet import ROUTE_ROWS, STEP, Fleet
from jobs.formats.documents import dump_json_lines
from jobs.stats import BootstrapSettings, Sample, difference, estimate
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.analysis.formulas import Scope
from jobs.warning_study.analysis.responses import Responses
from jobs.warning_study.protocol.clip import Clip
from jobs.warning_study.protocol.labels import Consensus
from jobs.warning_study.protocol.registration import read_study
from jobs.warning_study.streams.alerting import Alerting
from jobs.warning_study.streams.chance import Chance
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.guard import Guard
from jobs.warning_study.streams.timeline import moments_of
from tests.warning_study import plain
from tests.warning_study.inline import Folder

SYSTEMS = ["A", "B", "C"]
ROWS = [
    ("event_recall", "main"),
    ("event_recall", "s2_moments"),
    ("lead_time_mean", "main"),
    ("lead_time_mean", "s2_moments"),
    ("false_alarms_per_hour", "main"),
    ("precision", "main"),
    ("silent_warranted_per_hour", "main"),
]
KEY = ["estimand", "system", "regime", "point", "variant"]


def census(folder, fleet, thresholds):
    """Every unit as a clip with π = 1. Silent rows that show no hazard add to none of these estimands."""
    streams = plain.streams_of(plain.in_pandas(fleet.scores))
    anchors = list(pd.read_csv(folder / "anchors.csv").itertuples(index=False, name=None))
    units = plain.frame_of(streams, thresholds, anchors)
    units["onset"] = np.array(list(map(fleet.onset, units["route"], units["t"])), dtype=float)
    units = units[(units["set"] == "S1") | units["onset"].notna()].reset_index(names="clip_id")
    labels = units.assign(warranted=units["onset"].notna(), event=units["onset"].notna())
    manifest = units.drop(columns="onset").assign(pi=1, N_cell=1, N_covered_cell=1, calibration=False)
    hours = {regime: plain.hours(rows) for (split, regime), rows in streams.items() if split == "test"}
    return plain.all_variants(plain.observe(streams, thresholds, manifest, labels), SYSTEMS, hours)


def summarise(results, by):
    results["covers"] = (results["ci_low"] <= results["truth"]) & (results["truth"] <= results["ci_high"])
    print(
        results.groupby(by, sort=True)[["truth", "estimate", "covers"]].mean().round(3).to_string(),
        flush=True,
    )


def planned(rows, fleet, alerting, everyone):
    """The job's own estimands, for ROWS at the primary points only: all take far longer."""
    exposure = alerting.exposure
    onsets = np.array([fleet.onset(clip.route, clip.t) for clip in rows], dtype=float)
    shown = 1.0 * ~np.isnan(onsets)
    clips = Clips(
        rows, Consensus(shown, shown, onsets, shown < 0, shown >= 0, []), {}, exposure.moments(rows)
    )
    responses, found = Responses.of(clips, alerting).plain, {}
    weights = {"main": clips.weights, "s2_moments": clips.weights / np.where(clips.in_sets("S2"), 125, 1)}
    for regime, variant in product(exposure.regimes, weights):
        scope = Scope(clips, everyone, weights[variant], clips.in_regime(regime), exposure.hours(regime))
        found["silent_warranted_per_hour", "", regime, "", variant] = scope.silent_warranted().estimand
        for point in ("val10", "val20"):
            for system in SYSTEMS:
                for name, each in scope.at_point(responses[system, point]).items():
                    found[name, system, regime, point, variant] = each.estimand
            for (first, second), (name, _) in product(exposure.study.pairs, ROWS[:-1]):
                sides = (found[name, system, regime, point, variant] for system in (first, second))
                found[name, f"{first}-{second}", regime, point, variant] = difference(*sides)
    return {key: each for key, each in found.items() if (key[0], key[4]) in ROWS}


def warning_study(scratch, draws):
    fleet = Fleet.generate({"val": 30, "test": 160}, devices=49)
    folder, results = (
        Folder(scratch / "warning").start(fleet, tables="[alerts]\nthinning_replicates = 1\n"),
        [],
    )
    points = folder.run("operating-points", keep="thresholds.json")
    thresholds = points.json()["thresholds"]
    alerting = Alerting.at(thresholds, Exposure.read(points.run, read_study(points.run.inputs)))
    truth, removed = census(folder, fleet, thresholds), []
    for seed in range(draws):
        folder.study(f'systems = ["A", "B", "C"]\nseed = {seed}\n')
        sample = folder.run("sample", candidates=None)
        rows = [Clip(**row) for row in sample.rows("manifest.csv")]
        removed.append(sample.json()["removed_by_guard"])
        everyone = Sample.of([clip.device for clip in rows])
        settings = BootstrapSettings(seed=seed, method="percentile")
        for key, found in estimate(
            everyone.design, planned(rows, fleet, alerting, everyone), settings
        ).items():
            results.append((*key, "-" in key[1], truth[key], found.estimate, *(found.ci or (np.nan, np.nan))))
    print(f"The guard removed {np.mean(removed):.2f} draws a sample.")
    columns = [*KEY, "is_difference", "truth", "estimate", "ci_low", "ci_high"]
    summarise(pd.DataFrame(results, columns=columns), ["estimand", "variant", "is_difference"])


def state(scratch, draws):
    frame, folder, results = state_validation.generate(), Folder(scratch / "state"), []
    frame.write_parquet(folder / "frame.parquet")
    routes, removed = frame.partition_by("route", as_dict=True), []
    for seed in range(draws):
        folder.study(f"seed = {seed}\n")
        sample = folder.run("state-sample", keep="manifest.csv")
        clips = sample.rows("manifest.csv")
        removed.append(sum(stratum["removed_by_guard"] for stratum in sample.json()["strata"]))
        answers = [state_validation.rate(routes[clip["route"],], "ADJ", clip, None) for clip in clips]
        records = [{**record, "rater": rater} for record in answers for rater in ("R1", "R2")]
        (folder / "ratings.jsonl").write_bytes(dump_json_lines(records))
        results.append(
            folder.run("state-validation")
            .table("results.csv")
            .query("regime == 'pooled' and variant == 'main'")
        )
    print(f"The guard removed {np.mean(removed):.2f} draws a sample.")
    truth = pd.DataFrame(state_validation.truth(frame), columns=["estimand", "definition", "truth"])
    summarise(truth.merge(pd.concat(results)), ["estimand", "definition"])


def guard(repeats=100_000):
    """How far the guard moves inclusion from π, in a stratum that is one ten-minute route."""
    times = np.arange(ROUTE_ROWS) * STEP
    units, is_at_an_end = moments_of(0, times), np.minimum(times, times[-1] - times) < 15
    for draws in (2, 6):
        drawn = [Guard(15).draw(units, draws, Chance(seed))[0] for seed in range(repeats)]
        ratios = np.bincount(np.concatenate(drawn), minlength=len(units)) / repeats / (draws / len(units))
        ends, rest = ratios[is_at_an_end].mean(), ratios[~is_at_an_end].mean()
        print(f"{draws} draws, frequency / π: {ends:.3f} within 15 s of an end, and {rest:.3f} elsewhere.")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--draws", type=int, default=100)
    draws = parser.parse_args().draws
    guard()
    with tempfile.TemporaryDirectory() as scratch:
        warning_study(Path(scratch), draws)
        state(Path(scratch), draws)


if __name__ == "__main__":
    main()
