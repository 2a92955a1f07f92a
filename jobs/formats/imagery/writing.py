"""Writes a new snapshot, one record at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import tomli_w

from jobs.formats import ground
from jobs.formats.columns import COLUMNS
from jobs.formats.crops import IGNORED, Size, encode_png
from jobs.formats.documents import dump_json, dump_json_lines, validate
from jobs.formats.imagery.coordinates import Degrees
from jobs.formats.imagery.cutting import Crop, Cutting, crops_of
from jobs.formats.imagery.keeping import SameBands
from jobs.formats.imagery.sources import SourceImage
from jobs.formats.snapshot import CENTRES, DECLARATION, IMPORT_RECORD, MANIFEST, Declaration, Record, name_key
from jobs.formats.transformations import Places
from services.digests import digest_bytes
from services.errors import InputError, Problems
from services.names import file_name

Split = Literal["unassigned", "train"]

SOURCE = "imported"


@dataclass
class Tally:
    """What an import did, for the user and for `provenance/import.json`."""

    groups: Counter[str] = field(default_factory=Counter)
    sizes: Counter[Size] = field(default_factory=Counter)
    resolutions: set[float] = field(default_factory=set)
    unplaced: int = 0
    rules: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    places: Places = field(default_factory=Places)
    kept: SameBands = field(default_factory=SameBands)
    columns: list[dict[str, object]] = field(default_factory=list)  # the lines of `columns.jsonl`


@cache
def _unlabelled_mask(size: Size) -> bytes:
    width, height = size
    return encode_png(np.full((height, width), IGNORED, dtype=np.uint8))


def declaration_of(name: str, licence: str, attribution: str) -> Declaration:
    source = {
        "name": name,
        "url": "",
        "version": "1",
        "image_license": licence,
        "annotation_license": "none",
        "attribution": attribution,
    }
    fields = {
        "schema_version": "1.0",
        "dataset_id": name,
        "dataset_version": "1",
        "sources": {SOURCE: source},
    }
    return validate(fields, Declaration, "--name")


def _record(image: SourceImage, crop: Crop, split: Split, prefix: str) -> Record:
    crop_id = prefix + crop.id
    width, height = crop.size
    fields = {
        "id": crop_id,
        "image": f"images/{file_name(crop_id)}{crop.suffix}",
        "mask": f"masks/unlabelled-{width}x{height}.png",
        "image_sha256": digest_bytes(crop.data),
        "mask_sha256": digest_bytes(_unlabelled_mask(crop.size)),
        "width": width,
        "height": height,
        "gsd_m": crop.gsd_m,
        "source_id": SOURCE,
        "capture_date": None,
        "spatial_group": crop.group,
        "building_ids": image.buildings,
        "split": split,
        "annotation_status": "unreviewed",
        "georeference": crop.georeference,
        "imported_from": crop.origin,
        "no_data_runs": crop.no_data,
    }
    return validate(fields, Record, str(image.path))


def _centre(image: SourceImage, crop: Crop) -> Degrees | None:
    if crop.georeference is None:
        return image.centre
    longitude, latitude = ground.centre_degrees(crop.georeference, *crop.size)
    return round(ground.wrapped(longitude), 8), round(latitude, 8)


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)


def _keep(record: Record, image: SourceImage, crop: Crop, folder: Path, tally: Tally) -> None:
    """Write the crop's rasters, and count it."""
    if record.split != "train":
        _write(folder / record.image, crop.data)
        _write(folder / record.mask, _unlabelled_mask(crop.size))
        if image.columns:
            tally.columns.append({"id": record.id, "columns": image.columns})
    tally.sizes[crop.size] += 1
    tally.resolutions.add(crop.gsd_m)
    tally.rules.update(crop.rules)
    if image.centre and image.centre_crs and crop.georeference is None:
        tally.places.add_centre(image.centre_crs, *image.centre, crop.gsd_m)


def crop_records(
    crops: Iterable[tuple[SourceImage, Crop]], prefix: str, folder: Path, tally: Tally
) -> Iterator[tuple[Record, Degrees | None]]:
    """For a holdout's crops that are cut already, and have ids of their own."""
    for image, crop in crops:
        record = _record(image, crop, "unassigned", prefix)
        _keep(record, image, crop, folder, tally)
        yield record, _centre(image, crop)


def image_records(
    images: Sequence[SourceImage], how: Cutting, split: Split, prefix: str, folder: Path, tally: Tally
) -> Iterator[tuple[Record, Degrees | None]]:
    """Rasters go into `folder`, unless they are a reference's: those are never opened again."""
    problems = Problems()
    source_of_id: dict[str, Path] = {}
    for image in images:
        with problems.collect():
            kept = SameBands() if split == "train" else tally.kept  # no model is given a reference
            for crop in crops_of(image, how, tally.skipped, kept):
                record = _record(image, crop, split, prefix)
                first = source_of_id.setdefault(name_key(record.id), image.path)
                if first != image.path:
                    raise InputError(f"{image.path}: would get the same id as {first}. Rename one.")
                _keep(record, image, crop, folder, tally)
                yield record, _centre(image, crop)
    problems.raise_any()


def _import_record(tally: Tally) -> bytes:
    transformations = tally.places.transformations_of_centres()
    return dump_json(
        {
            "format": 1,
            "rules": tally.rules,
            "skipped": tally.skipped,
            "transformations": transformations,
        }
    )


def write_snapshot(
    folder: Path, declaration: Declaration, records: Iterable[tuple[Record, Degrees | None]], tally: Tally
) -> None:
    (folder / CENTRES).parent.mkdir()
    with (folder / MANIFEST).open("wb") as manifest, (folder / CENTRES).open("wb") as centres:
        for record, centre in records:
            manifest.write(dump_json_lines([record]))
            tally.groups[record.spatial_group] += 1
            tally.places.add(record)
            if centre:
                line = {"id": record.id, "approximate_center": centre, "center_crs": ground.DEGREES}
                centres.write(dump_json_lines([line]))
            else:
                tally.unplaced += 1
    if not tally.groups:
        reasons = [f" Skipped {reason}: {count:,}." for reason, count in tally.skipped.items()]
        raise InputError(f"There is no crop to import.{''.join(reasons)}")
    if tally.kept.bands:
        declaration = declaration.model_copy(update={"schema_version": "2.0", "bands": tally.kept.bands})
    declared = tomli_w.dumps(declaration.model_dump(exclude_defaults=True))
    _write(folder / DECLARATION, declared.encode())
    if tally.columns:
        _write(folder / COLUMNS, dump_json_lines(tally.columns))
    _write(folder / IMPORT_RECORD, _import_record(tally))
