"""Checkpoints as trainers leave them."""

import argparse
import collections
import enum
import functools
import io
from pathlib import Path

import numpy as np
import pytest
import segmentation_models_pytorch as smp
import torch

from jobs.inference.model import Model
from jobs.inference.predictor import load_predictor
from services.blobs import Blobs
from services.errors import InputError
from services.store import DirectoryStore
from tests.support.imported import PLAIN, evaluate, image, in_tile, plain_count, published_count

OPTIONS = {"encoder_depth": 3, "decoder_channels": [8, 8, 8]}
ENCODER = "tu-mobilenetv3_small_050"


class AttributeDict(dict):
    """As Lightning keeps hyper-parameters."""


class Pretrained(enum.Enum):
    SENTINEL = 1


class Touch:
    """Rebuilding it would make a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@functools.cache
def unet(classes=2, bands=3):
    torch.manual_seed(0)
    network = smp.Unet(ENCODER, encoder_weights=None, classes=classes, in_channels=bands, **OPTIONS)
    return network.eval().requires_grad_(False)


def under(prefix, **options):
    return {prefix + key: value for key, value in unet(**options).state_dict().items()}


@pytest.fixture
def load(tmp_path):
    def load(content, **entry):
        blobs = Blobs(DirectoryStore(tmp_path / "store"))
        torch.save(content, stream := io.BytesIO())
        entry = {"architecture": "Unet", "encoder": ENCODER, "options": OPTIONS, "output_channel": 1} | entry
        model = Model(
            checkpoint=blobs.put(stream.getvalue()),
            description=entry,
            threshold=0.5,
            size=(32, 32),
            batch_size=1,
        )
        return load_predictor(model, "cpu", blobs, "m.ckpt")

    return load


def has_the_weights(predictor):
    loaded = predictor._network.state_dict()
    return all(torch.equal(loaded[key], value) for key, value in unet().state_dict().items())


def test_a_lightning_checkpoint_gives_its_weights_and_none_of_its_objects_is_rebuilt(load, tmp_path):
    beside = {"criterion.weight": torch.ones(2), "val_iou.confmat": torch.ones(2, 2)}
    checkpoint = {
        "state_dict": collections.OrderedDict(under("model.") | beside),
        "hyper_parameters": AttributeDict(
            weights=Pretrained.SENTINEL,
            root=Path("data"),
            flags=argparse.Namespace(rate=np.float64(0.1), means=np.ones(3)),
            optimiser=functools.partial(torch.optim.Adam, lr=0.1),
            loss=torch.nn.CrossEntropyLoss(torch.ones(2)),
            seen=collections.defaultdict(list, {Pretrained.SENTINEL: collections.deque([1])}),
        ),
        "optimizer_states": [{"state": {0: {"exp_avg": torch.ones(3)}}, "param_groups": [{"params": [0]}]}],
        "callbacks": {"ModelCheckpoint": {"best": torch.tensor(0.3), "last": Touch(tmp_path / "touched")}},
    }
    assert has_the_weights(load(checkpoint))
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    "make",
    [
        lambda: under("module."),
        lambda: {"model": under("_orig_mod."), "epoch": 3},
        lambda: {"state_dict": under("model._orig_mod.module.")},
    ],
)
def test_a_prefix_is_taken_off(load, make):
    assert has_the_weights(load(make()))


def test_of_two_networks_the_user_names_one(load):
    both = {key: value * 0 for key, value in under("model.").items()} | under("teacher.")
    with pytest.raises(InputError, match=r"holds 2 networks.*--weights-prefix teacher\."):
        load(both)
    assert has_the_weights(load(both, weights_prefix="teacher."))


def test_weights_beside_the_network_are_left_out_only_on_request(load):
    with_scaling = under("model.") | {"mean": torch.ones(3), "std": torch.ones(3)}
    with pytest.raises(InputError, match=r"holds mean, std.*--weights-prefix model\..*--mean and --std"):
        load(with_scaling)
    assert has_the_weights(load(with_scaling, weights_prefix="model."))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: under("model.") | {"model.decoder.extra": torch.ones(1)}, "Unexpected key.*decoder.extra"),
        (lambda: dict(list(under("model.").items())[1:]), "Missing key.*encoder"),
        (lambda: under("model.", bands=13), "takes 13 bands, and the crops have 3"),
    ],
)
def test_every_key_must_match(load, make, message):
    with pytest.raises(InputError, match=message):
        load({"state_dict": make()})


def test_a_saved_folder_of_two_classes_is_scored_by_its_second_channel(jobs, study):
    def margin(crop):
        tile = np.stack([in_tile(crop, band) for band in image(crop)])
        logits = network(torch.from_numpy(tile)[None] / 255)[0]
        return (logits[1] - logits[0]).numpy()

    torch.manual_seed(1)
    network = smp.Unet(ENCODER, encoder_weights=None, classes=2, **OPTIONS).eval().requires_grad_(False)
    network.segmentation_head[0].bias[1] -= float(margin("t0-1").mean())
    network.save_pretrained(study / "model")
    counts = published_count(evaluate(jobs, "--model=m=model", *PLAIN))
    assert counts == plain_count(lambda crop: margin(crop) >= 0) and all(counts)
