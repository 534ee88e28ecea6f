"""What a mask file's name says, and masks of several kinds put together by name into one eye's set."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from model_store.imaging.decoding import SUFFIXES
from retinaseg.errors import InvalidParameter, MissingFile
from retinaseg.files.photographs import pictures, printable

KINDS = {
    "vessel": "vessels?",
    "artery_vein": "av|arter(y|ies)[ _-]?veins?",
    "artery": "artery|arteries",
    "vein": "veins?",
    "disc_cup": "dis[ck][ _-]?cup",
    "disc": "dis[ck]",
    "cup": "cup",
    "field": "field|fov",
}
_KIND = "|".join(f"(?P<{kind}>{words})" for kind, words in KINDS.items())
_BREAK = r"([ _./-]|(?<=\d))"
LABEL = re.compile(rf"{_BREAK}(mask|label|seg|gt|manual1?)$", re.IGNORECASE)  # an ending that names no kind
KIND = re.compile(rf"((^|{_BREAK})({_KIND}))?$", re.IGNORECASE)

Named = dict[str, tuple[str, Path]]  # by folded name: the name as it is written, and the file


@dataclass(frozen=True)
class MaskSet:
    name: str
    files: dict[str, Path]  # by kind


def folded(name: Path | str) -> str:
    """As Windows and macOS compare names: in any case, and with either form of an accent."""
    return unicodedata.normalize("NFC", str(name)).lower()


def require_distinct(names: Iterable[Path | str], folder: Path) -> None:
    twice = [str(name) for name, count in Counter(names).items() if count > 1]
    if twice:
        raise InvalidParameter(f"{folder}: several files are named {', '.join(twice)}. Keep one of each.")


def name_and_kind(path: str) -> tuple[str, str | None]:
    """`path` has no extension. `eye_disc`, `eye.disc_mask` and `eye/disc` are all the disc of `eye`."""
    ending = KIND.search(LABEL.sub("", path))
    assert ending is not None
    return path[: ending.start()] or ".", next((kind for kind in KINDS if ending[kind]), None)


def without_extension(path: str) -> str:
    """Only a picture's extension is taken off, so `eye.v2` stays whole."""
    suffix = PureWindowsPath(path).suffix
    return path.removesuffix(suffix) if suffix.lower() in SUFFIXES else path


def _without_photographs_extensions(found: dict[str, Named]) -> dict[str, Named]:
    """Shortens names such as `eye.tif` to `eye`, so that a cohort's `eye.tif.disc.png` pairs with `eye.gif`.

    A name stays whole if another would become the same, as with masks of both `eye.tif` and `eye.jpg`.
    """
    extended = {key for named in found.values() for key in named if without_extension(key) != key}
    uses = Counter(map(without_extension, extended))
    clashing = {
        without_extension(key)
        for named in found.values()
        for key in extended & named.keys()
        if without_extension(key) in named
    }
    stems = {key: without_extension(key) for key in extended}
    short = {key: stem for key, stem in stems.items() if uses[stem] == 1 and stem not in clashing}
    return {kind: {short.get(key, key): mask for key, mask in named.items()} for kind, named in found.items()}


def _masks_of_kind(folder: Path, kind: str, is_shared: bool, left_out: list[Path]) -> Named:
    """The folder's masks of one kind. Files that are of no use for any kind are added to `left_out`.

    A folder may hold several kinds, as a cohort's masks/ does, if the files' endings tell them apart. `is_shared` says
    that the user gave it for several kinds.
    """
    parsed = {f: name_and_kind(printable(f.relative_to(folder).with_suffix("").as_posix())) for f in pictures(folder)}
    endings = {ending for _, ending in parsed.values() if ending}
    is_mixed = is_shared or (kind in endings and len(endings) > 1)
    own = "disc" if kind == "disc_cup" and endings == {"disc"} and not is_mixed else kind  # a disc includes its cup
    names = {file: name for file, (name, ending) in parsed.items() if ending == own or not (ending or is_mixed)}
    if not names:
        message = f"No {kind} masks were found in {folder}."
        if endings:
            message += f" The names there tell of {', '.join(sorted(endings))}."
        if parsed:
            message += f" Where kinds share a folder, their names tell them apart, as in eye1_{kind}.png."
        raise MissingFile(message)
    left_out += [file for file, (_, ending) in parsed.items() if file not in names and not (ending and is_mixed)]
    require_distinct(map(folded, names.values()), folder)
    return {folded(name): (name, file) for file, name in names.items()}


def mask_sets(given: Mapping[str, Path], say: Callable[[str], object] = lambda _: None) -> list[MaskSet]:
    """`given` is a folder for each kind. The field may be one file instead, for all."""
    for_all = {kind: path for kind, path in given.items() if not path.is_dir()}
    for kind, path in for_all.items():
        if kind != "field" or len(given) == 1:
            raise InvalidParameter(f"{path} is no folder. Give a folder for each kind of mask, or a file for each.")
    places = [path.resolve() for path in given.values()]
    left_out: list[Path] = []
    folders = {kind: path for kind, path in given.items() if kind not in for_all}
    found = {
        kind: _masks_of_kind(path, kind, places.count(path.resolve()) > 1, left_out) for kind, path in folders.items()
    }
    found = _without_photographs_extensions(found)
    if left_out:
        why = "are left out, since their names don't tell the kind that was asked for"
        say(f"Warning: {len(set(left_out))} of the files {why}, the first being {printable(str(left_out[0]))}.")
    first, *others = found
    for kind in others:
        if found[first].keys().isdisjoint(found[kind]):
            first_masks = [next(iter(found[each].values())) for each in (first, kind)]
            examples = " and ".join(str(file) for _, file in first_masks)
            raise InvalidParameter(f"No {kind} mask has the name of a {first} mask: compare {examples}.")
    names = {key: name for named in reversed(found.values()) for key, (name, _) in named.items()}
    return [
        MaskSet(name, {kind: named[key][1] for kind, named in found.items() if key in named} | for_all)
        for key, name in sorted(names.items())
    ]
