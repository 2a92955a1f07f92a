"""The classes that a label may name: the map's own, and those that the user has added."""

from jobs.formats.documents import nearest
from jobs.formats.sample_design import SampleDesign
from jobs.map_accuracy.estimating.spec import Parameters
from jobs.map_accuracy.labels.labelled import UNLABELLED
from jobs.map_accuracy.labels.tables import label_key
from jobs.notes.filling import some
from services.errors import InputError


class Legend:
    def __init__(self, design: SampleDesign, parameters: Parameters) -> None:
        values: dict[str, int | None] = {name: each.value for name, each in design.classes.items()}
        taken = {label_key(name) for name in values}
        for name, value in parameters.extra_classes.items():
            if label_key(name) in taken or (value is not None and value in values.values()):
                raise InputError(f"--extra-class {name}: another class has that name or that value.")
            values[name] = value
            taken.add(label_key(name))
        self.names = list(values)

        self._by_value = {value: place for place, value in enumerate(values.values()) if value is not None}
        # A class may be written as its value, but a name comes first.
        self._by_key = {str(value): place for value, place in self._by_value.items()}
        self._by_key |= {label_key(name): place for place, name in enumerate(self.names)}
        self._no_label = {label_key(word) for word in parameters.no_label}
        for word in parameters.no_label:
            if label_key(word) in self._by_key:
                raise InputError(f"--no-label {word}: is one of the classes. Leave the flag out.")

    def place_of_word(self, word: str, where: str) -> int:
        key = label_key(word)
        if key in self._no_label:
            return UNLABELLED
        if key not in self._by_key:
            raise InputError(
                f"{where}: {word[:80]!r} is none of the classes "
                f"({some(self.names)}).{nearest(word, self.names)} If it is one that the map lacks, give it "
                "to --extra-class. If it says that the labeller could not tell, give it to --no-label."
            )
        return self._by_key[key]

    def place_of_value(self, value: int, where: str) -> int:
        if str(value) in self._no_label:
            return UNLABELLED
        if value not in self._by_value:
            known = [f"{self.names[place]}={each}" for each, place in self._by_value.items()]
            raise InputError(
                f"{where}: the value {value} is none of the classes ({some(known)}). If it is one that the "
                f"map lacks, give --extra-class NAME={value}. If it marks no label, give --no-label={value}."
            )
        return self._by_value[value]
