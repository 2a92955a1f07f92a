import io
import warnings

import numpy as np
import pytest
import safetensors.torch
import segmentation_models_pytorch as smp
import torch

from jobs.demo.positive_holdout import SMALL_UNET, paint_scenes
from jobs.inference import batches
from jobs.inference.backends import backend_named
from jobs.inference.decisions import decide
from jobs.inference.machines import Machine, require_machine
from jobs.inference.model import Model
from jobs.inference.predictor import load_predictor
from jobs.inference.pytorch import tuning
from jobs.inference.spec import Architecture
from jobs.runtime.job import UnsuitableWorkerError
from services.blobs import Blobs
from services.errors import InputError, JobsError
from services.store import DirectoryStore
from tests.support.studies import trained_checkpoints

CONFIG = {
    "model": "unet-resnet18-v1",
    "preprocessing": "native-float32-rgb-imagenet-mean-std-v1",
    "threshold": 0.5,
    "seed": 1,
    "device": "cpu",
    "package_versions": {"torch": torch.__version__},
}
IMAGES = [scene.image for scene in paint_scenes(3, 2, 64)]


@pytest.fixture
def blobs(tmp_path):
    return Blobs(DirectoryStore(tmp_path))


def model_of(blobs, content, architecture=None, size=(64, 64)):
    if not isinstance(content, bytes):
        torch.save(content, stream := io.BytesIO())
        content = stream.getvalue()
    return Model(
        checkpoint=blobs.put(content), description=architecture, threshold=0.5, size=size, batch_size=2
    )


def logits_of(model, blobs, images=IMAGES):
    outputs = load_predictor(model, "cpu", blobs).outputs(images, ["crop"] * len(images))
    return torch.from_numpy(outputs[:, 0])


def normalise(images, architecture):
    """As training scripts write it, and independently of the product."""
    pixels = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2).float() / 255
    mean = torch.tensor(architecture.mean).view(1, 3, 1, 1)
    std = torch.tensor(architecture.std).view(1, 3, 1, 1)
    return (pixels - mean) / std


def small_network():
    network = smp.Unet(SMALL_UNET.encoder, encoder_weights=None, **SMALL_UNET.options).eval()
    network.load_state_dict(safetensors.torch.load(trained_checkpoints()["candidate"]))
    return network.requires_grad_(False)


def test_a_best_pt_describes_itself(blobs):
    network = smp.Unet("resnet18", encoder_weights=None).eval().requires_grad_(False)
    model = model_of(blobs, {"model_state_dict": network.state_dict(), "epoch": 3, "config": CONFIG})
    assert torch.allclose(logits_of(model, blobs), network(normalise(IMAGES, SMALL_UNET))[:, 0], atol=1e-3)


def test_a_state_dict_and_safetensors_give_the_same_bits_in_any_batch(blobs):
    pickled = model_of(blobs, small_network().state_dict(), SMALL_UNET)
    both = logits_of(model_of(blobs, trained_checkpoints()["candidate"], SMALL_UNET), blobs)
    assert torch.equal(logits_of(pickled, blobs), both)
    assert torch.equal(logits_of(pickled, blobs, IMAGES[1:])[0], both[1])


@torch.no_grad()
def test_folding_keeps_the_activation_inside_timms_batch_norm():
    network, batch = small_network(), normalise(IMAGES, SMALL_UNET)
    assert any(type(module).__name__ == "BatchNormAct2d" for module in network.modules())
    assert torch.allclose(tuning.fold(network, batch)(batch), network(batch), atol=1e-3)


@torch.no_grad()
def test_a_fold_that_changes_the_logits_is_not_used(monkeypatch):
    network, batch = small_network(), normalise(IMAGES, SMALL_UNET).contiguous()
    monkeypatch.setattr(tuning, "fold", lambda network, example: lambda batch: network(batch) + 0.1)
    assert torch.equal(tuning.tune(network, 2, (64, 64), torch.device("cpu"))(batch), network(batch))


def test_a_batch_has_the_bits_that_torch_would_give_and_its_channels_last():
    every_value = [np.arange(256, dtype=np.uint8).repeat(3).reshape(8, 32, 3)]
    batch = batches.pad_batch(batches.normalise(every_value, SMALL_UNET.mean, SMALL_UNET.std), 2)
    assert torch.equal(torch.from_numpy(batch), normalise(every_value * 2, SMALL_UNET))
    assert torch.from_numpy(batch).is_contiguous(memory_format=torch.channels_last)


def test_a_logit_of_zero_is_the_target_at_a_threshold_of_one_half(blobs):
    logits = np.float32([[[[-1e-3, 0.0, 1e-3]]]])
    assert decide(model_of(blobs, b"weights", SMALL_UNET), logits).tolist() == [[[0, 1, 1]]]


def test_logits_that_are_not_finite_fail_the_run(blobs):
    weights = small_network().state_dict()
    weights["segmentation_head.0.bias"][:] = np.nan
    with pytest.raises(JobsError, match="not finite"):
        logits_of(model_of(blobs, weights, SMALL_UNET), blobs)


def test_a_worker_with_another_torch_does_not_compute():
    with pytest.raises(UnsuitableWorkerError, match=r"torch 1\.0"):
        require_machine(backend_named("torch"), Machine(backend="torch", runtime="1.0", device="cpu"))


def saved(save, program):
    save(program, stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: torch.nn.Linear(1, 1), "pickled Python objects.*safetensors"),
        (lambda: saved(torch.jit.save, torch.jit.script(torch.nn.Linear(1, 1))), "TorchScript.*safetensors"),
        (lambda: saved(torch.export.save, torch.export.export(torch.nn.ReLU(), (torch.ones(1),))), r"\.pt2"),
        (lambda: trained_checkpoints()["candidate"][:5000], "truncated"),
        (lambda: b"version 1, a pointer file", "neither safetensors nor"),
        (lambda: {"weight": torch.ones(1)}, "Describe its network under `models`"),
        (lambda: {"model_state_dict": {}, "config": CONFIG | {"threshold": 0.4}}, "fixes 0.4"),
        (
            lambda: {"model_state_dict": {}, "config": CONFIG | {"preprocessing": "bgr"}},
            "config, preprocessing",
        ),
        (lambda: {"model_state_dict": {}, "config": CONFIG}, "do not fit a Unet"),
    ],
)
def test_a_checkpoint_that_runs_code_or_cannot_be_trusted_is_refused(blobs, make, message):
    with warnings.catch_warnings(action="ignore"):
        model = model_of(blobs, make())
    with pytest.raises(InputError, match=f"^models/x.*{message}"):
        load_predictor(model, "cpu", blobs, "models/x")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"options": {"encoder_weights": "imagenet"}}, "sets encoder_weights"),
        ({"options": {"activation": "sigmoid"}}, "sets activation"),
        ({"options": {"decoder_chanels": [8]}}, "Did you mean 'decoder_channels'"),
        ({"architecture": "Unett"}, "Did you mean 'Unet'"),
        ({"encoder": "nothing"}, "cannot be built"),
    ],
)
def test_a_description_that_downloads_or_misleads_is_refused(blobs, change, message):
    architecture = Architecture.model_validate(SMALL_UNET.model_dump() | change)
    with pytest.raises(InputError, match=message):
        load_predictor(
            model_of(blobs, trained_checkpoints()["candidate"], architecture), "cpu", blobs, "models/x"
        )
