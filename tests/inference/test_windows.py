"""Windows, against a plain loop that follows MONAI's `sliding_window_inference`."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.inference.windows import Box, Region, Window, blend
from tests.support.imported import (
    CROPS,
    PLAIN,
    REGISTER,
    evaluate,
    image,
    in_tile,
    plain_count,
    published_count,
    said_by,
)
from tests.support.networks import save_graph


def network(batch):
    """Each value depends on the whole window and on its place there, so a window that is off shows."""
    ramp = np.arange(batch[0, 0].size, dtype=np.float32).reshape(batch.shape[2:])
    centred = batch - batch.mean(axis=(2, 3), keepdims=True)
    return np.concatenate([centred, batch[:, :1] * ramp], axis=1)


def plain_blend(values, size, stride, run):
    _, height, width = values.shape
    margins = [max(size - side, 0) for side in (height, width)]
    padded = np.pad(values, [(0, 0)] + [(margin // 2, margin - margin // 2) for margin in margins])
    starts = []
    for side in padded.shape[1:]:
        count = math.ceil((side - size) / stride) + 1
        starts.append([min(index * stride, side - size) for index in range(count)])

    sums, counts = None, np.zeros(padded.shape[1:], np.float32)
    for top in starts[0]:
        for left in starts[1]:
            output = run(padded[None, :, top : top + size, left : left + size].copy())[0]
            if sums is None:
                sums = np.zeros((len(output), *counts.shape), np.float32)
            sums[:, top : top + size, left : left + size] += output
            counts[top : top + size, left : left + size] += 1
    top, left = margins[0] // 2, margins[1] // 2
    return (sums / counts)[:, top : top + height, left : left + width]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.data())
def test_any_region_has_the_bits_of_a_plain_loop_over_the_whole_image(data):
    def between(low, high):
        return data.draw(st.integers(low, high))

    width, height, size, batch_size = between(1, 20), between(1, 20), between(1, 9), between(1, 5)
    window = Window(size=size, stride=between(1, size))
    values = np.random.default_rng(0).standard_normal((2, height, width), np.float32)
    left, top = between(0, width - 1), between(0, height - 1)
    boxes = Box(0, 0, width, height), Box(left, top, between(1, width - left), between(1, height - top))

    def forward(batch):
        assert len(batch) <= batch_size and batch.shape[1:] == (2, size, size)
        return np.concatenate([network(one[None].copy()) for one in batch])

    regions = [Region(box, (width, height), lambda box: values[:, *box.slices]) for box in boxes]
    expected = plain_blend(values, size, window.stride, network)
    for box, found in zip(boxes, blend(regions, window, forward, batch_size), strict=True):
        assert np.array_equal(found, expected[:, *box.slices])


def test_the_last_window_is_moved_back_inside():
    assert Window(size=256, stride=192).starts(512) == [0, 192, 256]
    assert Window(size=256, stride=128).starts(512) == [0, 128, 256]


@pytest.mark.parametrize(("size", "stride"), [(20, 9), (45, 45)])
def test_a_network_of_one_size_scores_larger_and_smaller_crops(jobs, study, size, stride):
    save_graph(study / "centred.onnx", side=size, batch=3, centred=True)
    flags = f"--window={size}", f"--stride={stride}", "--batch-size=5"
    report = evaluate(jobs, "--model=m=centred.onnx", *PLAIN, *flags)

    def predicted(crop):
        red = in_tile(crop, image(crop)[0])[None].astype(np.float32) / 255
        return plain_blend(red, size, stride, lambda window: window - window.mean())[0] >= 0

    assert published_count(report) == plain_count(predicted)
    protocol = json.loads((study / "protocol.json").read_text())
    assert (protocol["schema_version"], protocol["window"]) == ("2.0", {"size": size, "stride": stride})
    assert f"in windows of {size} pixels" in (study / "out/report.html").read_text()
    assert (
        f"0 of {len(CROPS) * 32 * 32:,} pixels differ"
        in jobs.here("verify", "out", "--rerun", "--inputs=.").out
    )


def test_crops_of_mixed_sizes_are_scored_together_in_windows(jobs, study):
    jobs.here("import", "images", "in", "--out", "mixed")
    review = "--reviewer=a", "--reviewer-type=human", "--attest-blind", "--positive=255"
    jobs.here("import", "review", "a", "--dataset=mixed", *review, "--out=only.json")
    save_graph(study / "centred.onnx", side=24, centred=True)
    register = "register", "mixed", "--complete-labels", "--single-reviewer", "--review=only.json", *PLAIN
    register += "--model=m=centred.onnx", "--model=saved=b", "--resamples=20"
    assert "or give --window" in jobs.here(*register, code=2).err
    jobs.here(*register, "--window=24")
    jobs.here("submit", "positive-holdout", "--out=out")

    report = json.loads((study / "out/positive-evaluation-report.json").read_text())
    counts = np.zeros(4, int)
    for crop in CROPS:
        red = image(crop)[:1].astype(np.float32) / 255
        marked = plain_blend(red, 24, 24, lambda window: window - window.mean())[0] >= 0
        truth = said_by(crop, "a")
        counts += [
            np.sum(kind) for kind in (truth & marked, truth & ~marked, ~truth & marked, ~truth & ~marked)
        ]
    assert published_count(report) == counts.tolist()
    assert sum(published_count(report, "saved")) == 5 * 32 * 32 + 20 * 32
    jobs.here("verify", "out", "--rerun", "--inputs=.")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--window=16"], "cannot take a 16×16 window"),
        (["--window=32", "--stride=33"], "would leave pixels between windows"),
        (["--stride=8"], "Give --window too"),
        (["--window=0"], "--window 0, size"),
    ],
)
def test_a_window_that_cannot_be_run_is_refused_at_register(jobs, study, flags, message):
    assert message in jobs.here(*REGISTER, "--model=m=red.onnx", *flags, code=2).err
    assert not (study / "protocol.json").exists()


def test_schema_2_is_written_only_where_it_is_needed_and_1_refuses_its_keys(jobs, study):
    jobs.here(*REGISTER, "--model=m=red.onnx", "--no-curves")
    protocol = json.loads((study / "protocol.json").read_text())
    assert protocol["schema_version"] == "1.0"
    assert protocol["models"]["m"].keys() == {"format", "output", "mean", "std"}

    protocol["window"] = {"size": 32, "stride": 32}
    protocol["models"]["m"]["output_channel"] = 0
    (study / "protocol.json").write_text(json.dumps(protocol))
    refusal = jobs.here("submit", "positive-holdout", code=2).err
    assert '"1.0", which has no models.m.output_channel, window' in refusal
