"""A result that an earlier release got wrong."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Erratum:
    name: str
    corrected_in: Mapping[str, int]  # the first method version that is right, by job
    figures: str  # a regular expression for the start of each difference that it can explain
    why: str
    # The dotted name of a function that takes the `Run`, and says whether its inputs meet the fault.
    # Without that, a forged figure in the same place would be put down to the erratum.
    touches: str
