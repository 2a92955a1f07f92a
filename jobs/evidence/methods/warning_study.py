"""What each method version added."""

from jobs.evidence.methods.addition import Additions
from jobs.evidence.methods.erratum import Erratum

ADDITIONS: Additions = {}

ERRATA: list[Erratum] = []
