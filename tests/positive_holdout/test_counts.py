from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jobs.positive_holdout.scoring.counts import Counts, delta, totals


@given(st.integers(0, 10_000))
def test_counts_agree_with_a_loop_over_the_pixels(seed):
    random = np.random.default_rng(seed)
    mask, prediction = random.choice([0, 1, 255], (7, 9)).astype(np.uint8), random.integers(2, size=(7, 9))
    pairs, counts = Counter(zip(mask.flat, prediction.flat, strict=True)), Counts.of(mask, prediction)
    assert (counts.true_positive_pixels, counts.false_negative_pixels) == (pairs[1, 1], pairs[1, 0])
    assert (counts.false_positive_pixels, counts.true_negative_pixels) == (pairs[0, 1], pairs[0, 0])
    assert counts.predicted_pv_pixels_in_ignored_region_unscored == pairs[255, 1]
    assert counts.ignored_pixels == pairs[255, 0] + pairs[255, 1]


def crop(positive, hits):
    index = np.arange(320 * 320)
    return Counts.of(np.where(index < positive, 1, 255), (index < hits).astype(np.uint8))


def test_with_no_background_its_rate_and_that_rates_delta_are_null_with_a_reason():
    candidate = totals([crop(3000, 145), crop(400, 0), crop(177, 0)])
    reference = totals([crop(3000, 0), crop(400, 0), crop(177, 0)])
    change = delta(candidate, reference)
    assert (
        candidate["pixel_recall_on_consensus_pv"]
        == change["pixel_recall_on_consensus_pv"]
        == 0.04053676265026559
    )
    assert change["pixel_recall_on_consensus_pv_percentage_points"] == 100 * 0.04053676265026559
    assert candidate["ignored_pixels"] / (3 * 320 * 320) == 0.9883561197916667
    assert (
        candidate["crops_with_zero_true_positive_pixels"],
        change["crops_with_zero_true_positive_pixels"],
    ) == (2, -1)
    assert candidate["background_pixel_false_positive_rate"] is None
    assert change["background_pixel_false_positive_rate_percentage_points"] is None
    assert list(crop(3000, 145).undefined()) == ["background_pixel_false_positive_rate"]
