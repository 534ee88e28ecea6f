import pytest

from retinaseg.errors import UsageError
from retinaseg.files.manifest import read_manifest


@pytest.fixture
def read(tmp_path):
    """Takes a header and lines without their paths. Returns each line's subject and visit."""

    def subjects_and_visits(header, *lines):
        rows = [f"path;{header}", *(f"{k}.jpg;{line}" for k, line in enumerate(lines))]
        (tmp_path / "m.csv").write_text("\n".join(rows), encoding="utf-8")
        return [f"{entry.subject} {entry.visit}".strip() for entry in read_manifest(tmp_path / "m.csv")]

    return subjects_and_visits


@pytest.mark.parametrize(
    ("table", "found"),
    [
        (["Study ID;MRN", "GLAU;11", "GLAU;12"], ["11", "12"]),
        (["Hospital number;Study No", "11;GLAU", "12;", "12;"], ["11", "12", "12"]),
        (["Study ID;MRN", "S1;11", "S1;11", "S2;12"], ["S1", "S1", "S2"]),
        (["Study ID;Patient ID", "E1;11", "E2;11"], ["11", "11"]),
        (["subject;MRN", "A;11", "A;12"], ["A", "A"]),
        (["Patient ID;ID", "A;1", "A;2"], ["A", "A"]),
        (["subject", "A\u00a017", "\uff21 \uff11\uff17", "A  17\u200b"], ["A 17"] * 3),
        (["subject", "", "A", "NA", ""], ["", "A", "NA", ""]),
        (["subject;Year", "A;2023", "A;2024"], ["A 2023", "A 2024"]),
        (["subject;Session", "A;x", "A;y"], ["A x", "A y"]),
        (["subject;Year;Exam date", "A;2023;2023-01-02", "A;2023;2023-06-01"], ["A 2023-01-02", "A 2023-06-01"]),
        (["subject;eye;Follow-up", "A;R;yes", "A;L;no"], ["A", "A"]),
        (["subject;eye;Follow-up", "A;R;1", "A;R;2"], ["A 1", "A 2"]),
        (["subject;visit;Year", "A;1;2023", "A;2;2023"], ["A 1", "A 2"]),
        (["subject;Year of birth;Grading date;Time", "A;1950;2024-01-01;09:00", "A;1950;2024-01-02;09:05"], ["A", "A"]),
        (["subject;visit", "A;1", "B;"], ["A 1", "B"]),
        (["subject;Date;eye", "A;2024-01-02T09:00:00Z;R", "A;2024-01-02T09:03:00Z;L"], ["A 2024-01-02"] * 2),
        (["subject;visit", "A;2/1/2024 9:00", "A;2/1/2024 9:03"], ["A 2/1/2024"] * 2),
        (
            ["subject;visit;eye", "A;2024-01-02 6:00;R", "A;2024-01-02 18:00;R"],
            ["A 2024-01-02 6:00", "A 2024-01-02 18:00"],
        ),
    ],
)
def test_subjects_and_visits_are_found(read, table, found):
    assert read(*table) == found


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (["Study ID;MRN", "GLAU;11", "GLAU;12", "AMD;13"], "'Study ID' and 'MRN' disagree on whether lines 2 and 3"),
        (["Study ID;MRN", "E1;11", "E2;11"], "disagree"),
        (["Study ID;Name", "GLAU;Ann", "GLAU;Bo"], "disagree"),
        (["Patient ID;MRN", "A;11", "A;12"], "disagree"),
        (["Study ID", "GLAU", "GLAU", "GLAU"], "may be the study's name"),
        (["subject;Year;Month", "A;2023;1", "A;2023;6", "A;2024;1"], "Add a column named visit"),
        *((["subject", "A", ditto], "line 3: the subject of .* 'A' as above") for ditto in ("", "''", "〃", "Ditto")),
        (["subject;visit", "A;1", "A;"], "line 3: the visit of .* is empty"),
        (["subject;visit", "A;1", "B;", "A;2", "B;"], "line 3: the visit of .* is empty"),
        (["subject", "1.23457E+11"], "last digits"),
        (["subject", "???"], "lost letters"),
        (["subject;visit", "A;#VALUE!"], "the visit is #VALUE!"),
    ],
)
def test_what_could_join_two_people_or_part_one_is_refused(read, table, said):
    with pytest.raises(UsageError, match=said):
        read(*table)
