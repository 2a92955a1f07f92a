"""Makes a short-lived process of our own start and end quickly.

All of this changes the whole process. So the program and its pool call it, and `jobs.submit` never does.
"""

import atexit
import gc
import os
import sys

OBJECTS_BETWEEN_COLLECTIONS = 10_000  # Python's own 700 has it search the heap all through the imports

# There is a process for each core, so a library's own threads would only compete.
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}

_is_ours = False


def own_this_process() -> None:
    """Call it before any library is imported."""
    global _is_ours
    _is_ours = True
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or else Python searches every module for garbage as it ends
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # the search reads every installed package
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # its idle threads sleep, and do not spin
    sys.meta_path.insert(0, _NoBoto3ForRasterio())


def is_our_process() -> bool:
    """False where we are a library in somebody's script or notebook."""
    return _is_ours


class _NoBoto3ForRasterio:
    """rasterio imports boto3 if it can, which is slow, to give GDAL credentials. We give GDAL only files."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name != "boto3":
            return
        importer = sys.modules.get("rasterio.session")
        is_importing = importer is not None and not hasattr(importer, "boto3")
        if is_importing:
            raise ModuleNotFoundError(name)
