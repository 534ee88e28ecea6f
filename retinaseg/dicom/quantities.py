"""What a report holds, group by group, as the catalogue declares it. Each entry goes by its column in a row."""

from collections.abc import Iterator
from typing import get_args

from pydicom.sr.coding import Code

from retinaseg.catalogue.columns import Column, dictionary
from retinaseg.catalogue.fields import Concept, Structure
from retinaseg.catalogue.row import MEASURES
from retinaseg.dicom.codes import NO_UNIT, RATIO, SCHEME, UNITS

GROUPS: tuple[Structure, ...] = get_args(Structure)


def _columns(group: Structure, *types: type) -> Iterator[tuple[Column, Code, Concept]]:
    """The group's columns of these types, each with its code and its declaration."""
    for measure in MEASURES:
        concept = measure.dicom
        if concept is None or group not in concept.groups:
            continue
        code = Code(concept.code or measure.column, concept.scheme or SCHEME, concept.meaning)
        columns = (dictionary()[name] for name in measure.columns)
        yield from ((column, code, concept) for column in columns if column.type in types)


def _unit(column: Column, concept: Concept) -> Code:
    if column.unit:
        return UNITS[column.unit]
    return RATIO if concept.is_ratio else NO_UNIT


# Numbers, each with its concept and its unit; then the values that are yes or no; then the texts.
QUANTITIES: dict[str, dict[str, tuple[Code, Code]]] = {
    group: {column.name: (code, _unit(column, concept)) for column, code, concept in _columns(group, float, int)}
    for group in GROUPS
}
RULES: dict[str, dict[str, Code]] = {
    group: {column.name: code for column, code, _ in _columns(group, bool)} for group in GROUPS
}
TEXTS: dict[str, dict[str, Code]] = {
    group: {column.name: code for column, code, _ in _columns(group, str)} for group in GROUPS
}
