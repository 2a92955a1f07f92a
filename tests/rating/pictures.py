"""A study of no family: two raters pick a colour for each of four pictures, and `judge` settles disputes."""

import io
from functools import partial

from PIL import Image

from jobs.rating.forms import NOTES, Choice, Form, Option
from jobs.rating.study import RatingStudy
from jobs.rating.tasks import Batch, Picture, Task

COLOURS = ["red", "green", "blue", "yellow"]
FORM = Form("Colour", "Which is it?", [Choice("colour", "Colour", options=[*map(Option, COLOURS)]), NOTES])


def png(colour):
    file = io.BytesIO()
    Image.new("RGB", (32, 32), colour).save(file, "PNG")
    return file.getvalue()


def task(rater, colour, **more):
    return Task(rater, f"item-{colour}", "colour", FORM, [Picture(partial(png, colour), "A swatch")], **more)


def truly(task):
    return {"colour": task.item.removeprefix("item-")}


class Colours(RatingStudy):
    def __init__(self, raters=("ann", "bob")):
        tasks = [task(rater, colour) for rater in raters for colour in COLOURS]
        super().__init__(
            family="colours", title="Colours", batches=[Batch("all", tasks)], adjudicators=["judge"]
        )

    def disputes(self, item, answers):
        said = sorted({answer.values["colour"] for answer in answers})
        return [task("judge", item.removeprefix("item-"), context=said)] if len(said) > 1 else []
