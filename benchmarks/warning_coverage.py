"""Bias, and the coverage of the 95% intervals, over repeated draws from synthetic fleets.

    python -m benchmarks.warning_coverage [formula registered repaired small weak state guard] [--draws 300]

Each truth is counted in a plain loop over the fleet's own hazards and alerts, with no frame, clip or weight.
The draws, estimates and intervals are the jobs' own. Labels are without error.
"""

import argparse
import tempfile
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import warning_state
from jobs.demo.fleet import ROUTE_ROWS, SEEN_AFTER, SEEN_BEFORE, STEP, Fleet, System
from jobs.stats import Sample
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.analysis.estimands import figures_of
from jobs.warning_study.analysis.formulas import Scope
from jobs.warning_study.analysis.keys import Key
from jobs.warning_study.analysis.responses import Responses
from jobs.warning_study.planning.clips import Guesses, plan_clips
from jobs.warning_study.protocol.labels import Consensus
from jobs.warning_study.protocol.registration import read_study
from jobs.warning_study.sampling import drawing
from jobs.warning_study.sampling.events import Anchors, Events
from jobs.warning_study.sampling.silent import draw_silent_clips
from jobs.warning_study.sampling.spans import draw_span_clips
from jobs.warning_study.streams.alerting import Alerting
from jobs.warning_study.streams.chance import Chance
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.frame import frames
from jobs.warning_study.streams.guard import Guard
from jobs.warning_study.streams.timeline import moments_of
from tests.warning_study import plain
from tests.warning_study.inline import Folder

SYSTEMS = ["A", "B", "C"]
POINTS = ["val10", "val20"]
REGIMES = ["manual", "engaged", "pooled"]
OF_EVENTS = ["event_recall", "lead_time_mean"]
ESTIMANDS = [*OF_EVENTS, "event_recall_flagged", "false_alarms_per_hour", "precision"]
ROUTES = {"val": 30, "test": 160}
GUESSES = Guesses(hours=26.7, events_per_hour=14, alerts_per_hour=40, flagged=0.85, recall=0.5, devices=49)
MARGIN = 0.15
# Over half of the hazards raise no score at all, and these systems often alert after the onset.
WEAK_SYSTEMS = {"A": System(0.3, 1.0), "B": System(0.2, 0.0), "C": System(0.15, -1.0)}


def census(fleet, thresholds, is_union):
    """A row for each hazard and system and point, and a row for each alert."""
    hazards, alerts, hours = [], [], {}
    for (split, regime), rows in plain.streams_of(plain.in_pandas(fleet.scores)).items():
        if split != "test":
            continue
        hours[regime] = plain.hours(rows)
        fired, in_frame = {}, []
        for system in SYSTEMS:
            by_point = thresholds[system][regime]
            for point, threshold in by_point.items():
                own = plain.alerts(rows, system, threshold)
                fired[system, point] = plain.by_route(own)
                alerts += [(system, regime, point, fleet.onset(*alert) is not None) for alert in own]
                if is_union or threshold == min(by_point.values()):
                    in_frame += own
        in_frame = plain.by_route(in_frame)
        for route in rows["route"].unique():
            for onset, (system, point) in product(fleet.hazards[route], fired):
                window = route, onset - SEEN_BEFORE, onset + SEEN_AFTER
                warnings = plain.within(fired[system, point], *window)
                lead = onset - warnings[0] if warnings else 0
                hazards.append(
                    (system, regime, point, bool(warnings), lead, bool(plain.within(in_frame, *window)))
                )
    hours["pooled"] = sum(hours.values())
    place = ["system", "regime", "point"]
    hazards = pd.DataFrame(hazards, columns=[*place, "hit", "lead", "flagged"])
    return hazards, pd.DataFrame(alerts, columns=[*place, "is_true"]), hours


def truths(fleet, thresholds, is_union):
    hazards, alerts, hours = census(fleet, thresholds, is_union)
    truth = {}
    for regime, point in product(REGIMES, POINTS):
        for system in SYSTEMS:
            own = f"system == {system!r} and point == {point!r}"
            if regime != "pooled":
                own += f" and regime == {regime!r}"
            events, is_true = hazards.query(own), alerts.query(own)["is_true"]
            values = [
                events["hit"].mean(),
                events["lead"].mean(),
                events.query("flagged")["hit"].mean(),
                (~is_true).sum() / hours[regime],
                is_true.mean(),
            ]
            for name, value in zip(ESTIMANDS, values, strict=True):
                truth[name, system, regime, point] = value
        truth["events_flagged", "", regime, ""] = events["flagged"].mean()
        truth["silent_warranted_per_hour", "", regime, ""] = (~events["flagged"]).sum() / hours[regime]
        for name, (first, second) in product(ESTIMANDS, combinations(SYSTEMS, 2)):
            gap = truth[name, first, regime, point] - truth[name, second, regime, point]
            truth[name, f"{first}-{second}", regime, point] = gap
    return truth


def draw_clips(exposure, by_regime):
    """As `sample` does, with no exclusion and no candidates."""
    study = exposure.study
    anchors = Anchors.read(exposure)
    events = Events.of(by_regime, anchors, exposure)
    if study.sampling.is_repaired:
        return draw_span_clips(exposure, events, anchors).clips
    owners = drawing.Fleet.of(exposure.scores.routes, exposure.scores.devices["test"])
    s1 = drawing.draw(
        "S1", events.strata(owners, study.sampling.cap), events.quotas, owners, study.seed, Guard()
    )
    return [*s1.clips, *draw_silent_clips(exposure, by_regime, anchors).clips]


def planned(clips, alerting, everyone):
    """The job's own estimands, at the primary points only: all of its rows take far longer."""
    responses = Responses.of(clips, alerting)
    hours = {regime: alerting.exposure.hours(regime) for regime in alerting.regimes}
    hours["pooled"] = sum(hours.values())
    weights = {"main": clips.weights}
    if not clips.has_spans:
        weights["s2_moments"] = clips.weights / np.where(clips.in_sets("S2"), 125, 1)

    found = {}
    for regime, variant in product(REGIMES, weights):
        rows = clips.in_regime(regime)
        scope = Scope(clips, everyone, weights[variant], rows, hours[regime], responses.is_flagged)
        if clips.has_spans:
            found[Key("events_flagged", "", regime)] = scope.flagged_share()
        else:
            found[Key("silent_warranted_per_hour", "", regime, "", variant)] = scope.silent_warranted()
        for point in POINTS:
            at_point = {system: scope.at_point(responses.plain[system, point]) for system in SYSTEMS}
            for name in ESTIMANDS if variant == "main" else OF_EVENTS:
                for system in SYSTEMS:
                    found[Key(name, system, regime, point, variant)] = at_point[system][name]
                for first, second in combinations(SYSTEMS, 2):
                    gap = at_point[first][name].minus(at_point[second][name])
                    found[Key(name, f"{first}-{second}", regime, point, variant)] = gap
    return found


def simulate(folder, fleet, sampling, draws):
    folder = Folder(folder).start(fleet, tables=f"[alerts]\nthinning_replicates = 1\n[sampling]\n{sampling}")
    points = folder.run("operating-points")
    thresholds = points.json()["thresholds"]
    study = read_study(points.run.inputs)
    exposure = Exposure.read(points.run, study)
    alerting = Alerting.at(thresholds, exposure)
    by_regime = frames(alerting)
    truth = truths(fleet, thresholds, study.sampling.is_repaired)

    results = []
    for seed in range(draws):
        seeded = study.model_copy(update={"seed": seed})
        rows = draw_clips(replace(exposure, study=seeded), by_regime)
        onsets = np.array([fleet.onset(clip.route, clip.t) for clip in rows], dtype=float)
        shown = 1.0 * ~np.isnan(onsets)
        labels = Consensus(shown, shown, onsets, shown < 0, shown >= 0, [])
        clips = Clips(rows, labels, {}, exposure.moments(rows))
        everyone = Sample.of([clip.device for clip in rows])
        found = figures_of(planned(clips, alerting, everyone), everyone.design, points.run, seeded)
        for key, figure in found.items():
            results.append((*key, truth[key[:4]], figure.estimate, figure.ci_low, figure.ci_high))
    print(f"{len(rows):,} clips a draw, {draws} draws.")
    summarise(pd.DataFrame(results, columns=[*Key._fields, "truth", "estimate", "low", "high"]))


def summarise(results):
    """`least` is the coverage of the worst row: one system or pair, in one regime, at one point."""
    results["covers"] = results["truth"].between(results["low"], results["high"])  # no interval is a miss
    results["margin"] = (results["high"] - results["low"]) / 2
    results["margin_in_a_regime"] = results["margin"].where(results["regime"] != "pooled")
    results["is_difference"] = results["system"].str.contains("-")
    by = ["estimand", "variant", "is_difference"]
    table = results.groupby(by)[["truth", "estimate", "covers", "margin_in_a_regime"]].mean()
    table["least"] = results.groupby([*by, "system", "regime", "point"])["covers"].mean().groupby(by).min()
    print(table.round(3).to_string(), flush=True)


def warning_study(part, folder, draws):
    plan = plan_clips(GUESSES, MARGIN)
    repaired = 'design = "repaired"\nalert_clips = {}\nsilent_spans = {}\n'
    sampling = {"registered": "", "small": repaired.format(80, 20)}.get(part)
    if sampling is None:
        print(plan)
        sampling = repaired.format(plan.alert_clips, plan.silent_spans)
    if part == "weak":
        fleet = Fleet.generate(ROUTES, devices=15, systems=WEAK_SYSTEMS, seed=1)
    else:
        fleet = Fleet.generate(ROUTES, devices=49)
    simulate(folder, fleet, sampling, draws)


def formula():
    """What the registered recall tends to: its value with every event of S1 and every row of S2 labelled."""
    fleet = Fleet.generate(ROUTES, devices=49)
    streams = plain.streams_of(plain.in_pandas(fleet.scores))
    thresholds = plain.thresholds_of(streams, SYSTEMS)
    units = plain.frame_of(streams, thresholds, anchors=[])
    units["onset"] = np.array(list(map(fleet.onset, units["route"], units["t"])), dtype=float)
    recalls = []
    for regime, events in units.dropna(subset="onset").groupby("regime"):
        for system, point in product(SYSTEMS, POINTS):
            alerts = plain.by_route(
                plain.alerts(streams["test", regime], system, thresholds[system][regime][point])
            )
            hits = [
                bool(plain.within(alerts, route, onset - SEEN_BEFORE, onset + SEEN_AFTER))
                for route, onset in zip(events["route"], events["onset"], strict=True)
            ]
            recalls.append(np.mean(hits))
    print(f"The registered formula on every unit gives a recall of {np.mean(recalls):.3f}.")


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
    parts = ["formula", "registered", "repaired", "small", "weak", "state", "guard"]
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--draws", type=int, default=300)
    arguments = parser.parse_args()
    for part in arguments.parts or parts:
        if part not in parts:
            parser.error(f"{part} is not one of {', '.join(parts)}")
        print(f"\n{part}")
        with tempfile.TemporaryDirectory() as scratch:
            if part == "guard":
                guard()
            elif part == "formula":
                formula()
            elif part == "state":
                warning_state.coverage(Path(scratch) / part, arguments.draws)
            else:
                warning_study(part, Path(scratch) / part, arguments.draws)


if __name__ == "__main__":
    main()
