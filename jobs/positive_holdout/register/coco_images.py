"""Pairs the images of a file of COCO predictions with the holdout's crops."""

from collections.abc import Sequence

from jobs.formats.annotations.matching import match_sheets
from jobs.formats.annotations.pictures import USE_A_TABLE
from jobs.formats.annotations.shapes import Export, Sheet
from jobs.formats.snapshot import Record
from jobs.inference.saved.coco_file import Catalogue, CocoFile, Image
from jobs.inference.spec import COCO, CocoImage
from jobs.notes.numbers import counted
from services.errors import InputError

NAME_THE_IMAGES = "Give --prediction-images FILE, the COCO file that lists the images and their ids."


def _images_of(file: CocoFile, catalogue: Catalogue, where: str) -> Sequence[Image]:
    """Without a catalogue, an image's id must be its name. A number may be a name, or a place in a list."""
    declared = {image.id for image in catalogue.images}
    named = {}
    for number, detection in enumerate(file.annotations):
        image_id = detection.image_id
        place = f"{where}, annotations[{number}]"
        if declared and image_id not in declared:
            raise InputError(f"{place}: its image_id {image_id[:100]} is not among the listed images.")
        if not declared and image_id.isdigit():
            raise InputError(f"{place}: its image_id {image_id[:100]} names no file. {NAME_THE_IMAGES}")
        named[image_id] = Image(id=image_id, file_name=image_id)
    return catalogue.images or list(named.values())


def place_images(
    file: CocoFile, catalogue: Catalogue, crops: Sequence[Record], where: str
) -> list[CocoImage]:
    ids = {}
    for image in _images_of(file, catalogue, where):
        size = (image.width, image.height) if image.width and image.height else None
        sheet = Sheet([image.file_name], f"{where}, image {image.file_name}", size)
        ids[sheet] = image.id
    try:
        matches = match_sheets(Export(COCO, list(ids)), crops, None) if ids else []
    except InputError as error:  # `register` takes no table of names
        advice = "Name each image after its crop, or after the file that the crop came from."
        raise InputError(str(error).replace(USE_A_TABLE, advice)) from None

    images = []
    covered: set[str] = set()
    for match in matches:
        corners = {record.id: corner for record, corner in match.picture.crops}
        images.append(CocoImage(id=ids[match.sheets[0]], size=match.picture.size, crops=corners))
        covered.update(corners)

    # A list of results has no line for an image on which nothing was found. But where it also names
    # images that are not here, one of those may be such a crop under another name.
    absent = [crop for crop in crops if crop.id not in covered]
    if absent and (catalogue.images or len(matches) < len(ids)):
        fix = "List every image that the model saw." if catalogue.images else NAME_THE_IMAGES
        raise InputError(
            f"{where}: has no image for {counted(len(absent), 'crop')}, such as {absent[0].id}. {fix}"
        )
    for crop in absent:
        images.append(CocoImage(id=None, size=crop.size, crops={crop.id: (0, 0)}))
    return images
