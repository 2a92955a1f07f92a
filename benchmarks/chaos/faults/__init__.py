"""Every kind of fault.

Each is a function of the round. It returns None if it finds nothing to hit. Otherwise it returns its
*proof*: a function that says, once the runs have ended, whether the fault really struck.
"""

from benchmarks.chaos.faults import clocks, disks, kills, links, operators, server_errors, stops
from benchmarks.chaos.faults.declaring import Fault

# A seed draws from this list, so another order would give it other faults.
FAULTS = []
for kind in (kills, links, server_errors, stops, clocks, disks, operators):
    FAULTS += [each for each in vars(kind).values() if isinstance(each, Fault)]


def faults_for(arena):
    return [each for each in FAULTS if each.needs is None or getattr(arena, each.needs)]
