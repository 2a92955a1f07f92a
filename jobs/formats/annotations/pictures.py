"""The images that a reviewer may have had open, and how to find one by the name that an export gives it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from jobs.formats.annotations.names import (
    as_label_studio_spells,
    as_roboflow_spells,
    is_from_label_studio,
    is_from_roboflow,
    name_in_a_kit,
    plain_stem,
)
from jobs.formats.crops import Size
from jobs.formats.imagery.paths import folder_key, path_key, stem_key
from jobs.formats.snapshot import Origin, Record, name_key
from services.errors import InputError

Corner = tuple[int, int]  # the column and the row of a crop's first pixel

_WEB_TILE = re.compile(r"(?P<zoom>\d+)/(?P<column>\d+)/(\d+)[^/]*")
USE_A_TABLE = "Pair them with --match, a table with the columns `file` and `id`."


@dataclass(eq=False)
class Picture:
    """One crop, or the original that several tiles were cut from."""

    name: str
    size: Size
    crops: list[tuple[Record, Corner]] = field(default_factory=list)

    @property
    def stem(self) -> str:
        return stem_key(self.name)

    @property
    def crop_ids(self) -> set[str]:
        return {record.id for record, _ in self.crops}

    def shares_a_folder_with(self, name: str) -> bool:
        *own_folders, _ = path_key(self.name)
        return folder_key(name) in own_folders

    def is_another_web_tile(self, name: str) -> bool:
        """The tiles `18/7/9.png` and `18/8/9.png` have the same stem, as every tile of that row has."""
        own = _WEB_TILE.fullmatch(self.name)
        if own is None:
            return False
        first_crop, _ = self.crops[0]
        if "-".join(own.groups()) not in first_crop.id:  # so it was not imported with --xyz
            return False
        *folders, _ = path_key(name)
        own_folders = own["zoom"], own["column"]
        for mine, theirs in zip(reversed(own_folders), reversed(folders), strict=False):
            if theirs.isdigit() and theirs != mine:
                return True
        return False


class Pictures:
    def __init__(self, records: Iterable[Record]) -> None:
        self.by_stem: dict[str, list[Picture]] = {}
        self._by_roboflow_stem: dict[str, list[Picture]] = defaultdict(list)
        self._by_upload_stem: dict[str, list[Picture]] = defaultdict(list)
        self._by_kit_name: dict[str, Picture] = {}
        self._originals: dict[str, Picture] = {}
        for record in records:
            self._add_crop(record)

    def _list(self, picture: Picture, stems: set[str]) -> None:
        for stem in stems:
            self.by_stem.setdefault(stem, []).append(picture)
        for stem in {as_roboflow_spells(stem) for stem in stems}:
            self._by_roboflow_stem[stem].append(picture)
        for stem in {as_label_studio_spells(stem) for stem in stems}:
            self._by_upload_stem[stem].append(picture)

    def _add_crop(self, record: Record) -> None:
        size = record.width, record.height
        picture = Picture(record.image, size)
        picture.crops.append((record, (0, 0)))
        stems = {name_key(record.id), picture.stem}
        origin = record.imported_from
        if origin and origin.size == size:
            picture.name = origin.file
            stems.add(picture.stem)
        elif origin:
            original = self._original(origin)
            original.crops.append((record, origin.at))
        self._list(picture, stems)
        self._by_kit_name[name_in_a_kit(record)] = picture

    def _original(self, origin: Origin) -> Picture:
        if origin.file not in self._originals:
            original = Picture(origin.file, origin.size)
            self._originals[origin.file] = original
            self._list(original, {original.stem})
        return self._originals[origin.file]

    def find(self, names: Sequence[str], place: str) -> Picture | None:
        """The picture of the first name that has one."""
        for name in names:
            if found := self._by_kit_name.get(stem_key(name)):
                return found
            namesakes = self.by_stem.get(stem_key(name), [])
            if found := _one_of(namesakes, name, place):
                return found
        return None

    def find_respelled(self, name: str, place: str) -> Picture | None:
        """By a name from a tool that changes the characters which it does not like."""
        stem = plain_stem(name)
        if is_from_roboflow(name):
            return _one_of(self._by_roboflow_stem[as_roboflow_spells(stem)], name, place)
        if is_from_label_studio(name):
            return _one_of(self._by_upload_stem[stem], name, place)
        return None


def _one_of(namesakes: Sequence[Picture], name: str, place: str) -> Picture | None:
    found = [picture for picture in namesakes if not picture.is_another_web_tile(name)]
    if not found:
        return None
    if len(found) == 1:
        return found[0]
    near = [picture for picture in found if picture.shares_a_folder_with(name)]
    if len(near) == 1:
        return near[0]
    first, second, *_ = found
    raise InputError(f"{place}: could be {first.name} or {second.name}. {USE_A_TABLE}")
