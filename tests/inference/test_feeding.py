"""The quick paths around the forward pass give the slow ones' bits, and `doctor` tries them on a device."""

from collections import Counter

import numpy as np
import pytest
from scipy.special import expit

from jobs.cli import doctor
from jobs.demo.positive_holdout import SMALL_UNET
from jobs.formats import crops
from jobs.inference import trial
from jobs.inference.batches import normalise, normalise_planes
from jobs.inference.decisions import decide
from jobs.inference.model import Model
from jobs.inference.predictions import _crop_by_crop
from jobs.inference.pytorch import tuning
from tests.support.imported import PLAIN, evaluate


@pytest.mark.parametrize("threshold", [0.5, 0.3, 0.999, 1e-7, 1 - 1e-7])
def test_a_mask_is_cut_exactly_where_the_sigmoid_would_cut_it(threshold):
    edge = np.log(threshold / (1 - threshold))
    steps = np.geomspace(1e-9, 100, 5000)
    logits = np.float32(edge + np.r_[-steps, 0, steps]).reshape(1, 1, 1, -1)
    model = Model(checkpoint="a" * 64, description=None, threshold=threshold, size=(1, 1), batch_size=1)
    assert np.array_equal(decide(model, logits), expit(logits[:, 0]) >= threshold)


def test_a_batch_has_the_same_bits_in_either_layout():
    rgb = np.arange(256, dtype=np.uint8).repeat(3).reshape(8, 32, 3)
    kept = np.where(rgb == 7, np.nan, rgb * np.float32(37.3)).astype(np.float32)
    for image in (rgb, kept):
        arguments = [image, image[::-1]], SMALL_UNET.mean, SMALL_UNET.std
        assert normalise_planes(*arguments).tobytes() == normalise(*arguments).tobytes()


def test_a_process_decodes_each_file_once_for_all_models_and_stages(jobs, study, monkeypatch):
    decoded = Counter()
    decode = crops._decode

    def counting(data, *more):
        decoded[data] += 1
        return decode(data, *more)

    monkeypatch.setattr(crops, "_decode", counting)
    # `register` and the submitter open a few crops for the ledger. In use, they are other processes.
    monkeypatch.setattr("jobs.positive_holdout.looks.crops_to_open", lambda crops: [])
    evaluate(jobs, "--model=a=red.onnx", "--model=b=sigmoid.onnx", "--no-curves", *PLAIN)
    assert set(decoded.values()) == {1} and len(decoded) > 3


def test_as_many_models_take_turns_as_stay_loaded():
    assert _crop_by_crop([["batch"] * 2] * 5) == [0, 2, 4, 6, 1, 3, 5, 7, 8, 9]


@pytest.fixture
def small_trial(monkeypatch):
    monkeypatch.setattr(trial, "NETWORK", SMALL_UNET)
    monkeypatch.setattr(trial, "CROPS", 6)
    monkeypatch.setattr(doctor, "TRIAL_SIDE", 64)
    monkeypatch.setattr("jobs.inference.predictor._kept", {})


def findings(jobs, code):
    return {each["check"]: each for each in jobs.here("doctor", "--device=cpu", "--json", code=code).json()}


def test_doctor_runs_the_tuned_network_through_the_pipeline(jobs, small_trial):
    found = findings(jobs, code=0)
    assert (found["agreement"]["state"], found["form"]["detail"]) == ("ok", "tuned")
    assert "crops a second" in found["speed"]["detail"]


def test_doctor_fails_a_device_that_gives_other_logits(jobs, small_trial, monkeypatch):
    def tune_wrongly(network, batch_size, size, device, bands):
        return tuning.Prepared(lambda batch: network(batch) + 0.01, "eager", device)

    monkeypatch.setattr(tuning, "tune", tune_wrongly)
    found = findings(jobs, code=1)
    assert (found["agreement"]["state"], found["form"]["state"]) == ("failed", "warning")


def test_doctor_refuses_a_device_that_is_not_there(jobs, monkeypatch):
    monkeypatch.setattr("jobs.inference.machines._devices_of", lambda backend: ["cpu"])
    assert "--device cuda" in jobs.here("doctor", "--device=cuda", code=2).err
