"""Outputs that all lie in 0..1 are not read as logits, unless the user said that they are."""

import json
import re
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from jobs.inference.decisions import look_unlike_logits
from jobs.inference.predictor import check_outputs
from jobs.inference.spec import Description
from services.errors import InputError
from tests.support.forgery import forge_document
from tests.support.imported import (
    CROPS,
    PLAIN,
    REGISTER,
    evaluate,
    image,
    marked_by_red,
    plain_count,
    published_count,
    save_onnx,
)
from tests.support.studies import import_review

HIDDEN = "--model=m=hidden.onnx", *PLAIN


@pytest.fixture(autouse=True)
def hidden(study):
    """A model whose graph does not show that it gives probabilities."""
    save_onnx(study / "hidden.onnx", ["Sigmoid", "Abs"])


def ask(jobs):
    """Register with no word on the output, see the run stop, and make room to register again."""
    jobs.here(*REGISTER, *HIDDEN)
    for _ in ("fresh", "resumed"):
        question = jobs.here("submit", "positive-holdout", "--out", "asked", code=2).err
        assert "Are they probabilities?" in question
    assert not (jobs.folder / "asked").exists()
    for name in ("protocol.json", "jobs.toml"):
        (jobs.folder / name).unlink()
    return question


def test_the_run_stops_and_its_advice_gives_the_right_figure(jobs):
    advice = re.search(r"(--onnx-output) (\S+),", ask(jobs)).groups()
    assert published_count(evaluate(jobs, *HIDDEN, *advice)) == plain_count(marked_by_red)


def test_stated_logits_are_respected_and_their_stored_predictions_answer_for_no_other_run(jobs, study):
    report = evaluate(jobs, *HIDDEN, "--onnx-output=logits")
    assert published_count(report) == plain_count(lambda crop: np.ones((32, 32), bool))
    assert "output_stated" not in "".join(path.read_text() for path in study.glob("store/runs/**/stages/*"))
    for name in ("protocol.json", "jobs.toml"):
        (study / name).unlink()
    ask(jobs)


def test_one_value_outside_in_a_later_batch_is_enough(jobs, study):
    save_onnx(study / "hidden.onnx", ["Abs"])
    # Black becomes 1.003 and every other red less than 1. Only the last crop has black, as its padding.
    scaling = "--mean=0.503,0,0", "--std=1,1,1"
    evaluate(jobs, "--model=m=hidden.onnx", *scaling)
    ranges = json.loads((study / "out/run.json").read_text())["recorded"]["range-onnx"]
    assert [each["bounded"] for each in ranges] == [True, True, False]
    jobs.here("verify", "out", "--rerun", "--inputs", ".")

    def settle_at_once(run):
        run["recorded"]["range-onnx"] = [{"bounded": False}]

    forge_document(study / "out", "run.json", settle_at_once)
    assert "only values in 0..1" in jobs.here("verify", "out", "--rerun", "--inputs", ".", code=3).err


SCALING = {"mean": [0, 0, 0], "std": [1, 1, 1]}


@pytest.mark.parametrize(
    ("entry", "is_assumed"),
    [
        ({}, True),
        ({"output": "logits", **SCALING}, True),  # all that release 0.1.0 registered
        ({"output": "logits"}, False),
        ({"output": "logits", "output_stated": True, **SCALING}, False),
        ({"output": "probabilities", **SCALING}, False),
    ],
)
def test_logits_are_assumed_unless_the_entry_shows_that_they_were_stated(entry, is_assumed):
    assert Description(format="onnx", **entry).assumes_logits == is_assumed


def test_with_classes_only_curves_rest_on_the_assumption(jobs, study):
    """A second softmax would leave the classes as they are, and put every probability near one half."""
    (study / "truth").mkdir()
    for crop in CROPS:
        Image.fromarray(np.uint8(image(crop)[0] > 127)).save(study / f"truth/{crop}.png")
    classes = "--class", "dark=0", "--class", "red=1"
    import_review(jobs, "truth", *classes, out="classes.json")
    (study / "sure.py").write_text(
        "import numpy as np\n"
        "def predict(batch):\n"
        "    return np.stack([batch[:, 0] < 0.5, batch[:, 0] > 0.5], axis=1).astype('float32')\n"
    )
    model = "--model", "m=sure.py", "--trust-model", *PLAIN
    register = *REGISTER, *model, *classes, "--single-reviewer", "--review=classes.json", "--resamples=20"

    def submit(name, *flags, code=0):
        jobs.here(*register, *flags, "--out", name)
        options = "--config", f"{name}/jobs.toml", "--out", f"{name}/out", "--trust-model"
        return jobs.here("submit", "positive-holdout", *options, code=code)

    submit("plain")
    assert "--model-output m=probabilities" in submit("assumed", "--curves", code=2).err
    submit("stated", "--curves", "--model-output", "m=probabilities")
    curves = json.loads((study / "stated/out/curves.json").read_text())
    assert curves["results"]["m"]["classes"]["red"]["calibration_error"]["estimate"] < 1e-6


@pytest.mark.parametrize(
    ("values", "is_doubtful"),
    [([0, 255], True), ([0.2, 97.5], True), ([0, 2], True), ([-3, 9], False), ([5, 5], False)],
)
def test_one_channel_that_is_never_negative_is_not_taken_for_logits(values, is_doubtful):
    assert look_unlike_logits(np.float32(values).reshape(1, 1, 1, 2)) == is_doubtful


def test_values_that_are_no_probabilities_are_not_simply_advised_to_be_logits():
    model = SimpleNamespace(short_name="model", output_flag="--onnx-output")
    model.reading = Description(format="onnx", output="probabilities")
    with pytest.raises(InputError, match=r"from 0 to 100\. If they are logits.*If they are percentages"):
        check_outputs(model, [np.float32([0, 100])], ["crop"])
