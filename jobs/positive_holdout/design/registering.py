"""For `register --design`: finds the crop that shows each sampled tile, and the map's name for each class."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jobs.formats.documents import nearest
from jobs.formats.map_grid import Place, outside_pixels, place_on, read_tile_design
from jobs.formats.regions import flags_of, runs_fault
from jobs.formats.sample_design import SampleDesign, Unit
from jobs.formats.snapshot import Record, name_key
from jobs.positive_holdout.protocol.design import RegisteredDesign
from services.errors import InputError


def register_design(
    bundle: Path, records: Sequence[Record], settings: Mapping[str, Any], map_class: str | None
) -> RegisteredDesign:
    """`settings` are the protocol's. Crops are matched by place, so a snapshot of all the tiles will do."""
    sample, bundle_id = read_tile_design(bundle)
    advice = f"Cut the tiles with `holdout-jobs import images IMAGERY --design {bundle} --out SNAPSHOT`."
    units = {(unit.column, unit.row): unit for unit in sample.units}
    crops: dict[str, str] = {}
    scales = set()
    for record in records:
        place = _place_of(record, sample)
        if place is None or place.left % place.scale or place.top % place.scale:
            continue
        unit = units.get((place.left // place.scale, place.top // place.scale))
        if unit is None:
            continue
        if fault := _misfit(record, unit, place.scale, bundle):
            raise InputError(f"The crop {record.id} {fault}. {advice}")
        first = crops.setdefault(unit.id, record.id)
        if first != record.id:
            raise InputError(f"The crops {first} and {record.id} show one tile. Keep one, with --select.")
        scales.add(place.scale)

    if not crops:
        raise InputError(f"{bundle}: no crop of the snapshot is one of its tiles. {advice}")
    if len(scales) > 1:
        raise InputError(f"The crops of the sampled tiles have pixels of several sizes. {advice}")
    shown = {unit.stratum for unit in sample.units if unit.id in crops}
    if absent := [name for name in sample.strata if name not in shown]:
        raise InputError(
            f"{bundle}: no crop shows a tile of the stratum {absent[0]!r}, so the holdout could not speak "
            "for the map. Add that imagery, or draw a sample of only the region that it covers."
        )
    return RegisteredDesign(
        bundle=bundle_id,
        scale=scales.pop(),
        map_classes=_map_classes(sample, settings.get("classes"), settings.get("target"), map_class),
        crops=dict(sorted(crops.items())),
        sample=sample,
    )


def _place_of(record: Record, sample: SampleDesign) -> Place | None:
    if record.georeference and sample.map.georeference:
        return place_on(sample.map, record.georeference, record.size)
    origin = record.imported_from
    whole = place_on(sample.map, None, origin.size) if origin else None
    return Place(whole.scale, *origin.at) if origin and whole else None


def _misfit(record: Record, unit: Unit, scale: int, bundle: Path) -> str | None:
    """A weight is only right for a crop that scores the pixels of its tile, and no others."""
    if record.width < scale * unit.width or record.height < scale * unit.height:
        return f"is smaller than the sampled tile {unit.id}, at whose corner it starts"
    if fault := runs_fault(record.no_data_runs, record.size):
        return f"has wrong no_data_runs: {fault.rstrip('.')}"
    outside = outside_pixels(bundle, unit, scale, record.size)
    strays = int((outside & ~flags_of(record.no_data_runs, record.size)).sum())
    if strays:
        return (
            f"would score {strays:,} pixels that are beyond the tile {unit.id}, the region or the map's data"
        )
    return None


def _map_classes(
    sample: SampleDesign, classes: Mapping[str, int] | None, target: str | None, map_class: str | None
) -> dict[str, str]:
    by_name = {name_key(name): name for name in sample.classes}
    by_value = {each.value: name for name, each in sample.classes.items()}
    if classes:
        if map_class:
            raise InputError("--map-class is for one target. Classes are matched by name, or else by value.")
        named = {name: by_name[name_key(name)] for name in classes if name_key(name) in by_name}
        # A map whose classes were given no names has their values in their place.
        is_unnamed = {name for value, name in by_value.items() if name == str(value)}
        valued = {
            name: by_value[value] for name, value in classes.items() if by_value.get(value) in is_unnamed
        }
        return valued | named

    found = by_name.get(name_key(map_class or target or ""))
    if found is None and map_class is None and len(by_value) == 2 and 0 in by_value:
        found = by_value[max(by_value, key=abs)]
    if found is None:
        hint = nearest(map_class or "", sample.classes)
        raise InputError(
            f"--map-class: say which of the map's classes is the target: {', '.join(sample.classes)}.{hint}"
        )
    return {target or "target": found}


def design_lines(design: RegisteredDesign) -> list[str]:
    """What `register` tells the user."""
    sample = design.sample
    tiles = sum(stratum.units for stratum in sample.strata.values())
    lines = [f"Design: {len(sample.units):,} of the map's {tiles:,} tiles, from the bundle {design.bundle}."]
    pairs = [f"{name} is the map's class {of_map}" for name, of_map in design.map_classes.items()]
    lines.append(f"For the area: {'; '.join(pairs) or 'the map has none of the classes'}.")
    missing = [unit.id for unit in sample.units if unit.id not in design.crops]
    if missing:
        lines.append(
            f"No crop shows {len(missing):,} of the sampled tiles, such as {missing[0]}. The report will say "
            "so, and bound its figures for whatever they hold."
        )
    lines.append(
        "Every pixel of every tile must be labelled: what a reviewer leaves unmarked is background. The "
        "protocol has the map's count of each tile, so keep it from the reviewers."
    )
    return lines
