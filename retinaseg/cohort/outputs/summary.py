"""The counts that the command's last line, the report, run.json and the methods all give."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

from model_store.manifest import Task
from retinaseg.catalogue.row import MODEL_COLUMNS, Row
from retinaseg.cohort.examples import counted
from retinaseg.cohort.tabulating.eyes import EyeAtVisit, visit_of
from retinaseg.cohort.tabulating.rows import Rows
from retinaseg.files.entry import UNKNOWN
from retinaseg.screening.marks import MEANINGS, PASS_NOTICE, Mark, most_urgent
from retinaseg.screening.trust import codes, has_trusted_cdr, has_trusted_vessels, why_no_cdr, why_no_vessels

GRADES = {"good": "good", "usable": "usable", "reject": "rejected"}
NOT_JUDGED = "not judged"
UNSTATED_VERSION = "0.1.0"  # the only release whose rows and replies don't state theirs
WORDS = (*MODEL_COLUMNS.values(), "locator", "error", "warnings")  # cells of words that are counted one by one
WHOLE = ("retinaseg_version", "run_device", "run_precision", "cup_style", "quality_grade")
# For each task: its main measure, whether a row's numbers are trusted, and why not.
JUDGES = {
    "disc-cup": ("cdr_vertical", has_trusted_cdr, why_no_cdr),
    "vessel": ("vessel_density", has_trusted_vessels, why_no_vessels),
}


@dataclass
class TaskCounts:
    """Each photograph counts once: as `trusted`, as `doubtful` with its numbers given, or as `excluded` by a reason."""

    trusted: int = 0
    doubtful: int = 0
    excluded: Counter[str] = field(default_factory=Counter)


@dataclass
class Summary:
    tasks: dict[Task, TaskCounts]
    outcomes: Counter[str] = field(default_factory=lambda: Counter(dict.fromkeys((*GRADES.values(), "failed"), 0)))
    photographs: int = 0  # those that were found, so without the manifest's lines that name none
    with_an_error: int = 0
    participants: int = 0
    eyes: int = 0
    unassigned: int = 0  # photographs whose participant or side is unknown
    codes: Counter[str] = field(default_factory=Counter)
    values: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # of `WORDS` and `WHOLE`
    filled: Counter[str] = field(default_factory=Counter)  # how many rows have a value in each column
    kinds: Counter[str] = field(default_factory=Counter)  # of the pictures whose vessel measures are given
    # An eye or a person with several visits counts once, under its most urgent mark.
    eye_marks: Counter[str] = field(default_factory=Counter)
    person_marks: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        errors = self.with_an_error + self.outcomes["missing"]
        outcomes = ", ".join(f"{count} {name}" for name, count in self.outcomes.items())
        sentences = [f"{counted(self.outcomes.total(), 'photograph')}, {errors} with an error.", f"{outcomes}."]
        for name, marks in (("Eyes", self.eye_marks), ("People", self.person_marks)):
            if marks:
                sentences.append(f"{name}: {listed_marks(marks)}.")
        if self.eye_marks:
            sentences.append(PASS_NOTICE)
        return " ".join(sentences)


def listed_marks(marks: Counter[str]) -> str:
    return ", ".join(f"{marks[mark]} {mark}" for mark in dict.fromkeys((*MEANINGS, *marks)))


def listed_kinds(kinds: Counter[str]) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())


def _outcome(row: Row) -> str:
    if row.get("error") == "missing_file":
        return "missing"
    if "disc_not_found" in codes(row) and (row.get("locator") or row["error"] == "disc_not_found"):
        return "without a disc"
    if row.get("error") and not row.get("locator"):
        return "failed"
    return GRADES.get(row.get("quality_grade", ""), "ungraded")


def _add_photograph(summary: Summary, row: Row) -> None:
    summary.photographs += 1
    summary.with_an_error += bool(row.get("error"))
    summary.unassigned += row["subject"].lower() in UNKNOWN or not row.get("eye")
    summary.filled.update(column for column, value in row.items() if value is not None)
    if row.get("picture_kind") and row.get("vessel_density") is not None:
        summary.kinds[row["picture_kind"]] += 1
    if row.get("locator") and not row.get("retinaseg_version"):
        summary.values["retinaseg_version"][UNSTATED_VERSION] += 1
    for column in WORDS:
        summary.values[column].update((row.get(column) or "").split())
    for column in filter(row.get, WHOLE):
        summary.values[column][str(row[column])] += 1
    for task, counts in summary.tasks.items():
        measure, is_trusted, why_not = JUDGES[task]
        if is_trusted(row):
            counts.trusted += 1
        elif row.get(measure) is not None:
            counts.doubtful += 1
        else:
            counts.excluded[why_not(row)] += 1


def _count_marks(summary: Summary, eyes: Iterable[EyeAtVisit]) -> None:
    for subject, own_eyes in groupby(eyes, lambda eye: eye.subject):
        if not subject:
            summary.eye_marks.update(eye.mark or NOT_JUDGED for eye in own_eyes)
            continue
        marks_by_eye: dict[str, list[Mark | None]] = defaultdict(list)
        for eye in own_eyes:
            marks_by_eye[eye.side or eye.photographs[0]].append(eye.mark)  # an unknown side is an eye of its own
        eye_marks = [most_urgent(marks) for marks in marks_by_eye.values()]
        summary.eye_marks.update(mark or NOT_JUDGED for mark in eye_marks)
        summary.person_marks[most_urgent(eye_marks) or NOT_JUDGED] += 1


def summarise_cohort(rows: Rows) -> Summary:
    summary = Summary({task: TaskCounts() for task in sorted(rows.tasks)})
    sides_by_subject = defaultdict(set)
    for row in rows:
        outcome = _outcome(row)
        summary.outcomes[outcome] += 1
        summary.codes.update(codes(row))
        if outcome == "missing":
            continue
        _add_photograph(summary, row)
        visit = visit_of(row)
        if visit:
            sides_by_subject[visit[0]].add(row.get("eye"))
    summary.participants = len(sides_by_subject)
    summary.eyes = sum(len(sides & {"right", "left"}) for sides in sides_by_subject.values())
    _count_marks(summary, rows.marked_eyes())
    return summary
