"""Writes what the tutorial starts from: synthetic images, their labels and a model."""

from collections.abc import Sequence
from pathlib import Path

from jobs.demo.positive_holdout import CROPS_A_TOWN, SMALL_UNET, paint_scenes, train_models
from jobs.demo.rooftops import Scene
from jobs.formats.documents import dump_json
from jobs.formats.geotiff import encode_geotiff
from jobs.formats.snapshot import Georeference

CRS = "EPSG:25832"
SIDE = 128
PIXEL_M = 0.1
TRAINING_STEPS = 80

WESTERN_EDGE = 420_000
TOWN_SPACING_M = 2000
CROP_SPACING_M = 100
# The two regions lie 20 km apart, well beyond the buffer that `register` asks for.
NORTHINGS = {"north": 5_620_000, "south": 5_600_000}


def _feature(panel: Sequence[tuple[int, int]], place: Georeference) -> object:
    """A panel's vertices are pixels, so its outline runs through their centres."""
    ring = []
    for x, y in panel:
        ring.append(place.locate(x + 0.5, y + 0.5))
    ring.append(ring[0])
    return {
        "type": "Feature",
        "properties": {"label": "solar"},
        "geometry": {"type": "Polygon", "coordinates": [ring]},
    }


def _write_towns(folder: Path, scenes: list[Scene], region: str) -> list[object]:
    """Returns the panels' outlines, as GeoJSON features."""
    features = []
    for index, scene in enumerate(scenes):
        town, number = divmod(index, CROPS_A_TOWN)
        east = WESTERN_EDGE + TOWN_SPACING_M * town + CROP_SPACING_M * number
        transform = PIXEL_M, 0, east, 0, -PIXEL_M, NORTHINGS[region]
        place = Georeference(crs=CRS, transform=transform)

        town_name = f"{region}-{town + 1:02}"
        path = folder / town_name / f"{town_name}-{number + 1}.tif"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_geotiff(scene.image, place))
        for panel in scene.panels:
            features.append(_feature(panel, place))
    return features


def _write_model(folder: Path, training: list[Scene]) -> None:
    config = {
        "_model_class": SMALL_UNET.architecture,
        "encoder_name": SMALL_UNET.encoder,
        **SMALL_UNET.options,
    }
    weights = train_models(training, {"model": TRAINING_STEPS})
    folder.mkdir()
    (folder / "config.json").write_bytes(dump_json(config))
    (folder / "model.safetensors").write_bytes(weights["model"])


def write_raw_files(folder: Path) -> None:
    training = list(paint_scenes(seed=1, count=30, side=SIDE))
    new = list(paint_scenes(seed=2, count=36, side=SIDE))
    _write_towns(folder / "training-images", training, "north")
    labels = {
        "type": "FeatureCollection",
        "crs": {"type": "name", "properties": {"name": CRS}},
        "features": _write_towns(folder / "new-images", new, "south"),
    }
    (folder / "labels.geojson").write_bytes(dump_json(labels))
    _write_model(folder / "model", training)
