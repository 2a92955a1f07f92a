"""The images that a reviewer may have had open, and how to find one by the name that an export gives it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from jobs.formats.annotations.names import as_roboflow_spells, is_from_roboflow, plain_stem
from jobs.formats.crops import Size
from jobs.formats.imagery.paths import folder_key, path_key, stem_key
from jobs.formats.snapshot import Record, name_key
from services.errors import InputError

USE_A_TABLE = "Pair them with --match, a table with the columns `file` and `id`."


@dataclass(eq=False)
class Picture:
    """One crop, or the original that several tiles were cut from."""

    name: str
    size: Size
    crops: list[tuple[Record, tuple[int, int]]] = field(default_factory=list)  # each with its first corner

    @property
    def stem(self) -> str:
        return stem_key(self.name)

    def shares_a_folder_with(self, name: str) -> bool:
        *own_folders, _ = path_key(self.name)
        return folder_key(name) in own_folders

    def is_another_web_tile(self, name: str) -> bool:
        """The tiles `18/7/9.png` and `18/8/9.png` have the same stem, as every tile of that row has."""
        own = path_key(self.name)[-3:]
        record, _ = self.crops[0]
        are_numbers = len(own) == 3 and all(part.isdigit() for part in own)
        if not are_numbers or not record.id.endswith("-".join(own)):
            return False
        for mine, theirs in zip(reversed(own), reversed(path_key(name)), strict=False):
            if theirs.isdigit() and theirs != mine:
                return True
        return False


class Pictures:
    def __init__(self, records: Iterable[Record]) -> None:
        self.by_stem: dict[str, list[Picture]] = {}
        self._originals: dict[str, Picture] = {}
        for record in records:
            self._add(record)
        self._by_roboflow_stem: dict[str, list[Picture]] = {}
        for stem, pictures in self.by_stem.items():
            self._by_roboflow_stem.setdefault(as_roboflow_spells(stem), []).extend(pictures)

    def _add(self, record: Record) -> None:
        size = record.width, record.height
        picture = Picture(record.image, size, [(record, (0, 0))])
        stems = {name_key(record.id), stem_key(record.image)}
        origin = record.imported_from
        if origin and origin.size == size:
            picture.name = origin.file
            stems.add(stem_key(origin.file))
        elif origin:
            if origin.file not in self._originals:
                original = Picture(origin.file, origin.size)
                self._originals[origin.file] = original
                self.by_stem.setdefault(stem_key(origin.file), []).append(original)
            self._originals[origin.file].crops.append((record, origin.at))
        for stem in stems:
            self.by_stem.setdefault(stem, []).append(picture)

    def find(self, names: Sequence[str], place: str) -> Picture | None:
        """The picture of the first name that has one."""
        for name in names:
            if found := self._one_of(self.by_stem.get(stem_key(name), []), name, place):
                return found
        return None

    def find_by_roboflow_name(self, name: str, place: str) -> Picture | None:
        if not is_from_roboflow(name):
            return None
        found = self._by_roboflow_stem.get(as_roboflow_spells(plain_stem(name)), [])
        return self._one_of(list(dict.fromkeys(found)), name, place)

    def _one_of(self, namesakes: Sequence[Picture], name: str, place: str) -> Picture | None:
        found = [picture for picture in namesakes if not picture.is_another_web_tile(name)]
        if len(found) <= 1:
            return found[0] if found else None
        near = [picture for picture in found if picture.shares_a_folder_with(name)]
        if len(near) != 1:
            raise InputError(f"{place}: could be {found[0].name} or {found[1].name}. {USE_A_TABLE}")
        return near[0]
