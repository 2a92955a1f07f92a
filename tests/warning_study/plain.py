"""The study in plain pandas and Python, at its defaults: the tests' reference, and the speed peer."""

import random
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd

POINTS = {"val10": ("val", 10), "val20": ("val", 20), "test10": ("test", 10), "test20": ("test", 20)}


def ms(seconds):
    return round(seconds * 1000)


def in_pandas(frame):
    """By way of NumPy, since polars' own conversion needs pyarrow."""
    return pd.DataFrame({column.name: column.to_numpy() for column in frame})


def streams_of(scores):
    return dict(list(scores.sort_values(["route", "t"]).groupby(["split", "regime"])))


def hours(rows):
    return len(rows) * 0.2 / 3600


def alerts(rows, system, threshold):
    above = rows.loc[rows[system] >= threshold, ["route", "t"]]
    fired, last_route, last = [], None, 0
    for route, t in zip(above["route"].tolist(), above["t"].tolist(), strict=True):
        if route != last_route or ms(t) - last >= 60_000:
            fired.append((route, t))
            last_route, last = route, ms(t)
    return fired


def threshold_for(rows, system, rate):
    low, high = rows[system].min(), rows[system].max()
    if len(alerts(rows, system, high)) / hours(rows) > rate:
        return high
    for _ in range(24):
        middle = (low + high) / 2
        if len(alerts(rows, system, middle)) / hours(rows) > rate:
            low = middle
        else:
            high = middle
    return high


def thresholds_of(streams, systems):
    regimes = sorted({regime for _, regime in streams})
    return {
        system: {
            regime: {
                name: threshold_for(streams[split, regime], system, rate)
                for name, (split, rate) in POINTS.items()
            }
            for regime in regimes
        }
        for system in systems
    }


def by_route(pairs):
    times = {}
    for route, t in pairs:
        times.setdefault(route, []).append(t)
    return times


def within(times, route, start, end):
    return [t for t in times.get(route, []) if ms(start) <= ms(t) <= ms(end)]


def frame_of(streams, thresholds, anchors):
    """Every unit of S1 and S2, with its regime, cell, device, route and t."""
    tests = {regime: rows for (split, regime), rows in streams.items() if split == "test"}
    excluded, marks, events, silent = by_route(anchors), list(anchors), [], []
    for regime, rows in tests.items():
        devices = dict(rows[["route", "device"]].drop_duplicates().to_numpy())
        fired = {
            system: alerts(rows, system, min(each[regime].values())) for system, each in thresholds.items()
        }
        times = {system: by_route(each) for system, each in fired.items()}
        first = (None, 0)
        for route, t in sorted({alert for each in fired.values() for alert in each}):
            if route == first[0] and ms(t) - ms(first[1]) <= 10_000:
                continue
            first = (route, t)
            marks.append(first)
            if not within(excluded, route, t - 12.5, t + 12.5):
                cell = "+".join(system for system in fired if within(times[system], route, t - 10, t + 10))
                events.append(("S1", regime, cell, devices[route], route, t))
    marks = by_route(marks)
    for rows in tests.values():
        for route, moving in rows[rows["speed"] > 2].groupby("route"):
            gaps = np.abs(moving["t"].to_numpy()[:, None] - np.array(marks.get(route, []))).round(3)
            silent.append(moving.loc[(gaps >= 12.5).all(axis=1), ["regime", "device", "route", "t"]])
    events = pd.DataFrame(events, columns=["set", "regime", "cell", "device", "route", "t"])
    return pd.concat([events, pd.concat(silent).assign(set="S2", cell="silent")], ignore_index=True)


def draw(frame, quotas):
    """One clip from each of the largest strata that the caps allow. It is here to be timed."""
    strata = sorted(frame.groupby(["set", "regime", "cell", "device"]), key=lambda each: -len(each[1]))
    used, clips, chance = Counter(), [], random.Random(0)
    for (name, regime, cell, device), units in strata:
        if used[regime, cell] < quotas.get(cell, 20) and used[name, device] < (10 if name == "S1" else 6):
            used.update([(regime, cell), (name, device)])
            clips.append({**units.iloc[chance.randrange(len(units))], "pi": 1 / len(units)})
    return pd.DataFrame(clips)


def observe(streams, thresholds, manifest, labels):
    """The clips, with what each system did at each point."""
    clips = manifest.merge(labels[["clip_id", "warranted", "event", "onset"]], on="clip_id", how="left")
    weights = clips["N_cell"] / clips["N_covered_cell"] / clips["pi"]
    columns = {"w": weights.where(clips["set"].isin(["S1", "S2"]), 0)}
    places = list(clips[["regime", "route", "t", "onset"]].itertuples(index=False))
    for system, regimes in thresholds.items():
        for point in POINTS:
            times = {
                name: by_route(alerts(streams["test", name], system, at[point]))
                for name, at in regimes.items()
            }
            hits = [
                within(times[clip.regime], clip.route, clip.onset - 10, clip.onset + 3)
                if pd.notna(clip.onset)
                else []
                for clip in places
            ]
            columns["hit", system, point] = [float(bool(each)) for each in hits]
            columns["lead", system, point] = [
                clip.onset - each[0] if each else 0 for clip, each in zip(places, hits, strict=True)
            ]
            columns["fired", system, point] = [
                float(bool(within(times[clip.regime], clip.route, clip.t - 10, clip.t + 10)))
                for clip in places
            ]
    test = pd.concat(rows for (split, _), rows in streams.items() if split == "test")
    at_anchor = clips[["regime", "route", "t"]].merge(test, how="left")
    columns |= {("score", system): at_anchor[system] for system in thresholds}
    columns |= {name: clips[name] for name in ("set", "regime", "device", "calibration")}
    columns |= {name: clips[name].astype(float) for name in ("warranted", "event", "onset")}
    return {name: np.asarray(column) for name, column in columns.items()}


def ratio(above, below):
    return above.sum() / below.sum() if below.sum() else np.nan


def median(values, weights):
    if not len(values):
        return np.nan
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    return values[order][np.argmax(reached >= reached[-1] / 2 * (1 - 1e-12))]


def auroc(scores, labels, weights):
    positive, negative = labels == 1, labels == 0
    wins = (np.sign(scores[positive][:, None] - scores[negative]) + 1) / 2
    pairs = np.outer(weights[positive], weights[negative])
    return ratio(wins * pairs, pairs)


def estimates(clips, systems, exposure):
    """By estimand, system, regime and point."""
    found = {}
    for regime, exposed in {**exposure, "pooled": sum(exposure.values())}.items():
        rows = (clips["regime"] == regime) | (regime == "pooled")
        own = {name: column[rows] for name, column in clips.items()}
        w, warranted = own["w"], np.nan_to_num(own["warranted"])
        is_event, is_s3 = (own["event"] == 1) & ~np.isnan(own["onset"]), w == 0
        in_s1 = w * (own["set"] == "S1") * ~np.isnan(own["warranted"])
        found["silent_warranted_per_hour", "", regime, ""] = (w * warranted)[
            own["set"] == "S2"
        ].sum() / exposed
        levels = {}
        for system in systems:
            for suffix, weights in (("", np.ones(len(w))), ("_weighted", w), ("_s3", is_s3 * 1.0)):
                levels[f"auroc{suffix}", system, ""] = auroc(own["score", system], own["warranted"], weights)
            for point in POINTS:
                hit, lead, fired = (own[kind, system, point] for kind in ("hit", "lead", "fired"))
                for suffix, weights in (
                    ("", w * is_event),
                    ("_unweighted", is_event),
                    ("_s3", is_event & is_s3),
                ):
                    levels[f"event_recall{suffix}", system, point] = ratio(weights * hit, weights)
                    levels[f"lead_time_mean{suffix}", system, point] = ratio(weights * lead, weights)
                flagged = w * is_event * (own["set"] == "S1")
                levels["event_recall_flagged", system, point] = ratio(flagged * hit, flagged)
                levels["false_alarms_per_hour", system, point] = (
                    in_s1 * fired * (1 - warranted)
                ).sum() / exposed
                levels["precision", system, point] = ratio(in_s1 * fired * warranted, in_s1 * fired)
                seen = is_event & (w > 0) & (hit > 0)
                found["lead_time_median", system, regime, point] = median(lead[seen], w[seen])
        found |= {(name, system, regime, point): value for (name, system, point), value in levels.items()}
        for first, second in combinations(systems, 2):
            for (name, system, point), value in levels.items():
                if system == first:
                    found[name, f"{first}-{second}", regime, point] = value - levels[name, second, point]
            for point in POINTS:
                both = is_event & (w > 0) & (own["hit", first, point] > 0) & (own["hit", second, point] > 0)
                medians = [median(own["lead", each, point][both], w[both]) for each in (first, second)]
                found["lead_time_median", f"{first}-{second}", regime, point] = medians[0] - medians[1]
    return found


def all_variants(clips, systems, exposure):
    """The same by variant too. Thinning is left out."""
    kept = {name: column[~clips["calibration"].astype(bool)] for name, column in clips.items()}
    in_moments = {**clips, "w": clips["w"] / np.where(clips["set"] == "S2", 125, 1)}
    variants = {"main": clips, "without_calibration": kept, "s2_moments": in_moments}
    found = {
        (*key, variant): value
        for variant, rows in variants.items()
        for key, value in estimates(rows, systems, exposure).items()
    }
    for name, system, regime, point, variant in list(found):
        if (regime, variant) == ("pooled", "main"):
            parts = [found[name, system, each, point, variant] for each in exposure]
            found[name, system, regime, point, "equal_weight"] = sum(parts) / len(parts)
    return found


def intervals(clips, statistic, multiplicities):
    """Percentile intervals. `multiplicities` has a row a resample, and a column a device in sorted order."""
    members = [np.flatnonzero(clips["device"] == device) for device in sorted(set(clips["device"]))]
    resampled = []
    for counts in multiplicities:
        rows = np.concatenate(
            [each for each, count in zip(members, counts, strict=True) for _ in range(int(count))]
        )
        resampled.append(statistic({name: column[rows] for name, column in clips.items()}))
    values = pd.DataFrame([list(each.values()) for each in resampled])
    return dict(zip(resampled[0], values.quantile([0.025, 0.975]).T.to_numpy(), strict=True))
