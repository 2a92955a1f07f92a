"""Drawing up a protocol from a snapshot and its models, with the checks that a freeze would make."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from jobs.formats import tables
from jobs.formats.documents import dump_json, parse_json
from jobs.formats.snapshot import MANIFEST, Record, Snapshot, name_key
from jobs.positive_holdout.freeze.offering import offer_study
from jobs.positive_holdout.freeze.study import CANDIDATES, read_selection, snapshots_of
from jobs.positive_holdout.protocol import pins
from jobs.positive_holdout.protocol.schema import GSD_TOLERANCE, Protocol, default_buffer
from jobs.positive_holdout.register.models import Pinned, Settings, pin_models, try_models
from jobs.positive_holdout.separation.leakage import Separation, check_references, identity_of
from jobs.runtime import NamedPath
from jobs.runtime.inputs import LocalInputs
from services.errors import InputError, Problems


@dataclass(frozen=True)
class Request:
    snapshot: Path
    excluded: Sequence[Path]
    prior: Path | None
    selection: Path | None
    models: Sequence[NamedPath]
    model_settings: Settings
    settings: Mapping[str, Any]  # keys of the protocol


@dataclass(frozen=True)
class Draft:
    data: bytes
    protocol: Protocol
    selected: list[Record]
    models: dict[str, Pinned]
    separations: list[Separation]
    buffer_metres: float
    untried_roles: list[str]


def _listed(records: Mapping[str, Record], path: Path) -> list[Record]:
    table = tables.read_table(path, str(path), expected=["id"])
    by_key = {name_key(crop): crop for crop in records}
    ids = [crop if crop in records else by_key.get(name_key(crop), "") for crop in table.text("id")]
    table.refuse(np.array([not crop for crop in ids], bool), "id", "is not in the snapshot.")
    return [records[crop] for crop in dict.fromkeys(ids)]


def _select(candidates: Snapshot, prior: Snapshot | None, path: Path | None) -> list[Record]:
    records = candidates.records
    if path:
        selected = _listed(records, path)
    elif prior:
        left = {record.id for record in prior.stream() if record.split == "unassigned"}
        selected = [record for record in records.values() if record.id in left]
    else:
        selected = list(records.values())
    if not selected:
        raise InputError(f"{path or candidates.where(MANIFEST)}: leaves no crop to hold out.")
    if used := [record for record in selected if record.split in ("train", "val")]:
        raise InputError(
            f"{candidates.where(MANIFEST)}, sample {used[0].id}: its split is {used[0].split!r}, so it is "
            "not held out. A reference goes after --exclude."
        )
    return selected


def _geometry(selected: Sequence[Record]) -> dict[str, Any]:
    """The resolution is the middle of the crops' own, which drift across a region with the map's scale."""
    resolutions = [record.gsd_m for record in selected]
    systems = sorted({record.georeference.crs for record in selected if record.georeference})
    return {
        "crop_size": Counter((record.width, record.height) for record in selected).most_common(1)[0][0],
        "gsd_m": float(f"{math.sqrt(min(resolutions) * max(resolutions)):.4g}"),
        "crs": systems[0] if len(systems) == 1 else systems,
    }


def _check_geometry(selected: Sequence[Record], fields: Mapping[str, Any], where: str) -> None:
    problems, (width, height) = Problems(), fields["crop_size"]
    if odd := [record for record in selected if (record.width, record.height) != (width, height)]:
        problems.add(
            InputError(
                f"{where}: {len(odd):,} crops are not {width}×{height} like the rest, such as {odd[0].id} at "
                f"{odd[0].width}×{odd[0].height}. Import them with --tile, or leave them out with --select."
            )
        )
    low, high = min(record.gsd_m for record in selected), max(record.gsd_m for record in selected)
    spread = max(1 - low / fields["gsd_m"], 1 - fields["gsd_m"] / high)
    if spread > fields.get("gsd_tolerance", GSD_TOLERANCE):
        problems.add(
            InputError(
                f"{where}: a pixel is {low:.4g} to {high:.4g} m on the ground. To pool such crops, "
                f"give --gsd-tolerance {math.ceil(100 * spread) / 100}."
            )
        )
    problems.raise_any()


def _snapshot_pins(
    candidates: Snapshot, prior: Snapshot | None, references: Sequence[Snapshot]
) -> dict[str, Any]:
    found: dict[str, Any] = {
        "candidate_dataset_fingerprint": candidates.fingerprint,
        "reference_dataset_fingerprints": [each.fingerprint for each in references],
        "coordinate_sha256": {each.fingerprint: each.coordinate_hash for each in (candidates, *references)},
    }
    if prior:
        found["negative_holdout_dataset_fingerprint"] = prior.fingerprint
    return found


def draw_up(request: Request) -> Draft:
    inputs = LocalInputs()
    count = offer_study(inputs, request.snapshot, request.prior, request.excluded, [])
    candidates, prior, references = snapshots_of(inputs, count)
    selected = _select(candidates, prior, request.selection)
    fields = {
        "schema_version": "1.0",
        "dataset_version": candidates.declaration.dataset_id,
        **request.settings,
        **_geometry(selected),
    }
    asked = fields.get("minimum_reference_distance_m", default_buffer(fields["gsd_m"], fields["crop_size"]))
    buffer_metres = max(asked, pins.acquired_buffer(candidates))
    identities = [identity_of(record, candidates) for record in selected]
    separations = check_references(identities, references, buffer_metres)

    _check_geometry(selected, fields, inputs.where(CANDIDATES))
    ids = [record.id for record in selected]
    models = pin_models(inputs, request.models, selected, fields["crop_size"], request.model_settings)
    fields |= _snapshot_pins(candidates, prior, references)
    if candidates.has(pins.ACQUISITION_REPORT):
        fields["acquisition_protocol_sha256"] = inputs.digest(candidates.name(pins.ACQUISITION_PROTOCOL))
    fields |= {
        "checkpoint_sha256": {role: each.sha256 for role, each in models.items()},
        "models": {role: each.description for role, each in models.items() if each.description},
        "selected_ids": ids,
        "selected_image_sha256": {record.id: record.image_sha256 for record in selected},
    }
    if "minimum_positive_pixels" not in fields:
        pixels = fields["minimum_positive_area_m2"] / fields["gsd_m"] ** 2
        fields["minimum_positive_pixels"] = math.ceil(round(pixels, 6))
        del fields["minimum_positive_area_m2"]  # whole pixels cover a little more
    data = dump_json(fields)
    protocol = parse_json(data, Protocol, "The protocol")
    read_selection(inputs, protocol, count)
    return Draft(data, protocol, selected, models, separations, buffer_metres, try_models(inputs, protocol))
