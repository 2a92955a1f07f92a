"""What the tutorial starts from: synthetic images, their labels and a model."""

from pathlib import Path

from jobs.demo.positive_holdout import CROPS_A_TOWN, SMALL_UNET, paint_scenes, train_models
from jobs.demo.rooftops import Scene
from jobs.formats.documents import dump_json
from jobs.formats.geotiff import encode_geotiff
from jobs.formats.snapshot import Georeference

CRS = "EPSG:25832"
SIDE = 128
TRAINING_STEPS = 80


def _write_towns(folder: Path, scenes: list[Scene], region: str, north: int) -> list[object]:
    """Returns the panels' outlines, as GeoJSON features."""
    features: list[object] = []
    for index, scene in enumerate(scenes):
        town, number = divmod(index, CROPS_A_TOWN)
        place = Georeference(
            crs=CRS, transform=(0.1, 0, 420_000 + 2000 * town + 100 * number, 0, -0.1, north)
        )
        path = folder / f"{region}-{town + 1:02}" / f"{region}-{town + 1:02}-{number + 1}.tif"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_geotiff(scene.image, place))
        for panel in scene.panels:
            ring = [place.locate(x + 0.5, y + 0.5) for x, y in (*panel, panel[0])]
            geometry = {"type": "Polygon", "coordinates": [ring]}
            features.append({"type": "Feature", "properties": {"label": "solar"}, "geometry": geometry})
    return features


def write_raw_files(folder: Path) -> None:
    training = list(paint_scenes(seed=1, count=30, side=SIDE))
    _write_towns(folder / "training-images", training, "north", 5_620_000)
    features = _write_towns(folder / "new-images", list(paint_scenes(2, 36, SIDE)), "south", 5_600_000)
    crs = {"type": "name", "properties": {"name": CRS}}
    (folder / "labels.geojson").write_bytes(
        dump_json({"type": "FeatureCollection", "crs": crs, "features": features})
    )
    config = {
        "_model_class": SMALL_UNET.architecture,
        "encoder_name": SMALL_UNET.encoder,
        **SMALL_UNET.options,
    }
    (folder / "model").mkdir()
    (folder / "model/config.json").write_bytes(dump_json(config))
    (folder / "model/model.safetensors").write_bytes(
        train_models(training, {"model": TRAINING_STEPS})["model"]
    )
