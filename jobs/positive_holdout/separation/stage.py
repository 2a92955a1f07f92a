"""The stage `separate`: checks the selected crops against one reference snapshot."""

from pydantic import BaseModel, TypeAdapter

from jobs.formats.snapshot import Snapshot
from jobs.positive_holdout.freeze.study import Selection
from jobs.positive_holdout.separation.identity import Identity
from jobs.positive_holdout.separation.leakage import Separation, check_separation
from jobs.runtime import Run, Stage
from jobs.runtime.inputs import StoredInputs
from jobs.runtime.spec import Input
from services.blobs import Blobs
from services.digests import Digest

_IDENTITIES = TypeAdapter(list[Identity])


class Reference(BaseModel, frozen=True):
    folder: str
    files: dict[str, Input]
    crops: Digest  # of their identities, as JSON
    buffer_metres: float


def references_of(run: Run, selection: Selection) -> list[Reference]:
    crops = run.blobs.put(_IDENTITIES.dump_json(selection.identities))
    shards = []
    for snapshot in selection.references:
        names = run.inputs.names(snapshot.folder)
        shard = Reference(
            folder=snapshot.folder,
            files={name: run.inputs.take(name) for name in names},
            crops=crops,
            buffer_metres=selection.buffer_metres,
        )
        shards.append(shard)
    return shards


def separate(shard: Reference, blobs: Blobs) -> Separation:
    crops = _IDENTITIES.validate_json(blobs.read(shard.crops))
    reference = Snapshot(StoredInputs(shard.files, blobs), shard.folder)
    return check_separation(crops, reference, shard.buffer_metres)


SEPARATE = Stage(
    name="separate",
    version=2,
    arguments=Reference,
    result=Separation,
    compute=separate,
    label=lambda shard: shard.folder,
    checks_input=True,
)
