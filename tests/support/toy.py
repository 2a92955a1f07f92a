"""A job for testing the runtime: it squares numbers into blobs, then adds the blobs up.

Each shard notes its start in the folder TEST_NOTES, and looks there for orders to misbehave. Orders are
not arguments, so a disturbed run has the same id, and must have the same bytes, as an undisturbed one.
"""

import hashlib
import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from markupsafe import Markup
from pydantic import BaseModel

from jobs.formats.documents import dump_json
from jobs.registry import Entry
from jobs.reports.answer import Answer
from jobs.runtime import Job, Report, Stage, Submission, Summary
from jobs.runtime.spec import Input, Spec
from services.errors import InputError
from services.scratch import scratch_folder

VERSION = int(os.environ.get("TEST_METHOD_VERSION", 1))


class Parameters(BaseModel):
    count: int
    seconds: float
    cpu_seconds: float
    per_message: int


class Number(BaseModel):
    value: int
    salt: str
    seconds: float
    cpu_seconds: float


class Blob(BaseModel):
    digest: str


class Blobs(BaseModel):
    digests: list[str]


class Sum(BaseModel):
    total: int


def _obey(name):
    if "TEST_NOTES" not in os.environ:
        return
    notes = Path(os.environ["TEST_NOTES"])
    with (notes / "starts").open("a") as starts:
        starts.write(f"{name} {os.getpid()} {time.time()}\n")
    if (notes / f"kill-{name}").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    if (notes / f"raise-{name}").exists():
        raise RuntimeError("a bug in the shard")
    if (notes / f"refuse-{name}").exists():
        raise InputError("salt.txt: the shard found bad input.")
    if (notes / f"spill-{name}").exists():
        with scratch_folder("toy") as folder:
            (folder / "spilled").write_bytes(b"")
    while (notes / f"hold-{name}").exists():
        time.sleep(0.02)
    with suppress(FileNotFoundError):  # this order is for one start of any shard
        (notes / "hang").rename(notes / f"hung-{os.getpid()}")
        time.sleep(1e6)


def square(shard, blobs):
    _obey(shard.value)
    salt = blobs.read(shard.salt)
    time.sleep(shard.seconds)
    until = time.thread_time() + shard.cpu_seconds  # a fixed amount of work would drift with the machine
    while time.thread_time() < until:
        hashlib.pbkdf2_hmac("sha256", salt, b"busy", 1000)
    return Blob(digest=blobs.put(f"{shard.value**2} {shard.salt}".encode()))


def add(shard, blobs):
    _obey("add")
    return Sum(total=sum(int(blobs.read(digest).split()[0]) for digest in shard.digests))


SQUARE = Stage("square", VERSION, Number, Blob, square, label=lambda shard: f"number {shard.value}")
ADD = Stage("add", VERSION, Blobs, Sum, add)


def submit(
    submission: Submission,
    salt: Annotated[Path, typer.Argument()],
    count: int = 6,
    seconds: float = 0,
    cpu_seconds: float = 0,
    per_message: int = 1,
):
    """Squares, slowly."""
    submission.inputs.add_file("salt.txt", salt)
    submission.looks_at("images", [submission.inputs.digest("salt.txt")])
    submission.name_conditions({"count": str(count)})
    return Parameters(count=count, seconds=seconds, cpu_seconds=cpu_seconds, per_message=per_message)


def plan(parameters, run):
    salt = run.inputs.digest("salt.txt")
    numbers = [
        Number(value=value, salt=salt, seconds=parameters.seconds, cpu_seconds=parameters.cpu_seconds)
        for value in range(parameters.count)
    ]
    squares = [each.digest for each in run.map(SQUARE, numbers, per_message=parameters.per_message)]
    parts = run.map(ADD, [Blobs(digests=squares[at : at + 500]) for at in range(0, len(squares), 500)])
    total = sum(part.total for part in parts)
    files = {"sum.json": dump_json({"total": total})}
    return Report(
        main="sum.json",
        summary=Summary(lines=[f"Total: {total}"]),
        answer=Answer(f"The total is {total}.", Markup(), "some squares.", ["It is a toy."]),
        template="base.html",
        context={},
        files=files,
        blob_files={"last.txt": squares[-1]},
    )


TOY = Job("toy", VERSION, Parameters, submit, plan, (SQUARE, ADD))
ENTRY = Entry("tests.support.toy:TOY", "Squares, slowly.")


def expected_files(salt, count):
    """What an undisturbed run publishes, worked out without the runtime."""
    total = (count - 1) * count * (2 * count - 1) // 6
    return {
        "sum.json": f'{{\n  "total": {total}\n}}\n'.encode(),
        "last.txt": f"{(count - 1) ** 2} {hashlib.sha256(salt).hexdigest()}".encode(),
        "inputs/salt.txt": salt,
    }


def run_id(salt, count, options):
    """The id that `submit toy` will give, for options of the form --name=value."""
    given = dict(option.removeprefix("--").replace("-", "_").split("=") for option in options)
    parameters = Parameters(**{"count": count, "seconds": 0.0, "cpu_seconds": 0, "per_message": 1} | given)
    salt_input = Input(sha256=hashlib.sha256(salt).hexdigest(), size=len(salt), carried=True)
    return Spec(
        job="toy", method_version=1, parameters=parameters.model_dump(), inputs={"salt.txt": salt_input}
    ).id


class Notes:
    """The test's side of TEST_NOTES."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def order(self, what):
        (self.folder / what).touch()

    def has(self, what):
        return (self.folder / what).exists()

    def lift(self, what):
        (self.folder / what).unlink()

    def starts(self, name=None):
        """The (name, process id, time) of each start, of one shard or of all."""
        path = self.folder / "starts"
        rows = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
        return [(row[0], int(row[1]), float(row[2])) for row in rows if name is None or row[0] == str(name)]
