"""Draws up a protocol from a snapshot and its models, with the checks that a freeze would make."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from jobs.formats.documents import dump_json, parse_json
from jobs.formats.schema_2 import is_marked, keys_needing_schema_2
from jobs.formats.snapshot import Record, Snapshot
from jobs.inference.flags import ModelFlags
from jobs.inference.pinning import Pinned
from jobs.notes import Note
from jobs.positive_holdout.design.registering import register_design
from jobs.positive_holdout.freeze.offering import offer_study
from jobs.positive_holdout.freeze.study import CANDIDATES, read_selection, snapshots_of
from jobs.positive_holdout.protocol.acquisition import ACQUISITION_PROTOCOL, acquired_buffer
from jobs.positive_holdout.protocol.curves import why_no_curves
from jobs.positive_holdout.protocol.pins import ACQUISITION_REPORT
from jobs.positive_holdout.protocol.schema import GSD_TOLERANCE, Protocol, default_buffer
from jobs.positive_holdout.register.crop_columns import CropTables
from jobs.positive_holdout.register.models import Holdout, pin_models, try_models
from jobs.positive_holdout.register.selection import (
    Geometry,
    buffer_for_oblong_pixels,
    check_geometry,
    geometry_of,
    select_crops,
)
from jobs.positive_holdout.register.slicing import slices_of
from jobs.positive_holdout.separation.identity import identity_of
from jobs.positive_holdout.separation.leakage import Separation, check_references
from jobs.runtime import NamedPath
from jobs.runtime.inputs import LocalInputs


@dataclass(frozen=True)
class Request:
    snapshot: Path
    excluded: Sequence[Path]
    prior: Path | None
    selection: Path | None
    models: Sequence[NamedPath]
    model_flags: ModelFlags
    settings: Mapping[str, Any]  # keys of the protocol
    slice_flags: Sequence[str] = ()
    curves: bool | None = None  # None gives them where they suit
    design: Path | None = None  # a `map-sample` bundle
    map_class: str | None = None


@dataclass(frozen=True)
class Draft:
    data: bytes
    protocol: Protocol
    selected: list[Record]
    models: dict[str, Pinned]
    separations: list[Separation]
    buffer_metres: float
    untried_roles: list[str]
    why_no_curves: str | None
    inputs: LocalInputs
    cautions: list[Note]  # about the crops' tables


def draw_up(request: Request) -> Draft:
    inputs = LocalInputs()
    reference_count = offer_study(inputs, request.snapshot, request.prior, request.excluded, [])
    candidates, prior, references = snapshots_of(inputs, reference_count)
    selected = select_crops(candidates, prior, request.selection)
    design = None
    if request.design:
        design = register_design(request.design, selected, request.settings, request.map_class)
        sampled = set(design.crops.values())
        selected = [record for record in selected if record.id in sampled]
    geometry = geometry_of(selected)
    if oblong := buffer_for_oblong_pixels(selected):
        request = replace(request, settings={"minimum_reference_distance_m": oblong, **request.settings})

    # A leak comes first, since no other fault matters beside it.
    buffer_metres = _buffer_metres(request, geometry, candidates)
    identities = [identity_of(record, candidates) for record in selected]
    separations = check_references(identities, references, buffer_metres)

    tolerance = request.settings.get("gsd_tolerance", GSD_TOLERANCE)
    check_geometry(selected, geometry, tolerance, inputs.where(CANDIDATES), "window" in request.settings)
    classes = request.settings.get("classes")
    tables = CropTables(candidates, selected, request.selection)
    slices = slices_of(request.slice_flags, tables)
    bands = candidates.declaration.bands
    holdout = Holdout(selected, request.settings["threshold"], classes, bands)
    models = pin_models(inputs, request.models, holdout, request.model_flags)

    fields = {
        "dataset_version": candidates.declaration.dataset_id,
        **request.settings,
        **asdict(geometry),
        "bands": bands,
        "slices": slices,
        **_snapshot_pins(inputs, candidates, prior, references),
        **_model_pins(models),
        "selected_ids": [record.id for record in selected],
        "selected_image_sha256": {record.id: record.image_sha256 for record in selected},
        "design": design,
    }
    if "minimum_positive_pixels" not in fields:
        area = fields.pop("minimum_positive_area_m2")  # whole pixels cover a little more, so it is left out
        pixels = area / geometry.gsd_m**2
        fields["minimum_positive_pixels"] = math.ceil(round(pixels, 6))

    data = _in_the_oldest_schema(fields)
    protocol = parse_json(data, Protocol, "The protocol")
    read_selection(inputs, protocol, reference_count)
    obstacle = why_no_curves(request.curves, protocol, selected)
    fields["curves"] = obstacle is None
    trial = try_models(inputs, protocol)

    models = trial.completed(models)
    data = _in_the_oldest_schema(fields | _model_pins(models))
    protocol = parse_json(data, Protocol, "The protocol")
    return Draft(
        data,
        protocol,
        selected,
        models,
        separations,
        buffer_metres,
        trial.untried_roles,
        obstacle,
        inputs,
        tables.cautions(slices),
    )


def _in_the_oldest_schema(fields: Mapping[str, object]) -> bytes:
    """The protocol's file. It has schema 2.0 only if a setting needs that."""
    stated = dict(fields)
    for name, field in Protocol.model_fields.items():
        if is_marked(field) and stated.get(name) == field.default:
            stated.pop(name, None)

    data = dump_json({"schema_version": "2.0", **stated})
    protocol = parse_json(data, Protocol, "The protocol")
    if any(keys_needing_schema_2(protocol)):
        return data
    return dump_json({"schema_version": "1.0", **stated})


def _buffer_metres(request: Request, geometry: Geometry, candidates: Snapshot) -> float:
    """The distance that is asked for, unless the crops were acquired under a greater one."""
    sizes = {geometry.crop_size, *geometry.other_crop_sizes.values()}
    usual = max(default_buffer(geometry.gsd_m, size) for size in sizes)
    asked: float = request.settings.get("minimum_reference_distance_m", usual)
    return max(asked, acquired_buffer(candidates))


def _snapshot_pins(
    inputs: LocalInputs, candidates: Snapshot, prior: Snapshot | None, references: Sequence[Snapshot]
) -> dict[str, object]:
    coordinates = {}
    for snapshot in (candidates, *references):
        coordinates[snapshot.fingerprint] = snapshot.coordinate_hash
    found: dict[str, object] = {
        "candidate_dataset_fingerprint": candidates.fingerprint,
        "reference_dataset_fingerprints": [reference.fingerprint for reference in references],
        "coordinate_sha256": coordinates,
    }
    if prior:
        found["negative_holdout_dataset_fingerprint"] = prior.fingerprint
    if candidates.has(ACQUISITION_REPORT):
        found["acquisition_protocol_sha256"] = inputs.digest(candidates.name(ACQUISITION_PROTOCOL))
    return found


def _model_pins(models: Mapping[str, Pinned]) -> dict[str, object]:
    digests = {}
    entries = {}
    for role, model in models.items():
        digests[role] = model.sha256
        if model.entry:
            entries[role] = model.entry
    return {"checkpoint_sha256": digests, "models": entries}
