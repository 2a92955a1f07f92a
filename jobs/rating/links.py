"""Private links, and the other names that a rater must not be able to guess or to trace.

All are made from one secret key. So they stay the same after a restart, and none is stored in the log.
"""

import hmac
import json
import secrets
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from jobs.formats.new_files import write_new_files
from jobs.rating.log.history import Log
from jobs.rating.log.private import private_folder
from services.digests import digest_bytes
from services.errors import InputError
from services.system import flush_file, flush_folder

KEY_BYTES = 32
NAME_DIGITS = 32  # 128 bits


class Secret:
    def __init__(self, key: bytes) -> None:
        self._key = key

    @classmethod
    def beside(cls, log_path: Path) -> "Secret":
        """The key of this log, which is made the first time."""
        folder = private_folder(log_path)
        path = folder / "key"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"{folder}: cannot be made: {error.strerror}. Choose another --ratings."
            ) from None
        if not path.exists():
            write_new_files({path: secrets.token_bytes(KEY_BYTES)})
            flush_file(path)
            flush_folder(folder)
        key = path.read_bytes()
        if len(key) != KEY_BYTES:
            raise InputError(f"{path}: is damaged. Put it back, or delete it to give everyone a new link.")
        return cls(key)

    def name(self, *parts: object) -> str:
        return hmac.new(self._key, json.dumps(parts).encode(), "sha256").hexdigest()[:NAME_DIGITS]


class Links:
    """Who holds which token, as the log stands now."""

    def __init__(self, secret: Secret, people: Sequence[str], log: Log) -> None:
        issued: Counter[str | None] = Counter()
        is_revoked = {}
        for entry in log.entries:
            stamp = entry.stamp
            if stamp.entry in ("issue", "revoke"):
                issued[stamp.person] += 1
                is_revoked[stamp.person] = stamp.entry == "revoke"

        self._owner = secret.name("owner's page")
        self._tokens = {}
        for person in people:
            if not is_revoked.get(person):
                self._tokens[person] = secret.name("link", person, issued[person])
        self._people = {_hashed(token): person for person, token in self._tokens.items()}

    def holder(self, token: str) -> str | None:
        return self._people.get(_hashed(token))

    def is_owner(self, token: str) -> bool:
        return _hashed(token) == _hashed(self._owner)

    # A browser sends nothing that follows the #, so no access log or Referer can hold a token.

    def of_person(self, person: str, url: str) -> str | None:
        return f"{url}/#{self._tokens[person]}" if person in self._tokens else None

    def of_owner(self, url: str) -> str:
        return f"{url}/owner#{self._owner}"

    def as_text(self, url: str) -> str:
        links = [("The owner's page", self.of_owner(url))]
        for person in self._tokens:
            links.append((person, self.of_person(person, url) or ""))
        width = max(len(name) for name, _ in links)
        return "\n".join(f"{name:<{width}}  {link}" for name, link in links)


def _hashed(token: str) -> str:
    """Hashes are compared, so that the time taken says nothing about a token."""
    return digest_bytes(token.encode())
