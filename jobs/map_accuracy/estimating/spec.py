"""The parameters of a map's accuracy and area, and the names of their inputs."""

from typing import Annotated

from pydantic import BaseModel, Field

from jobs.map_accuracy.sampling.spec import Piece

SAMPLE = "sample"  # a table or a GIS file
SIZES = "strata-sizes"
BUNDLE = "map-sample"
LABEL_RASTERS = "label-rasters"
LABEL_TABLES = "labels"
RATINGS = "ratings.jsonl"


class Columns(BaseModel, frozen=True):
    id: str
    stratum: str
    map: str
    reference: str


class Parameters(BaseModel, frozen=True, allow_inf_nan=False):
    columns: Columns
    label_tables: list[str]  # among the run's inputs. Each is a file, or the folder of a GIS file's parts
    label_rasters: list[Piece]
    extra_classes: dict[str, int | None]  # that the map lacks, each with its value in a raster of labels
    no_label: list[str]  # what labellers wrote where they could not tell
    pixel_area: Annotated[float, Field(gt=0)] | None  # in square metres
    level: Annotated[float, Field(gt=0, lt=1)]
