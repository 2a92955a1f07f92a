"""The protocol's `adjudication`: it allows rulings, and says which disputed regions are put to them."""

from pydantic import Field

from jobs.formats.documents import Document
from jobs.formats.regions import Whole

MINIMUM_WIDTH = 3  # two careful outlines of one object differ by a pixel or two


class Adjudication(Document, frozen=True):
    # A region is ruled on if a square with this side, in pixels, fits into it.
    minimum_width: Whole = Field(default=MINIMUM_WIDTH, ge=1, le=1024)
