"""Takes a model and its settings from a holdout's protocol, so that the map is made by what was evaluated."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, Field

from jobs.formats.bands import KeptBands, band_count
from jobs.formats.classes import Classes
from jobs.formats.crops import BACKGROUND, TARGET, Size
from jobs.formats.documents import nearest, parse_json
from jobs.formats.snapshot import Sha256, name_key
from jobs.inference.model import Model, ModelEntry
from jobs.inference.normalisation import entry_fault
from jobs.inference.spec import Description, Runnable
from jobs.inference.windows import Window
from jobs.mapping.spec import PROTOCOL, FrozenModel
from jobs.runtime import Inputs
from services.errors import InputError

MAX_PROTOCOL_BYTES = 64 << 20


class Settings(BaseModel, frozen=True, allow_inf_nan=False):
    """The keys of a protocol that decide a prediction, with a protocol's defaults. Flags give them too."""

    schema_version: Literal["1.0", "2.0"]
    checkpoint_sha256: dict[str, Sha256]
    models: dict[str, ModelEntry] = {}
    threshold: float = Field(gt=0, lt=1)
    batch_size: int = Field(default=2, gt=0, le=256)
    crop_size: Size = (320, 320)
    window: Window | None = None
    bands: KeptBands | None = None
    classes: Classes | None = None
    target: str | None = None
    gsd_m: float = Field(default=0.1, gt=0)
    gsd_tolerance: float = 0.02

    def entry_of(self, role: str) -> Runnable | None:
        roles = list(self.checkpoint_sha256)
        if role not in roles:
            hint = nearest(role, roles) or f" It pins: {', '.join(roles)}."
            raise InputError(f"--model {role}: the protocol pins no such role.{hint}")
        entry = self.models.get(role)
        if not isinstance(entry, Runnable | None):
            raise InputError(f"--model {role}: is a set of saved predictions, which cannot make a map.")
        if fault := entry_fault(entry, self.bands):
            raise InputError(f"{PROTOCOL}, models.{role}: {fault}.")
        return entry

    @property
    def evaluated_window(self) -> Window | None:
        """What the model saw at a time. None for whole crops that are not square, as no window is."""
        width, height = self.crop_size
        if self.window or width != height:
            return self.window
        return Window(size=width, stride=width)

    def freeze(self, role: str, window: Window) -> FrozenModel:
        entry = self.entry_of(role)
        assumes_logits = False
        if isinstance(entry, Description):
            assumes_logits = entry.assumes_logits and not self.classes  # the highest wins on either scale
            entry = entry.model_copy(update={"output_stated": False})  # which changes no prediction
        model = Model(
            checkpoint=self.checkpoint_sha256[role],
            description=entry,
            threshold=self.threshold,
            size=(window.size, window.size),
            batch_size=self.batch_size,
            window=window,
            class_values=tuple(self.classes.values()) if self.classes else None,
            kept_bands=band_count(self.bands),
        )
        return FrozenModel(
            model=model, classes=self.classes or self._two_classes(), assumes_logits=assumes_logits
        )

    def _two_classes(self) -> Mapping[str, int]:
        name = " ".join((self.target or "").split())[:100]
        if name_key(name) in ("", "background") or not name.isprintable():
            name = "target"
        return {"background": BACKGROUND, name: TARGET}


def read_protocol(inputs: Inputs) -> Settings:
    return parse_json(inputs.read(PROTOCOL, MAX_PROTOCOL_BYTES), Settings, inputs.where(PROTOCOL))
