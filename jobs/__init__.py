"""Held-out results with honest intervals, published all or nothing, that a stranger can recompute.

    done = jobs.submit("bootstrap", table="sample.csv", cluster="school", mean="score", out="result")
    done.report["estimates"]["mean_score"]["se"]
    jobs.verify("result", recompute=True).passed

docs/python.md describes these functions, and `table` and `compare`.
The packages below this one are internal, apart from `jobs.bootstrap.estimate`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from services.errors import GateError, InputError, JobsError, MismatchError, UnreachableError

__all__ = [
    "Comparison",
    "GateError",
    "InputError",
    "JobsError",
    "MismatchError",
    "Result",
    "UnreachableError",
    "Verdict",
    "compare",
    "submit",
    "table",
    "verify",
]

# Every command and worker imports this package, so these names are loaded only when they are first used.
_MODULE_OF = {
    "Comparison": "jobs.paper.comparison",
    "compare": "jobs.api.paper",
    "table": "jobs.api.paper",
    "Result": "jobs.api.result",
    "Verdict": "jobs.api.verdict",
    "submit": "jobs.api.submitting",
    "verify": "jobs.api.verifying",
}

if TYPE_CHECKING:
    from jobs.api.paper import compare, table
    from jobs.api.result import Result
    from jobs.api.submitting import submit
    from jobs.api.verdict import Verdict
    from jobs.api.verifying import verify
    from jobs.paper.comparison import Comparison
else:  # a type checker that saw `__getattr__` would accept any misspelt name

    def __getattr__(name):
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'jobs' has no attribute {name!r}")
        module = import_module(_MODULE_OF[name])
        return getattr(module, name)

    def __dir__():
        return sorted({*globals(), *__all__})
