"""A synthetic positive holdout: snapshots, two scripted reviews, two trained models and a protocol."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tomli_w

from jobs.demo.rooftops import Corners, Scene, paint_scene
from jobs.formats.crops import IGNORED, Pixels, encode_png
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
from jobs.inference.spec import Architecture
from jobs.stats import DEFAULT_METHOD
from services.digests import digest_bytes
from services.extras import require_extra

SMALL_UNET = Architecture(
    architecture="Unet",
    encoder="tu-mobilenetv3_small_050",
    options={"encoder_depth": 3, "decoder_channels": [24, 16, 8]},
)
TRAINING_STEPS = {"reference": 40, "candidate": 300}

PIXEL_METRES = 0.1
CROPS_A_TOWN = 3
TOWNS_A_ROW = 80
METRES_BETWEEN_CROPS = 100
METRES_BETWEEN_TOWNS = 2000
METRES_TO_TRAINING = 20_000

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
    """A snapshot that is on disk."""

    fingerprint: str
    records: list[Record]


def demo(folder: Path) -> Iterator[list[str]]:
    training = list(paint_scenes(seed=1, count=60, side=160))
    held_out = list(paint_scenes(seed=2, count=45, side=160))
    checkpoints = train_models(training, TRAINING_STEPS)
    write_study(folder, training, held_out, checkpoints)
    yield ["positive-holdout", "--out", "report"]


def paint_scenes(seed: int, count: int, side: int) -> Iterator[Scene]:
    random = np.random.default_rng(seed)
    for _ in range(count):
        yield paint_scene(random, side)


def train_models(scenes: list[Scene], steps: Mapping[str, int]) -> dict[str, bytes]:
    """By role, the checkpoint of one small network after that role's number of steps."""
    require_extra("inference", "This demo")
    from jobs.inference.pytorch.training import train

    images = np.stack([scene.image for scene in scenes])
    masks = np.stack([scene.mask for scene in scenes])
    checkpoints = train(SMALL_UNET, images, masks, list(steps.values()))
    return dict(zip(steps, checkpoints, strict=True))


def write_study(
    folder: Path,
    training: list[Scene],
    held_out: list[Scene],
    checkpoints: Mapping[str, bytes],
    architecture: Architecture = SMALL_UNET,
) -> None:
    """Everything that `submit positive-holdout` needs, with a jobs.toml that names it all."""
    reference = write_snapshot(folder / "training", training, for_training=True)
    candidates = write_snapshot(folder / "candidates", held_out, for_training=False)

    (folder / "models").mkdir()
    model_files = {role: f"models/{role}.safetensors" for role in checkpoints}
    for role, file in model_files.items():
        (folder / file).write_bytes(checkpoints[role])
    for letter in "ab":
        review = _review(letter, held_out, candidates.records)
        (folder / f"review-{letter}.json").write_bytes(review)
    protocol = _protocol(candidates, reference, checkpoints, architecture)
    (folder / "protocol.json").write_bytes(protocol)

    options = {
        "candidates": "candidates",
        "protocol": "protocol.json",
        "review": ["review-a.json", "review-b.json"],
        "exclude": ["training"],
        "model": model_files,
    }
    (folder / "jobs.toml").write_text(tomli_w.dumps({"positive-holdout": options}), encoding="utf-8")


def write_snapshot(folder: Path, scenes: list[Scene], *, for_training: bool) -> Written:
    records = []
    for index, scene in enumerate(scenes):
        records.append(_write_crop(folder, index, scene, for_training))
    declaration = Declaration(
        schema_version="1.0",
        dataset_id=folder.name,
        dataset_version="1",
        sources={"synthetic": _SOURCE},
    )
    declaration_file = tomli_w.dumps(declaration.model_dump()).encode()
    manifest_file = dump_json_lines(records)
    (folder / DECLARATION).write_bytes(declaration_file)
    (folder / MANIFEST).write_bytes(manifest_file)
    return Written(fingerprint(declaration_file, manifest_file), records)


def _write_crop(folder: Path, index: int, scene: Scene, for_training: bool) -> Record:
    town, number = divmod(index, CROPS_A_TOWN)
    region = "north" if for_training else "south"
    group = f"{region}-{town + 1:02}"
    crop = f"{group}-{number + 1}"
    image_file = f"images/{crop}.png"
    mask_file = f"masks/{crop}.png"
    mask = scene.mask if for_training else np.full_like(scene.mask, IGNORED)
    height, width = mask.shape
    return Record(
        id=crop,
        image=image_file,
        mask=mask_file,
        image_sha256=_write_png(folder / image_file, scene.image),
        mask_sha256=_write_png(folder / mask_file, mask),
        width=width,
        height=height,
        gsd_m=PIXEL_METRES,
        source_id="synthetic",
        capture_date=None,
        spatial_group=group,
        building_ids=[f"house-{crop}"],
        split="train" if for_training else "unassigned",
        annotation_status="upstream" if for_training else "unreviewed",
        georeference=_georeference(town, number, for_training),
    )


def _write_png(path: Path, pixels: Pixels) -> str:
    """Returns the file's SHA-256."""
    png = encode_png(pixels)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(png)
    return digest_bytes(png)


def _georeference(town: int, number: int, for_training: bool) -> Georeference:
    """Towns lie in rows from west to east. The held-out rows go south, and the training rows far north."""
    row, column = divmod(town, TOWNS_A_ROW)
    east = 420_000 + METRES_BETWEEN_TOWNS * column + METRES_BETWEEN_CROPS * number
    north = 5_600_000
    if for_training:
        north += METRES_TO_TRAINING + METRES_BETWEEN_TOWNS * row
    else:
        north -= METRES_BETWEEN_TOWNS * row
    return Georeference(crs="EPSG:25832", transform=(PIXEL_METRES, 0, east, 0, -PIXEL_METRES, north))


def _background(scene: Scene) -> list[Corners]:
    """The squares of a four by four grid that hold no panel, each shrunk by a margin."""
    step = len(scene.mask) // 4
    margin = 3
    starts = range(0, 4 * step, step)
    squares = []
    for y in starts:
        for x in starts:
            if scene.mask[y : y + step, x : x + step].any():
                continue
            left = x + margin
            top = y + margin
            right = x + step - 1 - margin
            bottom = y + step - 1 - margin
            squares.append([(left, top), (right, top), (right, bottom), (left, bottom)])
    return squares


def _review(letter: str, scenes: list[Scene], records: list[Record]) -> bytes:
    """The true outlines, each corner off by up to a pixel. The second script defers every eleventh crop."""
    random = np.random.default_rng(ord(letter))
    samples = []
    for index, scene in enumerate(scenes):
        outlines = []
        for panel in scene.panels:
            errors = random.integers(-1, 2, size=(4, 2))
            outlines.append((panel + errors).tolist())
        record = records[index]
        defers = letter == "b" and index % 11 == 4
        sample = {
            "id": record.id,
            "image_sha256": record.image_sha256,
            "full_image_inspected": True,
            "decision": "defer" if defers else "approve-positive",
            "positive_polygons": outlines,
            "background_polygons": _background(scene),
            "notes": "Deferred by the script, to show what a deferral looks like." if defers else "",
        }
        samples.append(sample)
    review = {
        "review_schema_version": "1.0",
        "reviewer": f"script-{letter}",
        "reviewer_type": "ai",
        "model_predictions_used": False,
        "samples": samples,
    }
    return dump_json(review)


def _protocol(
    candidates: Written, reference: Written, checkpoints: Mapping[str, bytes], architecture: Architecture
) -> bytes:
    images = {record.id: record.image_sha256 for record in candidates.records}
    description = architecture.model_dump(exclude_defaults=True)
    protocol = {
        "schema_version": "1.0",
        "purpose": "demonstration",
        "dataset_version": "synthetic-rooftops",
        "candidate_dataset_fingerprint": candidates.fingerprint,
        "reference_dataset_fingerprints": [reference.fingerprint],
        "selected_ids": list(images),
        "selected_image_sha256": images,
        "checkpoint_sha256": {role: digest_bytes(checkpoint) for role, checkpoint in checkpoints.items()},
        "models": dict.fromkeys(checkpoints, description),
        "threshold": 0.5,
        "minimum_positive_pixels": 50,
        "crop_size": candidates.records[0].size,
        "bootstrap": {"method": DEFAULT_METHOD},
        "annotation_schema": {"review_schema_version": "1.0", "reviewer_type": "ai"},
        "frozen_before_predictions": True,
        "model_predictions_used_for_labels": False,
        "human_review_claimed": False,
        "training_use_allowed": False,
        "selection_policy": "Every candidate is selected.",
        "limits": ["Everything here is synthetic. A script drew the images and wrote both reviews."],
    }
    return dump_json(protocol)
