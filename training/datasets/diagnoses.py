"""Which of the locator's findings an eye shows, by what its data set says of it."""

import re

from training.datasets.sample import Sample

# Patterns for ODIR's diagnostic keywords: those that show a finding, and those that leave it unknown.
SHOWN_BY = {
    "lesions": "severe|^proliferative|vein occlusion|laser",
    "myopia": "myopi",
    "opacity": "^cataract|media opacity",
    "floaters": "vitreous",
}
UNKNOWN_WITH = {
    "lesions": "moderate|diabetic|hypertensive|macular degeneration|maculopathy|hemorrhage|atroph|pigment|myopi|white",
    "myopia": "atroph|tessellated",
    "opacity": "cataract|vitreous|low image quality",
}
BLEEDING = 0.004  # the share of a photograph that outlined haemorrhages must cover to count as lesions


def has_diagnosis(sample: Sample, pattern: str) -> bool:
    return any(re.search(pattern, diagnosis) for diagnosis in sample.diagnoses)


def is_normal(sample: Sample) -> bool:
    return sample.diagnoses == ("normal fundus",)


def findings_of(sample: Sample) -> dict[str, bool]:
    """The findings that are known to be present or absent. The others are left out."""
    if sample.haemorrhages:
        return {"myopia": False} | ({"lesions": True} if sample.haemorrhages().mean() > BLEEDING else {})
    if sample.pathological:
        return {"myopia": True}
    known = {}
    for name, pattern in SHOWN_BY.items():
        if has_diagnosis(sample, pattern):
            known[name] = True
        elif name not in UNKNOWN_WITH or not has_diagnosis(sample, UNKNOWN_WITH[name]):
            known[name] = False
    if not sample.diagnoses:  # PALM says nothing of the lens or the vitreous
        del known["opacity"], known["floaters"]
    if not (known.get("lesions") or known.get("myopia")):
        known["hidden_retina"] = False
    return known
