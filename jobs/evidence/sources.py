"""Where a recomputation finds its blobs: by hash, in the bundle, in the reader's folders, or in a store."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from jobs.evidence.pictures import as_grey_png, content_digest, is_lossless_picture
from jobs.runtime.spec import Spec
from services.blobs import ScratchBlobs, blob_key
from services.bundles.folder import list_folder
from services.digests import digest_bytes, digest_file
from services.errors import InputError, MismatchError
from services.store import Store

MAX_PICTURE_BYTES = 256 << 20


def find_inputs(spec: Spec, folders: Sequence[Path], have: Mapping[str, Path]) -> dict[str, Path]:
    """Only files of the right size are hashed, so a folder may hold much else."""
    wanted = set()
    missing_sizes = set()
    for pinned in spec.inputs.values():
        wanted.add(pinned.sha256)
        if pinned.sha256 not in have:
            missing_sizes.add(pinned.size)

    found = {}
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"--inputs {folder}: no such folder.")
        for name, size in list_folder(folder).items():
            if size not in missing_sizes:
                continue
            path = folder / name
            digest = digest_file(path)
            if digest in wanted:
                found[digest] = path
    return found


class EvidenceBlobs(ScratchBlobs):
    """A store lends the run's inputs and nothing else, so no cached result can stand in for a computation."""

    def __init__(self, scratch: Path, files: Mapping[str, Path], spec: Spec, store: Store | None) -> None:
        super().__init__(scratch, files)
        self._inputs = {each.sha256 for each in spec.inputs.values()}
        self._lender = store
        self._recomputed: set[str] = set()  # the bundle's pictures that the plan has made again

    def path(self, digest: str) -> Path:
        is_wanted = digest in self._inputs and digest not in self._files
        if is_wanted and self._lender:
            key = blob_key(digest)
            if not self._store.exists(key):
                self._lender.download(key, self._folder / key)
        is_first_use = digest in self._files and digest not in self._checked
        path = super().path(digest)
        if is_first_use and digest not in self._inputs and not self._store.exists(blob_key(digest)):
            path = self._checked[digest] = self._as_shown(path, digest)
        return path

    def _as_shown(self, path: Path, digest: str) -> Path:
        """A plan reads a PNG's stored values. They must be what a viewer shows, however it is encoded."""
        if path.suffix != ".png" or path.stat().st_size > MAX_PICTURE_BYTES:
            return path
        published = path.read_bytes()
        grey = as_grey_png(published)
        if grey is None and digest not in self._recomputed:
            raise MismatchError(
                f"{path}: is not a well-formed, opaque grey PNG, so a viewer may show other pixels than "
                "those that were scored."
            )
        if grey is None or grey == published:
            return path
        return super().path(super().put(grey))

    @cached_property
    def _pictures(self) -> dict[str | None, str]:
        """The hash of each picture that the run wrote into the bundle, by the hash of its pixels."""
        pictures = {}
        for digest, path in self._files.items():
            if path.suffix not in (".png", ".tif") or digest in self._inputs:
                continue
            if path.stat().st_size <= MAX_PICTURE_BYTES:
                pixels = content_digest(path.read_bytes())
                pictures[pixels] = digest
        return pictures

    def put(self, content: bytes | Path) -> str:
        """Store a blob. If the bundle has a picture with the same pixels, return that one's hash instead.

        Reports cite their pictures' hashes. Without this, another zlib would make every such hash differ.
        """
        if (
            isinstance(content, bytes)
            and is_lossless_picture(content)
            and digest_bytes(content) not in self._files
        ):
            pixels = content_digest(content)
            if pixels and pixels in self._pictures:
                self._recomputed.add(self._pictures[pixels])
                return self._pictures[pixels]
        return super().put(content)
