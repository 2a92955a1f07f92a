"""Opening one of a run's maps in a shard."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel

from jobs.formats.maps import Map, open_map
from jobs.ink_validation.spec import Shape, describe_shape
from services.blobs import Blobs
from services.digests import Digest
from services.errors import MismatchError


class Source(BaseModel, frozen=True):
    """An input as a shard gets it. The shard checks `shape` against the file."""

    name: str
    sha256: Digest
    shape: Shape


@contextmanager
def open_source(source: Source, blobs: Blobs, *, categorical: bool = False) -> Iterator[Map]:
    path = blobs.path(source.sha256)
    with open_map(path, source.name, categorical=categorical) as opened:
        if opened.shape != source.shape:
            raise MismatchError(
                f"{source.name}: has {describe_shape(opened.shape)}, and the run records "
                f"{describe_shape(source.shape)}. Submit again."
            )
        yield opened
