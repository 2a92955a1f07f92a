"""Writing a new snapshot, one record at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import tomli_w

from jobs.formats import ground
from jobs.formats.crops import IGNORED, Size, encode_png
from jobs.formats.documents import dump_json, dump_json_lines, validate
from jobs.formats.imagery.coordinates import Degrees
from jobs.formats.imagery.cutting import Crop, Cutting, crops_of
from jobs.formats.imagery.sources import SourceImage
from jobs.formats.snapshot import CENTRES, DECLARATION, IMPORT_RECORD, MANIFEST, Declaration, Record, name_key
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


@cache
def _unlabelled(size: Size) -> bytes:
    return encode_png(np.full(size[::-1], IGNORED, dtype=np.uint8))


def _record(image: SourceImage, crop: Crop, split: Split, prefix: str) -> Record:
    fields = {
        "id": prefix + crop.id,
        "image": f"images/{file_name(prefix + crop.id)}{crop.suffix}",
        "mask": f"masks/unlabelled-{crop.size[0]}x{crop.size[1]}.png",
        "image_sha256": digest_bytes(crop.data),
        "mask_sha256": digest_bytes(_unlabelled(crop.size)),
        "width": crop.size[0],
        "height": crop.size[1],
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
    return round((longitude + 180) % 360 - 180, 8), round(latitude, 8)


def image_records(
    images: Sequence[SourceImage], how: Cutting, split: Split, prefix: str, folder: Path, tally: Tally
) -> Iterator[tuple[Record, Degrees | None]]:
    """Rasters go into `folder`, unless they are a reference's: those are never opened again."""
    problems, source_of = Problems(), dict[str, Path]()
    for image in images:
        with problems.collect():
            for crop in crops_of(image, how, tally.skipped):
                record = _record(image, crop, split, prefix)
                if (twin := source_of.setdefault(name_key(record.id), image.path)) != image.path:
                    raise InputError(f"{image.path}: would get the same id as {twin}. Rename one.")
                if split != "train":
                    for name, data in ((record.image, crop.data), (record.mask, _unlabelled(crop.size))):
                        (folder / name).parent.mkdir(exist_ok=True)
                        (folder / name).write_bytes(data)
                tally.sizes[crop.size] += 1
                tally.resolutions.add(crop.gsd_m)
                tally.rules.update(crop.rules)
                yield record, _centre(image, crop)
    problems.raise_any()


def write_snapshot(
    folder: Path, declaration: Declaration, records: Iterable[tuple[Record, Degrees | None]], tally: Tally
) -> None:
    (folder / CENTRES).parent.mkdir()
    with (folder / MANIFEST).open("wb") as manifest, (folder / CENTRES).open("wb") as centres:
        for record, centre in records:
            manifest.write(dump_json_lines([record]))
            tally.groups[record.spatial_group] += 1
            if centre:
                line = {"id": record.id, "approximate_center": centre, "center_crs": "EPSG:4326"}
                centres.write(dump_json_lines([line]))
            else:
                tally.unplaced += 1
    if not tally.groups:
        reasons = "".join(f" Skipped {reason}: {count:,}." for reason, count in tally.skipped.items())
        raise InputError(f"There is no crop to import.{reasons}")
    (folder / DECLARATION).write_bytes(tomli_w.dumps(declaration.model_dump(exclude_defaults=True)).encode())
    (folder / IMPORT_RECORD).write_bytes(
        dump_json({"format": 1, "rules": tally.rules, "skipped": tally.skipped})
    )
