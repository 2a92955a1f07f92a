"""A synthetic positive holdout: snapshots, two scripted reviews, two trained models and a protocol."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tomli_w

from jobs.demo.rooftops import Corners, Scene, paint_scene
from jobs.formats.crops import IGNORED, encode_png
from jobs.formats.documents import dump_json, dump_json_lines
from jobs.formats.snapshot import (
    DECLARATION,
    MANIFEST,
    Declaration,
    Georeference,
    Record,
    Source,
    fingerprint,
)
from jobs.inference.extras import require_extra
from jobs.inference.spec import Architecture
from services.digests import digest_bytes

SMALL_UNET = Architecture(
    architecture="Unet",
    encoder="tu-mobilenetv3_small_050",
    options={"encoder_depth": 3, "decoder_channels": [24, 16, 8]},
)
TRAINING_STEPS = {"reference": 40, "candidate": 300}
CROPS_A_TOWN = 3
_SOURCE = Source(
    name="Synthetic rooftops",
    url="",
    version="1",
    image_license="CC0-1.0",
    annotation_license="CC0-1.0",
    attribution="Drawn by the demo of Holdout Jobs.",
)


@dataclass(frozen=True)
class Written:
    fingerprint: str
    records: list[Record]


def paint_scenes(seed: int, count: int, side: int) -> Iterator[Scene]:
    random = np.random.default_rng(seed)
    return (paint_scene(random, side) for _ in range(count))


def write_snapshot(folder: Path, scenes: list[Scene], *, for_training: bool) -> Written:
    """Towns lie 2 km apart on a line, and the training towns 20 km north of the held-out ones."""
    records = []
    for index, scene in enumerate(scenes):
        town, number = divmod(index, CROPS_A_TOWN)
        group = f"{'north' if for_training else 'south'}-{town + 1:02}"
        crop, side = f"{group}-{number + 1}", len(scene.image)
        mask = scene.mask if for_training else np.full_like(scene.mask, IGNORED)
        files = {f"images/{crop}.png": encode_png(scene.image), f"masks/{crop}.png": encode_png(mask)}
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        (image_name, image), (mask_name, mask_png) = files.items()
        east = 420_000 + 2000 * (town % 80) + 100 * number
        north = 5_600_000 + (20_000 + 2000 * (town // 80) if for_training else -2000 * (town // 80))
        records.append(
            Record(
                id=crop,
                image=image_name,
                mask=mask_name,
                image_sha256=digest_bytes(image),
                mask_sha256=digest_bytes(mask_png),
                width=side,
                height=side,
                gsd_m=0.1,
                source_id="synthetic",
                capture_date=None,
                spatial_group=group,
                building_ids=[f"house-{crop}"],
                split="train" if for_training else "unassigned",
                annotation_status="upstream" if for_training else "unreviewed",
                georeference=Georeference(crs="EPSG:25832", transform=(0.1, 0, east, 0, -0.1, north)),
            )
        )
    declaration = Declaration(
        schema_version="1.0", dataset_id=folder.name, dataset_version="1", sources={"synthetic": _SOURCE}
    )
    declared, manifest = tomli_w.dumps(declaration.model_dump()).encode(), dump_json_lines(records)
    (folder / DECLARATION).write_bytes(declared)
    (folder / MANIFEST).write_bytes(manifest)
    return Written(fingerprint(declared, manifest), records)


def _background(scene: Scene) -> list[Corners]:
    """The squares of a four by four grid that keep well clear of every panel."""
    step = len(scene.mask) // 4
    return [
        [(x + 3, y + 3), (x + step - 4, y + 3), (x + step - 4, y + step - 4), (x + 3, y + step - 4)]
        for y in range(0, 4 * step, step)
        for x in range(0, 4 * step, step)
        if not scene.mask[y : y + step, x : x + step].any()
    ]


def _review(letter: str, scenes: list[Scene], records: list[Record]) -> bytes:
    """The true outlines, each corner off by up to a pixel. The second script defers every eleventh crop."""
    random, samples = np.random.default_rng(ord(letter)), []
    for index, (scene, record) in enumerate(zip(scenes, records, strict=True)):
        defers = letter == "b" and index % 11 == 4
        samples.append(
            {
                "id": record.id,
                "image_sha256": record.image_sha256,
                "full_image_inspected": True,
                "decision": "defer" if defers else "approve-positive",
                "positive_polygons": [
                    (panel + random.integers(-1, 2, (4, 2))).tolist() for panel in scene.panels
                ],
                "background_polygons": _background(scene),
                "notes": "Deferred by the script, to show what a deferral looks like." if defers else "",
            }
        )
    review = {"reviewer": f"script-{letter}", "reviewer_type": "ai", "model_predictions_used": False}
    return dump_json({"review_schema_version": "1.0", **review, "samples": samples})


def train_models(scenes: list[Scene], steps: Mapping[str, int]) -> dict[str, bytes]:
    """An early and a late checkpoint of one small network."""
    require_extra("inference")
    from jobs.inference.pytorch.training import train

    images, masks = np.stack([each.image for each in scenes]), np.stack([each.mask for each in scenes])
    return dict(zip(steps, train(SMALL_UNET, images, masks, list(steps.values())), strict=True))


def write_study(
    folder: Path,
    training: list[Scene],
    held_out: list[Scene],
    checkpoints: Mapping[str, bytes],
    architecture: Architecture = SMALL_UNET,
) -> None:
    reference = write_snapshot(folder / "training", training, for_training=True)
    candidates = write_snapshot(folder / "candidates", held_out, for_training=False)
    (folder / "models").mkdir()
    for role, checkpoint in checkpoints.items():
        (folder / "models" / f"{role}.safetensors").write_bytes(checkpoint)
    for letter in "ab":
        (folder / f"review-{letter}.json").write_bytes(_review(letter, held_out, candidates.records))
    protocol = {
        "schema_version": "1.0",
        "purpose": "demonstration",
        "dataset_version": "synthetic-rooftops",
        "candidate_dataset_fingerprint": candidates.fingerprint,
        "reference_dataset_fingerprints": [reference.fingerprint],
        "selected_ids": [record.id for record in candidates.records],
        "selected_image_sha256": {record.id: record.image_sha256 for record in candidates.records},
        "checkpoint_sha256": {role: digest_bytes(checkpoint) for role, checkpoint in checkpoints.items()},
        "models": dict.fromkeys(checkpoints, architecture.model_dump(exclude_defaults=True)),
        "threshold": 0.5,
        "minimum_positive_pixels": 50,
        "crop_size": held_out[0].mask.shape,
        "annotation_schema": {"review_schema_version": "1.0", "reviewer_type": "ai"},
        "frozen_before_predictions": True,
        "model_predictions_used_for_labels": False,
        "human_review_claimed": False,
        "training_use_allowed": False,
        "selection_policy": "Every candidate is selected.",
        "limits": ["Everything here is synthetic. A script drew the images and wrote both reviews."],
    }
    (folder / "protocol.json").write_bytes(dump_json(protocol))
    options = {
        "candidates": "candidates",
        "protocol": "protocol.json",
        "review": ["review-a.json", "review-b.json"],
        "exclude": ["training"],
        "model": {role: f"models/{role}.safetensors" for role in checkpoints},
    }
    (folder / "jobs.toml").write_text(tomli_w.dumps({"positive-holdout": options}))


def demo(folder: Path) -> Iterator[list[str]]:
    training = list(paint_scenes(seed=1, count=60, side=160))
    checkpoints = train_models(training, TRAINING_STEPS)
    write_study(folder, training, list(paint_scenes(seed=2, count=45, side=160)), checkpoints)
    yield ["positive-holdout", "--out", "report"]
