"""A synthetic audit of two detectors of near crashes: clips from 36 devices, the likely ones oversampled."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jobs.formats.tables import write_csv
from jobs.stats.arrays import Flags, Floats

DEVICES = 36
CLIPS_A_DEVICE = 400

ESTIMATES = """\
[near_crashes]
kind = "total"
y = "event"

[new_detector_hit_rate]
kind = "ratio"
y = "event * (score_a >= 0.5)"
x = "event"

[old_detector_hit_rate]
kind = "ratio"
y = "event * (score_b >= 0.5)"
x = "event"

[gain]
kind = "difference"
of = ["new_detector_hit_rate", "old_detector_hit_rate"]

[new_detector_auroc]
kind = "auroc"
score = "score_a"
label = "event"

[seconds_of_warning]
kind = "median"
y = "lead"
where = "lead IS NOT NULL"

[agreement_of_raters]
kind = "kappa"
a = "event"
b = "second_label"
"""

OPTIONS = """\
[bootstrap]
table = "clips.csv"
estimates = "estimates.toml"
cluster = "device"
inclusion-probability = "pi"
by = "regime"
"""


def demo(folder: Path) -> Iterator[list[str]]:
    (folder / "clips.csv").write_bytes(_sampled_clips())
    (folder / "estimates.toml").write_text(ESTIMATES, encoding="utf-8")
    (folder / "jobs.toml").write_text(OPTIONS, encoding="utf-8")
    yield ["bootstrap", "--out", "results"]


def _sampled_clips() -> bytes:
    random = np.random.default_rng(0)
    device = np.repeat(np.arange(DEVICES), CLIPS_A_DEVICE)
    count = len(device)
    event = random.random(count) < 0.05

    # Some devices are hard for both detectors, which is why clips cannot be resampled one by one.
    ease_of_device = random.normal(0, 0.6, DEVICES)
    ease = ease_of_device[device] + random.normal(0, 0.7, count)
    score_a = _scores(random, event, ease, skill=3.2)
    score_b = _scores(random, event, ease, skill=2.5)
    is_flagged = np.maximum(score_a, score_b) >= 0.5
    pi = np.where(is_flagged, 0.6, 0.15)

    lead = random.gamma(4, 0.8, count)
    regime = random.choice(["manual", "engaged"], count)
    raters_differ = random.random(count) < 0.015
    is_sampled = random.random(count) < pi

    rows = []
    for clip in np.flatnonzero(is_sampled):
        is_caught = event[clip] and score_a[clip] >= 0.5
        row = {
            "device": f"{device[clip] + 1:03}",
            "regime": str(regime[clip]),
            "pi": pi[clip],
            "event": bool(event[clip]),
            "second_label": bool(event[clip] ^ raters_differ[clip]),
            "score_a": score_a[clip].round(4),
            "score_b": score_b[clip].round(4),
            "lead": round(float(lead[clip]), 1) if is_caught else None,
        }
        rows.append(list(row.values()))
    return write_csv(list(row), rows)


def _scores(random: np.random.Generator, event: Flags, ease: Floats, skill: float) -> Floats:
    """A detector's probabilities. Its skill is what an event adds to their log odds."""
    noise = random.normal(0, 0.7, len(event))
    odds_against: Floats = np.exp(2 - event * skill - ease - noise)
    return 1 / (1 + odds_against)
