"""A role is a model's name in a protocol. One role is the baseline, and one leads the report."""

from typing import Annotated

from pydantic import AfterValidator

from services.names import file_name

# `samples.json` has these keys beside the roles.
_NOT_ROLES = ("id", "image_sha256", "mask_sha256", "spatial_group", "undefined", "undefined_codes")


def _claim_to_be_baseline(role: str) -> int:
    """The lowest is the strongest."""
    claims = {"reference": 0, "candidate": 2}
    return claims.get(role.casefold(), 1)


def baseline_first(roles: list[str]) -> list[str]:
    """The baseline is `reference`, or else the first role that is not `candidate`."""
    baseline = min(roles, key=_claim_to_be_baseline)
    others = [role for role in roles if role != baseline]
    return [baseline, *others]


def headline_among(roles: list[str]) -> str:
    """`candidate`, or else the last."""
    for role in roles:
        if role.casefold() == "candidate":
            return role
    return roles[-1]


def check_role(name: str) -> str:
    if file_name(name) != name or name in _NOT_ROLES:
        raise ValueError(f"{name!r} cannot be a role. Use another word of letters, digits, '-' and '_'")
    return name


Role = Annotated[str, AfterValidator(check_role)]
