"""A QGIS project: a layer for each crop, the crops' outlines, and an empty layer to draw in."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import jinja2
import numpy as np
import shapely

from jobs.formats import ground
from jobs.formats.annotations.gis import load_pyogrio
from jobs.formats.kits.description import LABELS, Kit
from jobs.formats.snapshot import Record
from services.errors import InputError

PROJECT = "project.qgs"
DRAWN = f"{LABELS}/labels.gpkg"
OUTLINES = "crops.gpkg"


def write_qgis_files(folder: Path, kit: Kit, crops: Mapping[str, Record]) -> None:
    """`crops` are by their names in the kit."""
    systems = {name: _crs_of(record) for name, record in crops.items()}
    crs = systems[kit.crops[0]]
    outlines = [_outline(crops[name], crs) for name in kit.crops]
    _write_layer(folder / OUTLINES, crs, "crop", kit.crops, outlines)
    _write_layer(folder / DRAWN, crs, "label", [], [])

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jobs.formats.kits"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    project = environment.get_template(PROJECT).render(
        kit=kit,
        crs=ground.parse_crs(crs).to_wkt(),
        systems={name: ground.parse_crs(system).to_wkt() for name, system in systems.items()},
        first_extent=outlines[0].bounds,
        drawn=DRAWN,
        outlines=OUTLINES,
    )
    (folder / PROJECT).write_text(project, encoding="utf-8")


def _crs_of(record: Record) -> str:
    if record.georeference is None:
        raise InputError(
            f"The crop {record.id} has no georeference, so QGIS cannot place it. Choose another --tool."
        )
    return record.georeference.crs


def _outline(record: Record, crs: str) -> shapely.Polygon:
    assert record.georeference
    to_project = ground.between(record.georeference.crs, crs)
    corners = [to_project.transform(x, y) for x, y in record.georeference.corners(record.size)]
    return shapely.Polygon(corners)


def _write_layer(path: Path, crs: str, field: str, texts: list[str], shapes: list[shapely.Polygon]) -> None:
    pyogrio = load_pyogrio(f"{path.name}: writing it", "Or choose another --tool.")
    with warnings.catch_warnings(action="ignore"):
        pyogrio.raw.write(
            path,
            geometry=shapely.to_wkb(np.array(shapes, dtype=object)),
            field_data=[np.array(texts, dtype=object)],
            fields=[field],
            layer=path.stem,
            driver="GPKG",
            geometry_type="MultiPolygon",
            promote_to_multi=True,
            crs=ground.parse_crs(crs).to_wkt(),
        )
