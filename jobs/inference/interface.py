"""What a backend must offer. A backend runs one kind of model file, and is one file in `backends/`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from jobs.formats.crops import Size
from jobs.inference.spec import Description, Device, Runnable

ADVICE_ON_BANDS = "Import the bands that it was trained on, with --keep-bands or --bands all."

Floats = NDArray[np.float32]
Form = Literal["tuned", "eager"]  # of a network: rewritten for speed, or run as it was saved
Network = TypeVar("Network")  # whatever a backend's `load` returns


@dataclass(frozen=True)
class ModelFile:
    """A file whose hash has been checked, and what the protocol says of it."""

    path: Path  # a stored copy has no suffix
    where: str  # what messages call it
    description: Runnable | None  # None for a torch checkpoint that describes itself
    threshold: float
    size: Size  # of what the network is given: a window, or else a crop
    batch_size: int
    bands: int = 3
    files: Mapping[str, Path] = field(default_factory=dict)  # by name, for a model of several files


@dataclass(frozen=True)
class Offer:
    """A model that a user names to `register`, with the keys of its entry that the flags set."""

    path: Path  # as it was named, which may be a folder
    file: Path
    settings: Mapping[str, object]
    own_settings: Mapping[str, object]  # those of them that were given for this role alone
    extra_files: Sequence[Path] = ()  # those that --model-file names


def _settings_alone(offer: Offer) -> dict[str, object]:
    return dict(offer.settings)


def _as_it_is(network: Any, file: ModelFile, device: Device) -> Any:
    return network


@dataclass(frozen=True, kw_only=True)
class Backend(Generic[Network]):
    """Only the first four fields are needed."""

    name: str  # the `format` of its entries in a protocol: up to 12 small letters
    recognises: Callable[[Path], bool]  # whether `register` should give a file to this backend
    load: Callable[[ModelFile], Network]  # on the CPU. It raises InputError for a file that it cannot use
    forward: Callable[[Network, Floats], Floats]  # normalised N×C×H×W in, N×K×H×W out

    version: int = 1  # raise it whenever the same file could give other values
    runs_user_code: bool = False  # if so, it is loaded only with --trust-model, and where workers allow it

    # The optional libraries that it imports, and the extra that installs them.
    modules: Sequence[str] = ()
    extra: str | None = None
    # Their versions, for the report, with the one that does the arithmetic first. A shard is reused only
    # where that one is the same. `runtime` gives its version more exactly, if there is need.
    package_versions: Callable[[], dict[str, str]] = dict
    runtime: Callable[[], str] | None = None

    # Its entry in a protocol, and the keys that `register` gives to one. None stands for no entry.
    description: type[Runnable] = Description
    describe: Callable[[Offer], dict[str, object] | None] = _settings_alone
    # For a model of several files: their paths from the folder of `Offer.file`, with that one first.
    files_of: Callable[[Offer], Sequence[str]] = lambda offer: ()

    # The devices that it can use here, best first. Without this it runs on the CPU, whatever --device says.
    devices: Callable[[], Sequence[Device]] | None = None
    falls_back_to_cpu: bool = False  # where it lacks the GPU that --device names for other models
    gpu_fault: Callable[[], str | None] = lambda: None  # why a GPU that is there cannot be used
    # Moves a loaded network to its device, or makes it faster. It is called before the first real batch.
    prepare: Callable[[Network, ModelFile, Device], Network] = _as_it_is
    form: Callable[[Network], Form | None] = lambda network: None  # where `prepare` chooses among several
    # Whether a batch should have each band in one piece of memory. Otherwise its channels lie last.
    wants_planes: Callable[[Any], bool] = lambda description: False


def one_line(error: object) -> str:
    """A library's error, cut to a length that a message can quote."""
    return " ".join(str(error).split())[:300]
