"""The report's cards for whole eyes: those that have a mark other than pass, and those followed over visits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from retinaseg.cohort.outputs.changes import RATED, Changes
from retinaseg.cohort.outputs.followed_eyes import ComparedPair, FollowedEye
from retinaseg.cohort.outputs.labels import label
from retinaseg.cohort.tabulating.eyes import visit_of
from retinaseg.cohort.tabulating.rows import Rows
from retinaseg.screening.marks import Mark
from retinaseg.screening.trust import has_trusted_cdr
from retinaseg.visits.records import CALIBRES, Measure


class ShownPhotograph(NamedTuple):
    path: str
    overlay: str | None  # the whole photograph with its masks
    disc_crop: str | None
    caption: str


class EyeCard(NamedTuple):
    title: str
    findings: list[str]
    photographs: list[ShownPhotograph]
    disc_pairs: Sequence[tuple[str, str]] = ()  # each a picture of two visits' discs, and its caption


def _photograph(rows: Rows, path: str, *notes: str) -> ShownPhotograph:
    row = rows.results_of(path)
    parts = list(filter(None, notes))
    if has_trusted_cdr(row):
        parts.append(f"CDR {row['cdr_vertical']:.2f}")
        if row.get("cdr_percentile") is not None:
            parts.append(f"percentile {row['cdr_percentile']:.0f}")
    elif row.get("disc_cup_model"):
        parts.append("no trusted CDR")
    return ShownPhotograph(path, row.get("overlay"), row.get("disc_crop"), ", ".join(parts))


def _title(subject: str, side: str | None, visit: str = "") -> str:
    title = f"{subject or 'No subject'}, {f'{side} eye' if side else 'side unknown'}"
    return f"{title}, visit {visit}" if visit else title


def marked_cards(rows: Rows, mark: Mark | None) -> Iterator[EyeCard]:
    for eye in rows.marked_eyes():
        if eye.mark == mark:
            photographs = [_photograph(rows, path) for path in eye.photographs]
            yield EyeCard(_title(eye.subject, eye.side, eye.visit), list(map(label, eye.reasons)), photographs)


def _visits(pair: ComparedPair) -> str:
    return f"Visits {pair.earlier_visit} and {pair.visit}"


def _pairs_card(rows: Rows, eye: FollowedEye, pairs: Sequence[ComparedPair], findings: Iterable[str]) -> EyeCard:
    """`findings` has a phrase for each of the `pairs`."""
    shown = {path for pair in pairs for path in (pair.earlier_path, pair.path)}
    visits = {path: visit for path, visit in eye.visits_by_path.items() if path in shown}
    suspects = eye.suspects
    photographs = [
        _photograph(rows, path, f"visit {visit}", "may show another eye" if path in suspects else "")
        for path, visit in visits.items()
    ]
    sentences = [f"{_visits(pair)}: {finding}" for pair, finding in zip(pairs, findings, strict=True)]
    discs = [(pair.cells["picture"], _visits(pair)) for pair in pairs if pair.cells["picture"]]
    return EyeCard(_title(eye.subject, eye.side), sentences, photographs, discs)


def _change(pair: ComparedPair, measure: Measure) -> str:
    change = pair.cells[RATED[measure]]
    return f"{label(measure)} {change:+.0%}" if measure in CALIBRES else f"{label(measure)} {change:+.2f}"


def changed_cards(rows: Rows, changes: Changes) -> Iterator[EyeCard]:
    """Each flagged measure is named, whether it changed since the previous visit or since the first."""
    for eye in changes.by_eye():
        pairs = eye.changed
        if pairs:
            findings = [", ".join(_change(pair, name) for name in pair.cells["changed"].split()) for pair in pairs]
            yield _pairs_card(rows, eye, pairs, findings)


def mixed_up_cards(rows: Rows, changes: Changes) -> Iterator[EyeCard]:
    for eye in changes.by_eye():
        pairs = eye.mismatched
        if pairs:
            yield _pairs_card(rows, eye, pairs, ("The vessels don't match" for _ in pairs))


def _uncompared_cards(rows: Rows, compared: set[str]) -> Iterator[EyeCard]:
    """The eyes with several visits of which some photograph was compared with none."""
    for subject_rows in rows.by_subject():
        visits_by_subject = defaultdict(set)
        visits_by_eye: dict[tuple[str, str | None], dict[str, str]] = defaultdict(dict)
        for row in subject_rows:
            subject, visit = visit_of(row) or ("", "")
            if row["locator"]:
                visits_by_subject[subject].add(visit)
                visits_by_eye[subject, row["eye"]][row["path"]] = visit
        for (subject, side), visits in visits_by_eye.items():
            own_visits = set(visits.values()) if side else visits_by_subject[subject]
            # A visit's other photographs need no comparison once one of them has had it.
            compared_visits = {visit for path, visit in visits.items() if path in compared}
            left_out = {path: visit for path, visit in visits.items() if visit not in compared_visits}
            if len(own_visits) > 1 and left_out:
                cause = "the order of its visits is not certain" if side else "its side is unknown"
                photographs = [
                    _photograph(rows, path, f"visit {visit or 'unknown'}") for path, visit in left_out.items()
                ]
                yield EyeCard(_title(subject, side), [f"Not compared, because {cause}"], photographs)


def not_judged_cards(rows: Rows, changes: Changes) -> Iterator[EyeCard]:
    compared: set[str] = set()
    for eye in changes.by_eye():
        compared.update(path for pair in eye.pairs for path in (pair.earlier_path, pair.path))
        pairs = eye.not_judged
        if pairs:
            findings = [". ".join(map(label, pair.cells["not_judged"].split())) for pair in pairs]
            yield _pairs_card(rows, eye, pairs, findings)
    yield from _uncompared_cards(rows, compared)
