"""Lists many folders of a bucket in few requests.

One listing for each folder costs too much if they are many, and so does one of everything if they are few.
So each page starts at the next folder that is wanted. A delimiter other than a slash cannot thin a page
instead: MinIO counts the keys that it leaves out, and may give the same page for ever.
"""

from collections import deque
from collections.abc import Callable

from services.store.base import Entry

# Gives the entries that follow a key, and the last key that it looked at. That is None at the listing's end.
PageAfter = Callable[[str], tuple[list[Entry], str | None]]


def list_folders(page_after: PageAfter, prefix: str, names: list[str]) -> dict[str, list[Entry]]:
    """The objects in each of the folders `names`, which lie right below `prefix`."""
    found: dict[str, list[Entry]] = {name: [] for name in names}
    unfinished = deque(sorted(f"{prefix}{name}/" for name in names))
    reached = ""
    while unfinished:
        just_before = unfinished[0].removesuffix("/")
        entries, last_key = page_after(max(reached, just_before))
        for entry in entries:
            name, slash, _ = entry.key.removeprefix(prefix).partition("/")
            if slash and name in found:
                found[name].append(entry)
        if last_key is None:
            break
        reached = last_key
        while unfinished and _is_past(reached, unfinished[0]):
            unfinished.popleft()
    return found


def _is_past(key: str, folder: str) -> bool:
    return key > folder and not key.startswith(folder)
