"""A tiny SegFormer with random weights, against the library's own preprocessing and post-processing."""

import json
import shutil
import warnings

import numpy as np
import pytest
import safetensors.torch
import torch

from tests.support.imported import REGISTER, evaluate, image, in_tile, plain_count, published_count


def tile(crop):
    return np.stack([in_tile(crop, band) for band in image(crop)], axis=-1)


@pytest.fixture(scope="module")
def segformer(tmp_path_factory):
    """Its folder, and the mask that the library gives for a crop."""
    with warnings.catch_warnings(action="ignore"):
        from transformers import SegformerConfig, SegformerForSemanticSegmentation, SegformerImageProcessor

    torch.manual_seed(0)
    config = SegformerConfig(
        hidden_sizes=[8] * 4,
        depths=[1] * 4,
        num_attention_heads=[1] * 4,
        decoder_hidden_size=8,
        num_labels=2,
        initializer_range=0.5,
    )
    model = SegformerForSemanticSegmentation(config).eval().requires_grad_(False)
    processor = SegformerImageProcessor(
        size={"height": 48, "width": 80}, image_mean=[0.3, 0.5, 0.6], image_std=[0.2, 0.4, 0.3]
    )

    def outputs(crop):
        return model(**processor(tile(crop), return_tensors="pt"))

    logits = outputs("t0-1").logits[0]
    model.decode_head.classifier.bias[1] -= (logits[1] - logits[0]).mean()  # so that both classes occur
    folder = tmp_path_factory.mktemp("segformer")
    model.save_pretrained(folder / "whole")
    model.save_pretrained(folder / "split", max_shard_size="40KB")
    for name in ("whole", "split"):
        processor.save_pretrained(folder / name)

    def predicted(crop):
        return processor.post_process_semantic_segmentation(outputs(crop), [(32, 32)])[0].numpy() == 1

    return folder, predicted


def test_a_folder_gives_the_masks_of_the_librarys_own_steps(jobs, study, segformer):
    folder, predicted = segformer
    report = evaluate(jobs, f"--model=m={folder}/whole", f"--model=split={folder}/split")
    expected = plain_count(predicted)
    assert published_count(report) == published_count(report, "split") == expected and all(expected)

    entries = json.loads((study / "protocol.json").read_text())["models"]
    assert entries["m"]["files"].keys() == {"config.json", "model.safetensors", "preprocessor_config.json"}
    assert entries["split"]["files"].keys() == {path.name for path in (folder / "split").iterdir()}
    assert "0 of 12,288 pixels differ" in jobs.here("verify", "out", "--rerun", f"--inputs={folder}").out


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("config.json", {"auto_map": {"AutoModel": "own.Model"}}, "auto_map: asks for code of its own"),
        ("config.json", {"use_pretrained_backbone": True}, "a backbone from a model hub"),
        ("config.json", {"model_type": "resnet"}, "is a resnet model"),
        ("config.json", {"num_channels": 4}, "num_channels is 4, and the crops have 3 bands"),
        ("config.json", {"decoder_hidden_size": 4}, "give different shapes to"),
        ("model.safetensors", "decode_head.classifier.bias", "weights lack decode_head.classifier.bias"),
        ("preprocessor_config.json", None, "or give --mean and --std"),
        (
            "preprocessor_config.json",
            {"image_processor_type": "BeitImageProcessor", "do_center_crop": True, "crop_size": 40},
            'Set "do_center_crop": false',
        ),
    ],
)
def test_a_folder_that_would_mislead_is_refused_at_register(jobs, study, segformer, file, change, message):
    path = shutil.copytree(segformer[0] / "whole", study / "model") / file
    if change is None:
        path.unlink()
    elif isinstance(change, str):
        weights = safetensors.torch.load(path.read_bytes())
        del weights[change]
        safetensors.torch.save_file(weights, path, {"format": "pt"})
    else:
        path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert message in jobs.here(*REGISTER, "--model=m=model", code=2).err
