"""Libraries' versions, as a bundle records them.

A verifier cannot recompute a version, and a page shows it. So it must have a form that leaves no room for a
sentence: a release number, and at most a short note of the build, such as `2.14.1+cu130`.
"""

import re

MAX_BUILD_CHARACTERS = 32
MAX_BUILD_WORDS = 2  # as in `+cpu.cxx11.abi`

_RELEASE = re.compile(r"(\d{1,2}!)?\d{1,8}(\.\d{1,8}){0,4}((a|b|rc)\d{1,4})?(\.post\d{1,4})?(\.dev\d{1,14})?")
_BUILD_PART = re.compile(r"[a-z0-9]{0,16}", re.IGNORECASE)


def is_version(text: str) -> bool:
    release, _, build = text.partition("+")
    if not text.isascii() or not _RELEASE.fullmatch(release) or len(build) > MAX_BUILD_CHARACTERS:
        return False
    parts = re.split(r"[._-]", build)
    words = [part for part in parts if part.isalpha()]
    return len(words) <= MAX_BUILD_WORDS and all(map(_BUILD_PART.fullmatch, parts))


def plain_version(text: str) -> str:
    """The version itself, or just its release number where the rest has an unusual form."""
    if is_version(text):
        return text
    release = _RELEASE.match(text)
    return release[0] if release else "0"
