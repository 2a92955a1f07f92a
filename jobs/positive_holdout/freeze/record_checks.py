"""Checks that a crop's record has the image, the size, the resolution and the CRS that the protocol says."""

import math
from collections.abc import Iterator

from jobs.formats import ground
from jobs.formats.regions import runs_fault
from jobs.formats.snapshot import DECLARATION, Georeference, Record, Snapshot
from jobs.positive_holdout.protocol import pins
from jobs.positive_holdout.protocol.schema import GSD_TOLERANCE, Protocol
from services.errors import InputError, JobsError


def record_faults(record: Record, protocol: Protocol, where: str) -> Iterator[JobsError]:
    place = f"{where}, sample {record.id}"
    pinned_image = protocol.selected_image_sha256[record.id]
    yield from pins.differs(place, "image_sha256", record.image_sha256, pinned_image)

    if record.size != protocol.size_of(record.id):
        width, height = protocol.size_of(record.id)
        yield InputError(
            f"{place}: is {record.width}×{record.height}, but the protocol's crop_size is {width}×{height}."
        )
    if not math.isclose(record.gsd_m, protocol.gsd_m, rel_tol=protocol.gsd_tolerance):
        yield InputError(f"{place}, gsd_m: is {record.gsd_m:g}, but the protocol's is {protocol.gsd_m:g}.")

    fault = runs_fault(record.no_data_runs, record.size)
    if fault:
        yield InputError(f"{place}, no_data_runs: {fault}")

    if record.georeference:
        try:
            _check_crs(record.georeference.crs, protocol.systems)
            _check_pixel_size(record, record.georeference)
        except InputError as error:
            yield InputError(f"{place}, georeference: {error}")


def band_faults(snapshot: Snapshot, protocol: Protocol) -> Iterator[JobsError]:
    """A mean for RGB / 255 must never meet a raster's own units, nor the other way round."""
    own = snapshot.declaration.bands
    if own != protocol.bands:
        found = own.summary if own else "8-bit RGB"
        pinned = protocol.bands.summary if protocol.bands else "8-bit RGB"
        yield InputError(
            f"{snapshot.where(DECLARATION)}, bands: differs from the protocol's. The crops hold {found}, "
            f"and the protocol is for {pinned}. Register this snapshot again."
        )


def _check_crs(crs: str, systems: list[str]) -> None:
    if crs in systems:
        return
    # One system has many spellings: an EPSG code, WKT and more.
    parsed = ground.parse_crs(crs)
    for system in systems:
        if ground.parse_crs(system) == parsed:
            return
    allowed = " or ".join(systems) or "empty"
    raise InputError(f"the CRS is {crs:.80}, but the protocol's crs is {allowed:.80}.")


def _check_pixel_size(record: Record, georeference: Georeference) -> None:
    across, down = ground.pixel_metres(georeference, record.width, record.height)
    side = math.sqrt(across * down)
    if not math.isclose(side, record.gsd_m, rel_tol=GSD_TOLERANCE):
        raise InputError(
            f"a pixel is {across:.4g} by {down:.4g} m on the ground, but gsd_m is {record.gsd_m:g}."
        )
