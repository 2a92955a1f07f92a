"""Small synthetic exports of annotation tools, for one image of 48×32 pixels."""

import json
import warnings

import numpy as np
import shapely
from PIL import Image
from pycocotools import mask as coco_mask

WIDTH, HEIGHT = 48, 32
EAST, NORTH = 420_000, 5_600_000


def rectangle(left, top, right, bottom):
    flags = np.zeros((HEIGHT, WIDTH), bool)
    flags[top:bottom, left:right] = True
    return flags


def coco(*segmentations, name="images/A.jpg", labels=("roof",), width=WIDTH):
    return {
        "images": [{"id": 1, "file_name": name, "width": width, "height": HEIGHT}],
        "categories": [{"id": index, "name": label} for index, label in enumerate(labels)],
        "annotations": [
            {"id": index, "image_id": 1, "category_id": index % len(labels), "segmentation": each}
            for index, each in enumerate(segmentations)
        ],
    }


def encoded(flags):
    with warnings.catch_warnings(action="ignore"):
        rle = coco_mask.encode(np.asfortranarray(flags, np.uint8))
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def task(kind, value, **more):
    result = {
        "type": kind,
        "value": {**value, kind: ["roof"]},
        "original_width": WIDTH,
        "original_height": HEIGHT,
    }
    annotation = {"completed_by": 1, "result": [result | more]}
    return {"data": {"image": "/data/upload/1/0badf00d-a.tif"}, "annotations": [annotation]}


def corners(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def labelme(*shapes, kind="polygon"):
    """Each shape is a label and its points."""
    listed = [{"label": label, "points": points, "shape_type": kind} for label, points in shapes]
    return {"imagePath": "a.tif", "shapes": listed}


def on_map(left, top, right, bottom, east=EAST):
    """The image's pixels within these bounds, as a polygon in EPSG:25832."""
    return shapely.box(east + left / 10, NORTH - bottom / 10, east + right / 10, NORTH - top / 10)


def geojson(*features):
    """Each feature is its properties and its geometry."""
    listed = [
        {"properties": properties, "geometry": shape.__geo_interface__} for properties, shape in features
    ]
    crs = {"type": "name", "properties": {"name": "EPSG:25832"}}
    return {"type": "FeatureCollection", "crs": crs, "features": listed}


def save(path, content, **options):
    """Text, JSON, an image or an array of bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        content = Image.fromarray(content.astype(np.uint8))
    if isinstance(content, Image.Image):
        content.save(path, **options)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content))
