"""`jobs.verify`: checks one published bundle."""

import inspect
from collections.abc import Sequence
from typing import Never

from jobs.api.places import PathLike, as_path, as_paths, store_overrides
from jobs.api.verdict import Verdict
from jobs.evidence.request import checked_request
from jobs.evidence.targets import verify_target
from jobs.formats.documents import nearest
from services.errors import InputError
from services.signals import leaving_nothing_behind


def verify(
    target: PathLike,
    *,
    recompute: bool = False,
    rerun: bool = False,
    trust_model: bool = False,
    expect: str | None = None,
    key: PathLike | None = None,
    inputs: PathLike | Sequence[PathLike] | None = None,
    page: PathLike | None = None,
    require_page: bool = False,
    store: PathLike | None = None,
    **unknown: Never,
) -> Verdict:
    """Check a bundle, as `holdout-jobs verify` does. A bundle that fails is a verdict, and not an error.

    Args:
        target: A bundle's folder, its zip or tar file, or the id of a run in the store.
        recompute: Besides hashing every byte, derive every figure again.
        rerun: Recompute, and repeat the inference too.
        trust_model: Let `rerun` run a model that is a program: TorchScript, exported, or a function.
        expect: The id that the bundle must have.
        key: The public key that must have signed it.
        inputs: One folder or several, with inputs that the bundle does not carry.
        page: Where to write a page of the recomputed figures.
        require_page: Do not pass a bundle whose page is an earlier release's, and so cannot be compared.
        store: A directory or `s3://bucket/prefix`. Default: JOBS_STORE, or else `.jobs`.

    Raises:
        InputError: An option is wrong, or `target` names no bundle.
        UnreachableError: The store does not answer.
    """
    _refuse_unknown(list(unknown))
    _check_switches(recompute=recompute, rerun=rerun, trust_model=trust_model, require_page=require_page)
    if not isinstance(expect, str | None):
        raise InputError(f"expect: must be a bundle's id as text, not {type(expect).__name__}.")

    request = checked_request(
        recompute=recompute,
        rerun=rerun,
        trust_model=trust_model,
        expect=expect,
        key=None if key is None else as_path("key", key),
        inputs=as_paths("inputs", inputs),
        page=None if page is None else as_path("page", page),
        require_page=require_page,
    )
    overrides = store_overrides(store)
    with leaving_nothing_behind():
        found = verify_target(str(as_path("target", target)), request, **overrides)
    return Verdict(**dict(found))


def _refuse_unknown(names: list[str]) -> None:
    known = list(inspect.signature(verify).parameters)
    known.remove("unknown")
    lines = [f"verify has no option {name!r}.{nearest(name, known)}" for name in names]
    if lines:
        raise InputError("\n".join(lines))


def _check_switches(**switches: object) -> None:
    for name, value in switches.items():
        if value not in (True, False):
            raise InputError(f"{name}: must be True or False, not {value!r}.")
