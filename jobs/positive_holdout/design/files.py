"""What a design changes in the JSON report and adds to it, and the table of the sampled tiles."""

import json
from typing import Any

import numpy as np

from jobs.formats.documents import dump_json
from jobs.formats.tables import write_csv
from jobs.notes import with_codes
from jobs.positive_holdout.design import wordings
from jobs.positive_holdout.design.areas import Area, reported_unit
from jobs.positive_holdout.design.figures import MapFigures
from jobs.positive_holdout.design.naming import figure_names, holder_of
from jobs.positive_holdout.design.section import DesignSection
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.report.fields import Fields
from jobs.positive_holdout.scoring.rates import RATES, rates_with_intervals

TILES_FILE = "tiles.csv"


def report_with_design(data: bytes, section: DesignSection) -> bytes:
    report = json.loads(data)
    figures, protocol = section.figures, section.protocol
    _replace_rates(report, figures, protocol)

    intervals = report["intervals"]
    intervals["method"] = protocol.interval_method
    for role in protocol.roles:
        of_role = intervals["results"][role]
        for name in figure_names(protocol, rates_with_intervals(complete_labels=True)):
            holder_of(name, protocol, of_role, of_role)[name[0]]["bounds_ci"] = figures.bounds(role, name)

    report["design"] = _design_fields(section)
    for field, added in with_codes("limitations", section.limitations()).items():
        report[field] = added + report[field]
    return dump_json(report)


def _replace_rates(report: dict[str, Any], figures: MapFigures, protocol: Protocol) -> None:
    """Left as they are, the rates among the totals would be those of a sample that is not like the map."""
    for name in figure_names(protocol, RATES):
        field = name[0]
        of_baseline = figures.interval(figures.baseline, name).estimate
        for role in protocol.roles:
            estimate = figures.interval(role, name).estimate
            result = report["results"][role]
            holder_of(name, protocol, result, result["totals"])[field] = estimate
            if role == figures.baseline:
                continue
            change = None if estimate is None or of_baseline is None else estimate - of_baseline
            differences = report["differences"][role]
            holder = holder_of(name, protocol, differences, differences)
            holder[field] = change
            holder[f"{field}_percentage_points"] = None if change is None else 100 * change
    report["delta"] = report["differences"].get(protocol.headline_role)


def _design_fields(section: DesignSection) -> Fields:
    figures = section.figures
    tiles = figures.tiles
    sample = figures.design.sample
    unit, unit_size = reported_unit(tiles)
    strata = {}
    for (name, stratum), scored in zip(sample.strata.items(), tiles.scored.drawn, strict=True):
        strata[name] = {"tiles": stratum.units, "drawn": stratum.drawn, "scored": int(scored)}
    return {
        "bundle": figures.design.bundle,
        "area_unit": unit,
        "population": {
            "map_files": sample.map.files,
            "region_files": sample.region,
            "tiles": int(tiles.drawn.population.sum()),
            "tile_side": sample.unit_side,
            "pixels": sample.population.pixels,
            "area": sample.population.area / unit_size,
        },
        "strata": strata,
        "drawn_tiles": len(tiles.units),
        "unscored_tiles": tiles.unscored_tiles,
        "unscored_share": tiles.unscored_share,
        "area": {name: _area_fields(section, name, area) for name, area in figures.areas.items()},
    }


def _area_fields(section: DesignSection, name: str, area: Area) -> Fields:
    figure = area.figure
    warnings = section.area_warnings(name)
    undefined = {} if area.map_class else {"map_count": wordings.NO_MAP_CLASS()}
    return {
        "estimate": figure.estimate if figure else None,
        "se": figure.se if figure else None,
        "ci": figure.ci if figure else None,
        "bounds_ci": area.bounds,
        "map_class": area.map_class,
        "map_count": area.map_count,
        "descriptive": bool(warnings),
        **with_codes("warnings", warnings),
        **with_codes("undefined", undefined),
    }


def tiles_table(figures: MapFigures) -> bytes:
    """A row for each drawn tile. Its `id` is its crop's, by which it joins crops.csv."""
    tiles = figures.tiles
    eligible = figures.counts[figures.baseline][figures.classes[0]]
    rows = []
    pixels = np.column_stack([tiles.pixels, tiles.scored_pixels]).astype(int).tolist()
    for unit, weight, (in_tile, scored) in zip(tiles.units, tiles.weights.tolist(), pixels, strict=True):
        crop = figures.design.crops.get(unit.id)
        if crop is None:
            status = "no-crop"
        elif crop not in eligible:
            status = "deferred"
        else:
            status = "scored" if scored else "no-scored-pixel"
        rows.append(
            [unit.id, crop, unit.stratum, unit.inclusion_probability, status, weight, in_tile, scored]
        )
    columns = [
        "tile",
        "id",
        "stratum",
        "inclusion_probability",
        "status",
        "weight",
        "pixels",
        "scored_pixels",
    ]
    return write_csv(columns, rows)
