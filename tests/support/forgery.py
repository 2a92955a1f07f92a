"""Changing a bundle as a careful forger would."""

import json

from services.bundles.folder import seal_folder
from services.digests import digest_bytes

TEXT_SUFFIXES = (".json", ".jsonl", ".csv", ".html", ".toml")


def forge(bundle, name, content):
    """Replace a file, put its new hash wherever the old one was cited, and seal the bundle anew."""
    (bundle / "SHA256SUMS").unlink(missing_ok=True)
    (bundle / "signature.dsse.json").unlink(missing_ok=True)
    changes = [(bundle / name, content)]
    while changes:
        path, new = changes.pop()
        old_hash, new_hash = digest_bytes(path.read_bytes()).encode(), digest_bytes(new).encode()
        path.write_bytes(new)
        citing = (
            each
            for each in bundle.rglob("*")
            if each.suffix in TEXT_SUFFIXES and old_hash in each.read_bytes()
        )
        changes += [
            (each, each.read_bytes().replace(old_hash, new_hash)) for each in citing if old_hash != new_hash
        ]
    seal_folder(bundle)


def reseal(bundle):
    (bundle / "SHA256SUMS").unlink()
    seal_folder(bundle)


def forge_document(bundle, name, change):
    """Forge a JSON file. `change` alters the parsed document in place."""
    document = json.loads((bundle / name).read_text())
    change(document)
    forge(bundle, name, json.dumps(document).encode())


def objects_in(value):
    """Every object of a JSON document, the outermost first."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from objects_in(inner)
