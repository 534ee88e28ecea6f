"""The counts that the command's last line, the report, run.json and the methods all give."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from model_store.manifest import Task
from retinaseg.catalogue.row import MODEL_COLUMNS, Row
from retinaseg.cohort.outputs.eyes import visit_of
from retinaseg.cohort.outputs.rows import Rows
from retinaseg.files.entry import UNKNOWN
from retinaseg.screening.trust import codes, has_trusted_cdr, has_trusted_vessels, why_no_cdr, why_no_vessels

GRADES = {"good": "good", "usable": "usable", "reject": "rejected"}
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
    eye_marks: Counter[str] = field(default_factory=Counter)
    person_marks: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        errors = self.with_an_error + self.outcomes["missing"]
        outcomes = ", ".join(f"{count} {name}" for name, count in self.outcomes.items())
        sentences = [f"{self.outcomes.total()} photographs, {errors} with an error.", f"{outcomes}."]
        for name, marks in (("Eyes", self.eye_marks), ("People", self.person_marks)):
            sentences += [f"{name}: {listed_marks(marks)}."] if marks else []
        return " ".join(sentences)


def listed_marks(marks: Counter[str]) -> str:
    return ", ".join(f"{marks[mark]} {mark}" for mark in dict.fromkeys(("refer", "retake", "pass", *marks)))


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


def summarise_cohort(rows: Rows) -> Summary:
    summary = Summary({task: TaskCounts() for task in sorted(rows.tasks)})
    for row, visit in rows.with_summaries():
        summary.outcomes[outcome := _outcome(row)] += 1
        summary.codes.update(codes(row))
        if outcome != "missing":
            _add_photograph(summary, row)
        if row["path"] in visit.deciding_paths:
            summary.eye_marks[row["eye_referral"] or "not judged"] += 1
        if visit.deciding_paths[:1] == [row["path"]] and visit_of(row):
            summary.person_marks[visit.person_referral or "not judged"] += 1
    for group in rows.by_subject():
        eyes = {(key[0], row["eye"]) for row in group if (key := visit_of(row)) and row["error"] != "missing_file"}
        summary.participants += len({subject for subject, _ in eyes})
        summary.eyes += sum(bool(side) for _, side in eyes)
    return summary
