"""Results that an earlier release got wrong.

The corrected code recomputes every bundle. One that a correction does not touch passes as before. One that
it touches fails, since its figure is wrong, and is told which figure and why.
"""

import pkgutil
import re
from collections.abc import Sequence

from jobs.evidence.methods import ERRATA
from jobs.evidence.methods.erratum import Erratum
from jobs.evidence.verdict import CorrectedFigure
from jobs.runtime.job import Run
from services.errors import JobsError
from services.scratch import ScratchFullError


def _applies(erratum: Erratum, run: Run) -> bool:
    corrected_in = erratum.corrected_in.get(run.spec.job)
    if corrected_in is None or run.spec.method_version >= corrected_in:
        return False
    try:
        return bool(pkgutil.resolve_name(erratum.touches)(run))
    except ScratchFullError:
        raise
    except (JobsError, ValueError):  # inputs that cannot be read are reported by the plan
        return False


def corrected_figures(run: Run, faults: Sequence[str]) -> list[CorrectedFigure]:
    """Those of the faults that an erratum explains."""
    found = []
    for erratum in ERRATA:
        explained = [fault for fault in faults if re.match(erratum.figures, fault)]
        if explained and _applies(erratum, run):
            for fault in explained:
                found.append(CorrectedFigure(erratum=erratum.name, figure=fault, why=erratum.why))
    return found
