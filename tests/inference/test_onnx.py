"""ONNX files as exporters write them, and models with several output channels."""

import json
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

from jobs.inference.backends import onnx as backend
from jobs.inference.decisions import compare_predictions, decide
from jobs.inference.machines import choose_machine
from jobs.inference.model import Model
from jobs.inference.stages import Loaded
from tests.support.imported import (
    PLAIN,
    REGISTER,
    evaluate,
    image,
    in_tile,
    marked_by_red,
    plain_count,
    published_count,
)
from tests.support.networks import BACKGROUND_AND_RED, save_graph

EXTERNAL = {"save_as_external_data": True, "size_threshold": 0, "location": "model.onnx.data"}
THREE = np.eye(3) * 4, [0, 0, 0]


def protocol_of(study):
    return json.loads((study / "protocol.json").read_text())


def test_every_form_of_one_network_gives_the_same_counts(jobs, study):
    forms = {
        "external": EXTERNAL,
        "scattered": EXTERNAL | {"all_tensors_to_one_file": False},
        "last": {"last_in": True, "last_out": True, "batch": 5},
        "half": {"last_in": True, "batch": 1},
        "two": {"layer": BACKGROUND_AND_RED},
        "keras": {"layer": BACKGROUND_AND_RED, "last_in": True, "last_out": True, "softmax": True},
        "labelled": {"others": ["label"]},
        "named": {"others": ["label", "opposite"]},
    }
    for role, options in forms.items():
        save_graph(study / role / "model.onnx", **options)
    models = [f"--model={role}={role}/model.onnx" for role in forms]
    refusal = jobs.here(*REGISTER, *models, code=2).err
    assert "2 outputs that could be the mask: opposite, mask" in refusal and "--output-name" in refusal
    report = evaluate(jobs, *models, *PLAIN, "--output-name=named=mask")

    for role in forms:
        assert published_count(report, role) == plain_count(marked_by_red), role
    entries = protocol_of(study)["models"]
    assert entries["scattered"]["files"].keys() == {"model.onnx", "w", "b"}
    assert entries["two"]["output_channel"] == 1 and entries["labelled"]["output_name"] == "mask"
    assert (entries["keras"]["layout"], entries["keras"]["output"]) == ("channels-last", "probabilities")
    assert "0 of 49,152 pixels differ" in jobs.here("verify", "out", "--rerun", "--inputs=.").out


def test_external_data_is_pinned(jobs, study):
    save_graph(study / "a/model.onnx", **EXTERNAL)
    save_graph(study / "b/model.onnx", ([[0, 1, 0]], [-0.5]), **EXTERNAL)
    assert (study / "a/model.onnx").read_bytes() == (study / "b/model.onnx").read_bytes()
    jobs.here(*REGISTER, "--model=a=a/model.onnx", "--model=b=b/model.onnx")
    assert len(set(protocol_of(study)["checkpoint_sha256"].values())) == 2

    (study / "b/model.onnx.data").replace(study / "a/model.onnx.data")
    refusal = jobs.here("submit", "positive-holdout", code=2).err
    assert "b/model.onnx.data: no such file" in refusal
    (study / "b/model.onnx.data").write_bytes((study / "a/model.onnx.data").read_bytes())
    assert (
        "a/model.onnx.data: the SHA-256 of this file" in jobs.here("submit", "positive-holdout", code=3).err
    )


@pytest.mark.parametrize("way", ["../outside.data", "absolute", "link"])
def test_external_data_cannot_lie_outside_the_folder(jobs, study, way):
    path = study / "model/model.onnx"
    save_graph(path, **EXTERNAL)
    outside = path.with_name("model.onnx.data").rename(study / "outside.data")
    if way == "link":
        path.with_name("model.onnx.data").symlink_to(outside)
    else:
        model = onnx.load(path, load_external_data=False)
        for tensor in model.graph.initializer:
            tensor.external_data[0].value = str(outside) if way == "absolute" else way
        path.write_bytes(model.SerializeToString())
    refusal = jobs.here(*REGISTER, "--model=m=model/model.onnx", code=2).err
    assert ("leads outside the folder" if way == "link" else "no path inside its folder") in refusal


def test_a_chosen_channel_is_cut_after_the_softmax_or_its_own_sigmoid(jobs, study):
    save_graph(study / "three.onnx", THREE)
    models = "--model=m=three.onnx", "--model=each=three.onnx", "--output-activation=each=sigmoid"
    assert "with --output-channel, from 0 to 2" in jobs.here(*REGISTER, *models, code=2).err
    report = evaluate(jobs, *models, *PLAIN, "--output-channel=2", "--threshold=0.7")

    def by_softmax(crop):
        powers = np.exp(4 * (image(crop) / 255))
        return in_tile(crop, powers[2] / powers.sum(axis=0) >= 0.7)

    def by_sigmoid(crop):
        return in_tile(crop, 1 / (1 + np.exp(-4 * (image(crop)[2] / 255))) >= 0.7)

    assert published_count(report) == plain_count(by_softmax)
    assert published_count(report, "each") == plain_count(by_sigmoid)


@pytest.mark.parametrize(
    ("options", "flags", "message"),
    [
        ({"layer": THREE}, ["--output-channel=3"], "has no --output-channel 3"),
        ({"layer": THREE}, ["--output-channel=last"], "output_channel: input should be a valid integer"),
        ({"layer": THREE}, ["--class=a=0", "--class=b=1"], "3 channels for each pixel, but there are 2"),
        (
            {"layer": ([[1, 0, 0, 0]], [0])},
            [],
            "takes 4 bands, read as channels-first, and the crops have 3",
        ),
        ({"layer": ([[1, 0, 0, 0]], [0]), "last_in": True}, [], "takes 4 bands, read as channels-last"),
        ({}, ["--output-name=logits"], "has no --output-name logits. Its outputs are: mask"),
        ({}, ["--model-file=sites.csv"], "is for a function"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_at_register(jobs, study, options, flags, message):
    save_graph(study / "m.onnx", **options)
    assert message in jobs.here(*REGISTER, "--model=m=m.onnx", *flags, code=2).err


def test_the_highest_channel_gives_its_class_and_only_a_near_tie_explains_another():
    model = Model(
        checkpoint="a" * 64,
        description=None,
        threshold=0.5,
        size=(3, 1),
        batch_size=1,
        class_values=(2, 5, 9),
    )
    outputs = np.float32([[[[1, 0, 3]], [[1, 2, 3.0001]], [[0, 7, 0]]]])
    assert decide(model, outputs).tolist() == [[[2, 9, 5]]]
    assert not compare_predictions(model, ["crop"], outputs, [np.uint8([[5, 9, 2]])]).faults
    assert "1 pixels" in compare_predictions(model, ["crop"], outputs, [np.uint8([[2, 9, 9]])]).faults[0]


@pytest.mark.parametrize(("has_gpu", "device"), [(True, "cuda"), (False, "cpu")])
def test_an_installed_cuda_provider_is_chosen_only_if_it_starts(monkeypatch, has_gpu, device):
    """With a stand-in for the runtime. No model runs on a GPU here."""
    providers = [backend.CUDA_PROVIDER, backend.CPU_PROVIDER]
    session = SimpleNamespace(get_providers=lambda: providers if has_gpu else providers[1:])
    monkeypatch.setattr(backend.import_runtime(), "get_available_providers", lambda: providers)
    monkeypatch.setattr(backend, "_open_session", lambda source, device: session)
    monkeypatch.setattr(backend, "_can_use_cuda", backend._can_use_cuda.__wrapped__)

    loaded = Loaded(machine=choose_machine(backend.BACKEND, "auto"), package_versions={})
    assert Loaded.model_validate(loaded.model_dump()).machine.device == device


def test_a_gpu_that_no_model_can_use_is_refused(jobs, study, monkeypatch):
    monkeypatch.setattr(backend, "_can_use_cuda", lambda: False)
    jobs.here(*REGISTER, "--model=m=red.onnx")
    assert "cannot use it" in jobs.here("submit", "positive-holdout", "--device=cuda", code=2).err
