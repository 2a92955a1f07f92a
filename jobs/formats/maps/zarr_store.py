"""Shows zarr-python a store's files, for reading only. It can open no file that is not listed."""

import io
from collections.abc import AsyncIterator, Iterable

from zarr.abc.store import ByteRequest, OffsetByteRequest, RangeByteRequest, Store
from zarr.core.buffer import Buffer, BufferPrototype

from jobs.formats.maps.base import MAX_DECODED_BYTES
from jobs.formats.maps.zarr_files import ZarrFiles

Request = tuple[str, ByteRequest | None]
Answers = list[Buffer | None]


class ListedStore(Store):
    supports_writes = False
    supports_deletes = False
    supports_listing = False

    def __init__(self, files: ZarrFiles) -> None:
        super().__init__(read_only=True)
        self._files = files

    def __eq__(self, other: object) -> bool:
        return self is other

    async def exists(self, key: str) -> bool:
        return key in self._files.names

    async def get(
        self, key: str, prototype: BufferPrototype, byte_range: ByteRequest | None = None
    ) -> Buffer | None:
        """A shard holds many chunks, and is read in ranges."""
        if key not in self._files.names:
            return None
        with self._files.open(key) as stream:
            size = stream.seek(0, io.SEEK_END)
            start, stop = _span(byte_range, size)
            if stop - start > MAX_DECODED_BYTES:
                raise ValueError(f"{key} is too large")
            stream.seek(start)
            return prototype.buffer.from_bytes(stream.read(stop - start))

    async def get_partial_values(self, prototype: BufferPrototype, key_ranges: Iterable[Request]) -> Answers:
        return [await self.get(key, prototype, byte_range) for key, byte_range in key_ranges]

    # zarr-python requires these of every store, and reading an array calls none of them.

    async def set(self, key: str, value: Buffer) -> None:
        raise io.UnsupportedOperation

    async def delete(self, key: str) -> None:
        raise io.UnsupportedOperation

    def list(self) -> AsyncIterator[str]:
        raise io.UnsupportedOperation

    def list_prefix(self, prefix: str) -> AsyncIterator[str]:
        raise io.UnsupportedOperation

    def list_dir(self, prefix: str) -> AsyncIterator[str]:
        raise io.UnsupportedOperation


def _span(byte_range: ByteRequest | None, size: int) -> tuple[int, int]:
    if byte_range is None:
        return 0, size
    if isinstance(byte_range, RangeByteRequest):
        return byte_range.start, byte_range.end
    if isinstance(byte_range, OffsetByteRequest):
        return byte_range.offset, size
    return max(0, size - byte_range.suffix), size
