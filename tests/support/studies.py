"""A small synthetic positive holdout that a test can edit."""

import json
import os
import sys
import tomllib
from contextlib import contextmanager
from functools import cache

import numpy as np
import rasterio
import tomli_w
from PIL import Image

from jobs.demo.positive_holdout import paint_scenes, train_models, write_study
from jobs.formats.regions import fill
from jobs.formats.snapshot import fingerprint
from services.digests import digest_bytes, digest_json

SIDE = 64
DEFERRED = "south-02-2"


@cache
def _scenes():
    return list(paint_scenes(1, 12, SIDE)), list(paint_scenes(2, 9, SIDE))


@cache
def trained_checkpoints():
    return train_models(_scenes()[0], {"reference": 30, "candidate": 45, "third": 60})


class Study:
    """Nine crops in three towns, one of them deferred. Unless `trained`, its checkpoints are mere bytes."""

    def __init__(self, folder, trained=False):
        self.folder = folder
        if (folder / "protocol.json").exists():
            return  # a copy of one
        roles = ("reference", "candidate")
        write_study(
            folder,
            *_scenes(),
            {role: trained_checkpoints()[role] if trained else role.encode() for role in roles},
        )
        options = tomllib.loads((folder / "jobs.toml").read_text())["positive-holdout"]
        models = options.pop("model")
        tables = {
            "positive-holdout": options | {"model": models},
            "freeze-positive-holdout": options,
            "evaluate-positive-holdout": {"model": models},
        }
        (folder / "jobs.toml").write_text(tomli_w.dumps(tables))

    @contextmanager
    def edit(self, name):
        path = self.folder / name
        document = json.loads(path.read_text())
        yield document
        path.write_text(json.dumps(document))

    def fingerprint(self, snapshot):
        return fingerprint(
            *((self.folder / snapshot / name).read_bytes() for name in ("dataset.toml", "manifest.jsonl"))
        )

    @contextmanager
    def edit_manifest(self, snapshot):
        """The protocol and the reviews are pinned anew afterwards, as if this had been registered."""
        path = self.folder / snapshot / "manifest.jsonl"
        records = [json.loads(line) for line in path.read_text().splitlines()]
        ids_before = [record["id"] for record in records]
        yield records
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        with self.edit("protocol.json") as protocol:
            protocol["candidate_dataset_fingerprint"] = self.fingerprint("candidates")
            protocol["reference_dataset_fingerprints"] = [self.fingerprint("training")]
            if snapshot != "candidates":
                return
            protocol["selected_ids"] = [record["id"] for record in records]
            protocol["selected_image_sha256"] = {record["id"]: record["image_sha256"] for record in records}
        for letter in "ab":
            with self.edit(f"review-{letter}.json") as review:
                for sample in review["samples"]:
                    record = records[ids_before.index(sample["id"])]
                    sample.update(id=record["id"], image_sha256=record["image_sha256"])

    def declare_predictions(self, errs=True):
        """Saved masks stand in for both models, so no network runs. Each errs on pixels of its own."""
        with self.edit("protocol.json") as protocol:
            for seed, role in enumerate(protocol["checkpoint_sha256"]):
                path = self.folder / f"models/{role}.safetensors"
                path.unlink()
                path.mkdir()
                digests = {}
                for index, crop in enumerate(protocol["selected_ids"]):
                    wrong = noise((SIDE, SIDE), seed=10 * index + seed) < 5 + 4 * index
                    mask = _scenes()[1][index].mask.astype(bool) ^ (wrong & errs)
                    Image.fromarray(mask.astype(np.uint8)).save(path / f"{crop}.png")
                    digests[crop] = digest_bytes((path / f"{crop}.png").read_bytes())
                protocol["checkpoint_sha256"][role] = digest_json(digests)
                protocol["models"][role] = {"format": "predictions", "values": "mask-1"}
        return self

    def add_prior(self, used=("south-01-1",)):
        """An earlier negative holdout, which took `used` and left the rest."""
        prior = self.folder / "prior"
        (prior / "provenance").mkdir(parents=True)
        (prior / "dataset.toml").write_bytes((self.folder / "candidates/dataset.toml").read_bytes())
        records = [
            json.loads(line) for line in (self.folder / "candidates/manifest.jsonl").read_text().splitlines()
        ]
        for record in records:
            if record["id"] in used:
                record.update(split="test", annotation_status="reviewed")
        (prior / "manifest.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        freeze = {
            "ok": True,
            "dataset_fingerprint": self.fingerprint("prior"),
            "candidate_dataset_fingerprint": self.fingerprint("candidates"),
            "reviewed_evaluation_ids": list(used),
        }
        (prior / "provenance/negative-holdout-freeze.json").write_text(json.dumps(freeze))
        with self.edit("protocol.json") as protocol:
            protocol["negative_holdout_dataset_fingerprint"] = self.fingerprint("prior")
        for crop in used:
            self.unselect(crop)

    def unselect(self, crop):
        with self.edit("protocol.json") as protocol:
            protocol["selected_ids"].remove(crop)
            del protocol["selected_image_sha256"][crop]
        for letter in "ab":
            with self.edit(f"review-{letter}.json") as review:
                review["samples"] = [sample for sample in review["samples"] if sample["id"] != crop]


@cache
def _watchers():
    """An audit hook cannot be removed, so there is one, which writes to whichever sets are in this list."""
    watchers = []

    def note_open(event, arguments):
        if event == "open" and not isinstance(arguments[0], int):
            for opened in watchers:
                opened.add(os.path.realpath(os.fsdecode(arguments[0])))

    sys.addaudithook(note_open)
    return watchers


@contextmanager
def opened_files():
    """The paths that this process opens meanwhile. `jobs.here` computes its shards here too."""
    opened = set()
    _watchers().append(opened)
    try:
        yield opened
    finally:
        _watchers().pop()


def write_raster(path, bands, east=420_000, north=5_600_000, crs="EPSG:25832", pixel=0.1, **profile):
    """A GeoTIFF from an array of bands, rows and columns."""
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = bands.shape
    place = {"crs": crs, "transform": rasterio.Affine(pixel, 0, east, 0, -pixel, north)}
    shape = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    with rasterio.open(path, "w", driver="GTiff", **shape, **place, **profile) as dataset:
        dataset.write(bands)


def noise(shape, seed=0, dtype="uint8", high=256):
    return np.random.default_rng(seed).integers(1, high, shape).astype(dtype)


def manifest_of(folder):
    return {
        each["id"]: each for each in map(json.loads, (folder / "manifest.jsonl").read_text().splitlines())
    }


def pixels_of(path):
    with Image.open(path) as image:
        return np.asarray(image)


def import_review(jobs, source, *flags, dataset="holdout", out="review-a.json", reviewer="ann", code=0):
    who = "--reviewer", reviewer, "--reviewer-type", "human", "--attest-blind"
    return jobs.here("import", "review", source, "--dataset", dataset, *who, "--out", out, *flags, code=code)


def marked(folder, kind="positive", review="review-a.json", dataset="holdout"):
    """What an imported review marks, by crop."""
    records, found = manifest_of(folder / dataset), {}
    for sample in json.loads((folder / review).read_text())["samples"]:
        region, record = sample.get(kind, {}), records[sample["id"]]
        size = record["width"], record["height"]
        found[sample["id"]] = fill(region.get("polygons", []), region.get("mask"), size)
    return found
