"""What method version 2 added to an evaluation whose protocol asks for objects."""

FILES = ["objects.csv"]

CODES = [
    "objects-need-complete-labels",
    "no-labelled-object",
    "no-predicted-object",
    "no-object",
    "objects-counted-by-crop",
    "review-without-instances",
]


def _report_fields() -> list[str]:
    fields = ["objects"]
    for subset in ("objects", "objects.by_size.*", "objects.classes.*"):
        for holder in ("results.*", "delta", "differences.*"):
            fields.append(f"{holder}.{subset}")
            fields.append(f"{holder}.{subset}.undefined_codes")
            fields.append(f"intervals.{holder}.{subset}")
            fields.append(f"intervals.{holder}.{subset}.*.warning_codes")
    return fields


REPORT_FIELDS = _report_fields()
