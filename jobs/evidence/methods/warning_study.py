"""What each method version added."""

from jobs.evidence.methods.addition import Additions

ADDITIONS: Additions = {}
