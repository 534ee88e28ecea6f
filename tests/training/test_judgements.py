"""The fits that follow training, on made-up features whose right answers are known."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from model_store.manifest import FINDINGS
from model_store.networks.kind_head import FEATURES, KindHead
from model_store.pipelines.disc_quality import FEATURES_BY_REASON, graded_disc
from training.datasets import Labels, Sample, read_set, spread
from training.datasets.diagnoses import findings_of
from training.finishing import findings
from training.finishing.disc_examples import DiscExample
from training.finishing.disc_grading import FAULTS, fit_grading

DISC_FEATURES = sorted(
    {name for names in FEATURES_BY_REASON.values() for name in names}
    | {name for fault in FAULTS.values() for name in fault.shown_by + fault.ruled_out_by}
)


def diagnosed(*diagnoses):
    return Sample(Path("eye.jpg"), "train", Labels, diagnoses=diagnoses)


def disc(rng, **changes):
    noise = dict(zip(DISC_FEATURES, rng.uniform(0, 0.02, len(DISC_FEATURES)), strict=True))
    return noise | {"level": 120} | changes


@pytest.fixture(scope="module")
def grading():
    rng = np.random.default_rng(0)
    examples = [DiscExample("clear", disc(rng), 1) for _ in range(300)]
    for strength in np.linspace(0.3, 1, 40):
        examples += [
            DiscExample("flaw", disc(rng, faint_lines=strength), 0),
            DiscExample("bleached", disc(rng, burnt_rim=strength), 0),
            DiscExample("swollen", disc(rng, strong_margin=-strength), 0),
            DiscExample("cut_off", disc(rng, cut_beside=strength), 0),
            DiscExample("myelinated", disc(rng, irregularity=strength), 0.5),
        ]
    return fit_grading(examples)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"faint_lines": 0.8}, "haze"),
        ({"faint_lines": 0.8, "level": 30}, "shadow"),
        ({"burnt_rim": 0.8}, "overexposed"),
        ({"strong_margin": -0.8}, "swollen"),
        ({"cut_beside": 0.8}, "cut_off"),
        ({"irregularity": 0.8}, "unclear_outline"),
        ({"pixel_size": 1 / 20}, "low_resolution"),
    ],
)
def test_each_fault_of_a_disc_rejects_it_under_its_own_name(grading, changes, reason):
    quality = graded_disc(disc(np.random.default_rng(1), **changes), grading)
    assert (quality.grade, quality.reasons[0]) == ("reject", reason)


def test_few_clear_discs_are_rejected(grading):
    rng = np.random.default_rng(2)
    assert np.mean([graded_disc(disc(rng), grading).grade == "reject" for _ in range(500)]) < 0.08


def test_a_findings_cut_holds_for_unseen_normal_eyes():
    rng = np.random.default_rng(0)

    def features(is_diseased):
        return (rng.normal(size=FEATURES) + 2.5 * is_diseased * (np.arange(FEATURES) < 8)).astype(np.float32)

    examples = [
        findings.Example(str(k % 3), features(k % 8 == 0), dict.fromkeys(FINDINGS, k % 8 == 0), True, k % 8 != 0)
        for k in range(800)
    ]
    head = KindHead(findings=True)
    findings.fit_findings(head, examples)
    normal, diseased = (
        head.judge(torch.from_numpy(np.array([features(is_diseased) for _ in range(1000)])))[2][:, 0] > 0
        for is_diseased in (False, True)
    )
    assert normal.float().mean() < 0.04
    assert diseased.float().mean() > 0.9


@pytest.mark.parametrize(
    ("diagnosis", "lesions", "myopia"),
    [
        ("normal fundus", False, False),
        ("severe nonproliferative retinopathy", True, False),
        ("proliferative diabetic retinopathy", True, False),
        ("branch retinal vein occlusion", True, False),
        ("mild nonproliferative retinopathy", False, False),
        ("moderate non proliferative retinopathy", None, False),
        ("pathological myopia", None, True),
    ],
)
def test_a_diagnosis_shows_a_finding_rules_it_out_or_leaves_it_unknown(diagnosis, lesions, myopia):
    known = findings_of(diagnosed(diagnosis))
    assert (known.get("lesions"), known.get("myopia")) == (lesions, myopia)


def test_a_rare_diagnosis_is_not_crowded_out():
    samples = [diagnosed("normal fundus") for _ in range(200)] + [diagnosed("cataract") for _ in range(5)]
    assert [sample.diagnoses[0] for sample in spread(samples, 20)] == ["cataract"] * 5 + ["normal fundus"] * 15


def test_odir_is_split_by_patient_and_each_eye_has_its_own_diagnoses(tmp_path):
    (folder := tmp_path / "ODIR" / "preprocessed_images").mkdir(parents=True)
    lines = ["ID,Left-Diagnostic Keywords,Right-Diagnostic Keywords"]
    for number in (1, 2, 4, 97):
        lines.append(f"{number},Cataract\N{FULLWIDTH COMMA}laser spot,normal fundus")
        for side in ("left", "right"):
            Image.new("RGB", (64, 64)).save(folder / f"{number}_{side}.jpg")
    (folder.parent / "full_df.csv").write_text("\n".join(lines), encoding="utf-8")
    samples = {sample.image.stem: sample for sample in read_set(tmp_path, "ODIR", "locator")}
    assert {sample.patient: sample.split for sample in samples.values()} == {
        "1": "train",
        "2": "validation",
        "4": "test",
    }
    assert (samples["1_left"].eye, samples["1_left"].diagnoses) == ("left", ("cataract", "laser spot"))
    assert (samples["1_right"].eye, samples["1_right"].diagnoses) == ("right", ("normal fundus",))
