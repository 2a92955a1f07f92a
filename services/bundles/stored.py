"""A bundle in the store, under its id. It owns its copies, and is never repaired."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from services.blobs import Blobs
from services.bundles.folder import check_folder, list_folder
from services.bundles.sums import SIGNATURE, SUMS, Check, compare, parse_sums
from services.digests import digest_bytes
from services.errors import InputError, MismatchError
from services.scratch import staging_folder
from services.store import Store
from services.system import flush_file, rename_folder, require_file_name


class StoredBundle:
    def __init__(self, store: Store, bundle_id: str) -> None:
        self.store = store
        self.id = bundle_id
        self.prefix = f"bundles/{bundle_id}/"

    def __str__(self) -> str:
        return f"{self.store.url}/{self.prefix}"

    @cached_property
    def sums(self) -> dict[str, str]:
        return parse_sums(self._read(SUMS, self.id))

    def read(self, name: str) -> bytes:
        return self._read(name, self.sums[name])

    def _read(self, name: str, digest: str) -> bytes:
        data = self.store.read(self.prefix + name)
        if data is None:
            raise MismatchError(f"{self}{name}: missing.")
        if digest_bytes(data) != digest:
            raise MismatchError(f"{self}{name}: changed since it was published.")
        return data

    def upload(self, folder: Path, in_blobs: Mapping[str, str] | None = None) -> None:
        """Copy in a sealed folder, and the blobs that are its other files. Then read every file back."""
        store = self.store
        digests = in_blobs or {}
        names = list_folder(folder)

        def upload_file(name: str) -> None:
            store.create(self.prefix + name, folder / name, durable=False)

        def upload_blob(name: str) -> None:
            with Blobs(store) as blobs:
                store.create(self.prefix + name, blobs.content(digests[name]), durable=False)

        store.each(upload_file, names)  # first, since `run.json` tells `gc` whose files these are
        store.each(upload_blob, digests)
        store.make_durable([self.prefix + name for name in (*names, *digests)])
        if faults := self.check().faults:
            raise OSError(f"The store did not keep what was written to {self}: {faults[0]}")

    def check(self) -> Check:
        try:
            sums = self.sums
        except MismatchError as error:
            return Check(self.id, {}, [str(error).removeprefix(str(self))])
        names = [key.removeprefix(self.prefix) for key in self.store.keys(self.prefix)]

        def digest_if_listed(name: str) -> str | None:
            if name not in sums:
                return None
            return self.store.digest(self.prefix + name)

        digests = self.store.each(digest_if_listed, names)
        found = dict(zip(names, digests, strict=True))
        return Check(self.id, sums, compare(sums, found))

    def download(self, folder: Path) -> None:
        names = [*self.sums, SUMS, SIGNATURE]
        for name in names:
            require_file_name(name)

        def download_one(name: str) -> None:
            self.store.download(self.prefix + name, folder / name)

        self.store.each(download_one, names)
        check = check_folder(folder)
        faults = check.faults if check.bundle == self.id else [f"{SUMS}: changed since it was published."]
        if faults:
            raise MismatchError("\n".join(f"{self}{fault}" for fault in faults))

    def export(self, target: Path) -> None:
        """Put a complete, checked copy at `target`, or leave nothing there."""
        try:
            with staging_folder(target) as staged:
                self.download(staged)
                self.store.each(lambda name: flush_file(staged / name), list_folder(staged))
                rename_folder(staged, target)
        except OSError as error:
            raise InputError(
                f"{target}: cannot be written: {error.strerror}. Choose another place."
            ) from error
