"""A pixel that is ignored, disputed or without data is never scored, least of all as background."""

import json
from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jobs.formats.regions import runs_of
from jobs.positive_holdout.labels.crop_labels import Labels, Opinion
from jobs.positive_holdout.labels.schemas import ExactSample, Region
from jobs.positive_holdout.scoring.counts import Counts
from tests.support.studies import SIDE, Study

SHAPE = 5, 7


def opinion(said):
    regions = {kind: Region(mask=runs_of(said == kind)) for kind in ("positive", "background", "ignore")}
    sample = ExactSample(
        id="crop", image_sha256="0" * 64, full_image_inspected=True, decision="approve-positive", **regions
    )
    return Opinion(review="review", reviewer="script", sample=sample)


@given(st.integers(1, 3), st.booleans(), st.integers(0, 10_000))
def test_from_reviews_to_counts_only_pixels_with_a_meaning_are_scored(reviewers, complete, seed):
    random = np.random.default_rng(seed)
    said = random.choice(["positive", "background", "ignore", "nothing"], (reviewers, *SHAPE))
    no_data, prediction = random.random(SHAPE) < 0.3, random.integers(2, size=SHAPE)
    labels = Labels(
        size=SHAPE[::-1],
        opinions=[opinion(each) for each in said],
        minimum_positive_pixels=0,
        complete=complete,
        no_data=runs_of(no_data),
    )
    mask, _ = labels.decide(labels.marks())
    counts = Counts.of(mask, prediction)

    expected = Counter()
    background = {"background", "nothing"} if complete else {"background"}
    for row, column in np.argwhere(~no_data):
        opinions = set(said[:, row, column])
        if opinions == {"positive"}:
            expected["tp" if prediction[row, column] else "fn"] += 1
        elif opinions <= background:
            expected["fp" if prediction[row, column] else "tn"] += 1
    assert Counter(counts.confusion._asdict()) == expected
    assert counts.ignored_pixels == mask.size - expected.total()


def test_a_frozen_snapshot_cannot_lose_its_pixels_without_data(jobs, tmp_path):
    study = Study(tmp_path).declare_predictions()
    with study.edit_manifest("candidates") as records:
        records[0]["no_data_runs"] = [0, 10 * SIDE, SIDE * SIDE - 10 * SIDE]
    with study.edit("protocol.json") as protocol:
        protocol.update(complete_labels=True, minimum_positive_pixels=0)
    jobs("submit", "positive-holdout", "--out", "out")
    first = json.loads((tmp_path / "out/samples.json").read_text())[0]["candidate"]
    assert first["ignored_pixels"] >= 10 * SIDE

    manifest = tmp_path / "out/frozen/manifest.jsonl"
    records = [json.loads(line) for line in manifest.read_text().splitlines()]
    del records[0]["no_data_runs"]
    manifest.write_text("\n".join(map(json.dumps, records)))
    with study.edit("out/frozen/provenance/positive-holdout-freeze.json") as freeze:
        freeze["dataset_fingerprint"] = study.fingerprint("out/frozen")
    error = jobs("submit", "evaluate-positive-holdout", "out/frozen", code=3).err
    assert "south-01-1, no_data_runs: differs from that in" in error
