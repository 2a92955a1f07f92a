"""The spelling in which the shards of torch and ONNX models are stored.

Release 0.1.0 gave each of the two a spelling of its own. A shard's key is the hash of its arguments, and a
bundle records what `load` found. So both keep their spellings, and stored predictions are reused.
Every other backend, and ONNX on a GPU, is stored just as the stages define it.

| In the stages        | Stored for torch     | Stored for ONNX     |
|----------------------|----------------------|---------------------|
| `model.description`  | `model.architecture` | `model.description` |
| `machine.runtime`    | `machine.torch`      | `runtime`           |
| `machine.device`     | `machine.device`     | nothing: the CPU    |
"""

from typing import Any

from pydantic import BaseModel, SerializerFunctionWrapHandler, model_serializer, model_validator

from jobs.inference.spec import TORCH

Fields = dict[str, Any]


def stage_name(step: str, backend: str) -> str:
    """Such as `infer-onnx`. torch's stages are plain `load` and `infer`."""
    return step if backend == TORCH else f"{step}-{backend}"


class StoredForm(BaseModel, frozen=True):
    """The base of a shard's arguments or result that has a `machine`, and perhaps a `model`."""

    @model_serializer(mode="wrap")
    def _write(self, serialise: SerializerFunctionWrapHandler) -> Fields:
        fields: Fields = serialise(self)
        machine = fields["machine"]
        if machine["backend"] == "onnx" and machine["device"] == "cpu":
            del fields["machine"]
            return {"runtime": machine["runtime"], **fields}
        if machine["backend"] == TORCH:
            fields["machine"] = {"device": machine["device"], "torch": machine["runtime"]}
            _rename_in_model(fields, "description", "architecture")
        return fields

    @model_validator(mode="before")
    @classmethod
    def _read(cls, stored: object) -> object:
        if not isinstance(stored, dict):
            return stored
        fields = dict(stored)
        machine = fields.get("machine")
        if "runtime" in fields:
            fields["machine"] = {"backend": "onnx", "runtime": fields.pop("runtime"), "device": "cpu"}
        elif isinstance(machine, dict) and "torch" in machine:
            device = machine.get("device")
            fields["machine"] = {"backend": TORCH, "runtime": machine["torch"], "device": device}
            _rename_in_model(fields, "architecture", "description")
        return fields


def _rename_in_model(fields: Fields, old: str, new: str) -> None:
    if "model" in fields:
        model = dict(fields["model"])
        model[new] = model.pop(old)
        fields["model"] = model
