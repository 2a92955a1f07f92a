"""The first stage: what a file's tags say about nodata and orientation. Most files skip it."""

import numpy as np
from pydantic import BaseModel

from jobs.formats.maps import UPRIGHT, Map, strips
from jobs.ink_validation.inputs.sources import Source, open_source
from jobs.ink_validation.inputs.stores import store_listing
from jobs.ink_validation.spec import MapSettings, is_drawn, typed_name
from jobs.runtime import Run, Stage
from services.blobs import Blobs
from services.errors import InputError

# In a map that otherwise holds only 0, each of these can stand for "marked".
MARKS = (1, 255, 65535)


class Survey(BaseModel, frozen=True):
    orientation: int  # the file's tag
    nodata_pixels: int = 0
    # The file tags this as nodata, but it is the only mark in labels or a mask, which the rules map to 1.
    tagged_mark: float | None = None


def survey_map(source: Source, blobs: Blobs) -> Survey:
    with open_source(source, blobs) as opened:
        if not opened.has_nodata:
            return Survey(orientation=opened.orientation)
        nodata_pixels, is_blank_elsewhere = _count_nodata(opened)

    could_be_mark = opened.has_colour_key or opened.nodata in MARKS
    is_stated = source.reading.nodata is not None
    if is_stated or not (nodata_pixels and is_blank_elsewhere and could_be_mark):
        return Survey(orientation=opened.orientation, nodata_pixels=nodata_pixels)

    # A file of 0 and 255 often inherits its source image's tag of 255. Without that value it is empty.
    if is_drawn(source.name) and not opened.has_colour_key:
        without_tag = survey_map(_with_tag_as_data(source), blobs)  # it may have a mask band too
        return without_tag.model_copy(update={"tagged_mark": opened.nodata})
    raise InputError(_ask_about_mark(source.name, opened))


def _name_of_map(source: Source) -> str:
    return source.name


SURVEY = Stage(
    name="ink-survey",
    version=1,
    arguments=Source,
    result=Survey,
    compute=survey_map,
    label=_name_of_map,
    checks_input=True,
)


def survey_inputs(parameters: MapSettings, run: Run) -> tuple[dict[str, Source], dict[str, Survey]]:
    """Each input as the later stages read it, and its survey."""
    sources = {}
    for name, shape in sorted(parameters.shapes.items()):
        is_folder = not run.inputs.has(name)
        sources[name] = Source(
            name=name,
            sha256=store_listing(run.inputs, name, run.blobs) if is_folder else run.inputs.digest(name),
            shape=shape,
            reading=parameters.reading_of(name),
            is_surveyed=name not in parameters.plain,
            is_folder=is_folder,
        )

    surveys = dict.fromkeys(sources, Survey(orientation=UPRIGHT))
    tagged = [source for source in sources.values() if source.is_surveyed]
    results = run.map(SURVEY, tagged) if tagged else []
    for source, survey in zip(tagged, results, strict=True):
        surveys[source.name] = survey
        if survey.tagged_mark is not None:
            sources[source.name] = _with_tag_as_data(source)
    return sources, surveys


def _with_tag_as_data(source: Source) -> Source:
    reading = source.reading.model_copy(update={"tag_is_data": True})
    return source.model_copy(update={"reading": reading})


def _count_nodata(opened: Map) -> tuple[int, bool]:
    """The pixels without data, and whether all the others are 0."""
    nodata_pixels = 0
    is_blank_elsewhere = True
    for top, bottom in strips(0, opened.height, opened.width):
        missing = opened.missing(top, bottom)
        nodata_pixels += int(np.count_nonzero(missing))
        if is_blank_elsewhere:
            is_blank_elsewhere = not opened.read(top, bottom)[~missing].any()
    return nodata_pixels, is_blank_elsewhere


def _ask_about_mark(name: str, opened: Map) -> str:
    typed = typed_name(name)
    if opened.has_colour_key:
        problem = "holds only 0 and the colour that it marks as transparent."
        as_nodata = f"--nodata {typed}=alpha"
    else:
        problem = f"holds only 0 and {opened.nodata:g}, which it tags as nodata."
        as_nodata = f"--nodata {typed}={opened.nodata:g}"

    advice = f"If those pixels are the marked ones, pass --nodata {typed}=none."
    if is_drawn(name):
        advice = f"If whatever is opaque is marked, pass --paint-in-alpha {typed}. {advice}"
    return f"{name}: {problem} {advice} If they hold no data, pass {as_nodata}."
