"""The `[state]` table of `study.toml`. Its defaults describe a gaze detector that follows the head."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from jobs.formats.documents import Document, nearest
from jobs.warning_study.protocol.values import Answers, Cap, Count, Name, Names, Seconds, Share

UNKNOWN = "unknown"  # a rater's answer that decides nothing
POSITIVE = "positive"  # stands where a state would, for all the positive states together

_OFF_ROAD = ["left_mirror", "right_mirror", "rear_mirror", "instruments", "console", "side", "down_other"]
_OCCLUSIONS = [
    "hand_arm",
    "glasses_hat_mask",
    "lighting",
    "partial_out_of_frame",
    "camera_blocked",
    "not_driver",
]


class Definition(Document, frozen=True):
    """A yes-or-no reading of one field. An unsure answer is neither, and every other is a no."""

    field: Name
    yes: Annotated[Answers, Field(min_length=1)]


class State(Document, frozen=True):
    states: Names = ["on", "off_brief", "off_sust", "face_invalid"]
    positive: Annotated[Names, Field(min_length=1)] = ["off_brief", "off_sust"]
    invalid: Names = ["face_invalid"]
    cell_columns: Annotated[Names, Field(max_length=4)] = ["head"]
    allocation: Annotated[dict[Name, Count], Field(min_length=1, max_length=200)] = {
        "on|straight": 30,
        "on|turned": 25,
        "off_brief|straight": 25,
        "off_brief|turned": 25,
        "off_sust|straight": 25,
        "off_sust|turned": 25,
        "face_invalid|kin_invalid": 25,
        "face_invalid|turned": 10,
    }
    top_up: dict[Name, Count] | None = None  # unset: 10 more in the manual regime, where there is one
    halves: Annotated[dict[Name, float], Field(max_length=3)] = {"ear_conf_asym": 0.3}
    cap: Cap = 20
    guard: Seconds = 5
    clip_before: Seconds = 3
    clip_after: Seconds = 1
    calibration: Count = 4
    raters: Annotated[Names, Field(min_length=2)] = ["R1", "R2", "R3", "R4"]
    fields: dict[Name, Answers] = {
        "view_region": ["road", *_OFF_ROAD, UNKNOWN],
        "head_motion": [],
        "eyes_vs_head": [
            "head_and_eyes_on_road",
            "head_on_eyes_off",
            "head_off_eyes_on",
            "both_off",
            UNKNOWN,
        ],
        "check_kind": ["none", "mirror_check", "instrument_or_console_check", "sustained_off_road", UNKNOWN],
        "occlusion": ["none", *_OCCLUSIONS],
        "visibility": [],
    }
    definitions: Annotated[dict[Name, Definition], Field(max_length=50)] = {
        "off_road": Definition(field="view_region", yes=_OFF_ROAD),
        "sustained_off_road": Definition(field="check_kind", yes=["sustained_off_road"]),
        "mirror_check": Definition(field="check_kind", yes=["mirror_check"]),
        "occluded": Definition(field="occlusion", yes=_OCCLUSIONS),
        "eyes_only": Definition(field="eyes_vs_head", yes=["head_on_eyes_off"]),
    }
    truths: Annotated[Names, Field(min_length=1)] = ["off_road", "sustained_off_road"]
    shares: dict[Name, Names] = {"mirror_check": [POSITIVE], "occluded": [POSITIVE, "face_invalid"]}
    blind_spots: dict[Name, str] = {"eyes_only": "detects head-away episodes, not eyes-only glances"}
    kappa: Names = ["off_road", "check_kind", "eyes_vs_head"]
    kappa_target: Share = 0.6

    def needed_fields(self) -> set[str]:
        """The fields that some figure depends on."""
        of_definitions = {definition.field for definition in self.definitions.values()}
        of_kappas = set(self.kappa) - set(self.definitions)
        return of_definitions | of_kappas

    def yes_answers(self, field: str) -> list[str]:
        """The answers to a field that some definition reads as a yes."""
        answers: list[str] = []
        for definition in self.definitions.values():
            if definition.field == field:
                answers += [answer for answer in definition.yes if answer not in answers]
        return answers

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        defined = list(self.definitions)
        _require("positive", self.positive, self.states)
        not_positive = [state for state in self.states if state not in self.positive]
        _require("invalid", self.invalid, not_positive)
        allocated = [state_of(cell) for cell in self.allocation]
        _require("allocation", allocated, self.states)
        _require("truths", self.truths, defined)
        _require("shares", list(self.shares), defined)
        _require("blind_spots", list(self.blind_spots), defined)
        _require("kappa", self.kappa, [*defined, *self.fields])
        for name, states in self.shares.items():
            _require(f"shares.{name}", states, [POSITIVE, *self.states])
        for name, definition in self.definitions.items():
            setting = f"definitions.{name}"
            _require(setting, [definition.field], list(self.fields))
            vocabulary = self.fields[definition.field]
            if vocabulary:
                _require(setting, definition.yes, vocabulary)
        for cell in self.allocation:
            if cell.count("|") != len(self.cell_columns):
                form = "|".join(["state", *self.cell_columns])
                raise ValueError(f"allocation: the cell {cell!r} is not of the form {form}")
        return self


def state_of(cell: str) -> str:
    """A cell's name is its state and its `cell_columns`, such as `on|straight`."""
    return cell.split("|")[0]


def _require(setting: str, names: list[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{setting}: {name!r} is not one of {', '.join(known)}.{nearest(name, known)}")
