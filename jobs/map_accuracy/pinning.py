"""How a run pins the bundle before it: that bundle's list of hashes is one of the run's inputs.

A bundle's id is the hash of that list. So the id that a report gives can be checked by a verifier, who also
sees that each file which the run took from the bundle is on the list.
"""

from jobs.runtime import Inputs
from services.bundles.sums import MAX_SUMS_BYTES, SUMS, parse_sums
from services.errors import MismatchError


def pin_bundle(inputs: Inputs, folder: str, files: list[str]) -> str:
    """The id of the bundle that is the input `folder`, once it is sure that `files` are its own."""
    listing = f"{folder}/{SUMS}"
    sums = parse_sums(inputs.read(listing, MAX_SUMS_BYTES))
    for file in files:
        name = f"{folder}/{file}"
        if inputs.digest(name) != sums.get(file):
            raise MismatchError(f"{inputs.where(name)}: is not the file that its bundle published.")
    return inputs.digest(listing)
