"""A store in memory that counts the requests that a bucket would need, and gives a bucket's versions."""

import hashlib
import io
import math
from bisect import bisect_left, bisect_right, insort
from datetime import UTC, datetime

from services.store import Entry, Store
from services.store.pages import list_folders


class MemoryStore(Store):
    url = "memory:"

    def __init__(self, page=1000):
        self.page = page
        self.requests = 0
        self.objects = {}
        self._entries = {}
        self._keys = []

    def each(self, request, items):
        return [request(item) for item in items]

    def now(self):
        return datetime.now(UTC)

    def create(self, key, content, *, durable=True):
        if key in self.objects:
            self.requests += 1
            return False
        self.replace(key, content)
        return True

    def replace(self, key, content):
        self.requests += 1
        data = content if isinstance(content, bytes) else content.read_bytes()
        if key not in self.objects:
            insort(self._keys, key)
        self.objects[key] = data
        self._entries[key] = Entry(key, len(data), self.now(), hashlib.md5(data).hexdigest())

    def scan(self, key, consume):
        self.requests += 1
        return consume(io.BytesIO(self.objects[key])) if key in self.objects else None

    def entry(self, key):
        self.requests += 1
        return self._entries.get(key)

    def _starting(self, text):
        return self._keys[bisect_left(self._keys, text) : bisect_left(self._keys, text + "\U0010ffff")]

    def _in_pages(self, listing):
        self.requests += max(1, math.ceil(len(listing) / self.page))
        return listing

    def entries(self, prefix):
        return self._in_pages([self._entries[key] for key in self._starting(prefix)])

    def entries_by_folder(self, prefix, names):
        listing = self._starting(prefix)

        def page_after(key):
            self.requests += 1
            start = bisect_right(listing, key)
            keys = listing[start : start + self.page]
            last_key = keys[-1] if start + self.page < len(listing) else None
            return [self._entries[key] for key in keys], last_key

        return list_folders(page_after, prefix, names)

    def names(self, prefix, starting=""):
        names = {key.removeprefix(prefix).partition("/")[0] for key in self._starting(prefix + starting)}
        return self._in_pages(sorted(names))

    def delete(self, key):
        self.requests += 1
        if self.objects.pop(key, None) is not None:
            del self._entries[key]
            self._keys.remove(key)
