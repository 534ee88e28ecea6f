"""The rule for doubtful numbers: a number is given only where it can be trusted.

Each function returns the warnings for which a task's numbers are withheld, with the cause and the remedy. The disc and
the vessels are judged separately, since either can be readable when the other is not.
"""

from model_store.errors import ResultWarning
from model_store.manifest import FLAWS
from model_store.pipelines.disc_cup import DiscCup
from model_store.pipelines.kinds import MODALITIES
from model_store.pipelines.quality import Quality
from model_store.pipelines.scene import Scene

KIND_REASONS = "unfamiliar", "not_a_photograph"  # these have warnings of their own
REMEDIES = {
    "overexposed": "with a weaker flash",
    "glare": "with the camera centred on the pupil",
    "shadow": "with a wider pupil and the lids clear",
    "dark": "with a stronger flash or a wider pupil",
    "blur": "in focus",
    "haze": "through a clean lens and a wider pupil",
    "low_resolution": "at a higher resolution, or send the original file",
    "cut_off": "with the whole disc in view",
}
NOT_A_FUNDUS = ResultWarning(
    "not_a_fundus",
    "The picture doesn't look like a retina, so its numbers are withheld and its masks may mean nothing.",
)
UNFAMILIAR = ResultWarning(
    "unfamiliar_picture",
    "The picture is unlike those that the networks were checked on, as an infant's or a smartphone's is. Its numbers "
    "are withheld. Send an ordinary fundus photograph, or check the masks and set keep_doubtful.",
)


def _advice(quality: Quality) -> str:
    reasons = [reason for reason in quality.reasons if reason not in KIND_REASONS]
    remedy = next((f"Take it again {REMEDIES[r]}." for r in reasons if r in REMEDIES), "Have a grader outline it.")
    return f"{', '.join(reasons).replace('_', ' ')}. {remedy}"


def about_picture(scene: Scene) -> list[ResultWarning]:
    """For which every number is withheld."""
    return [NOT_A_FUNDUS] if not scene.is_fundus else [UNFAMILIAR] if scene.kind == "other" else []


def about_modality(scene: Scene) -> list[ResultWarning]:
    """For which all is withheld that needs the disc, or needs arteries told from veins."""
    message = (
        f"The picture's kind is {scene.kind}, so it gets no cup-to-disc ratio, no arteries and veins, and no measure "
        "that needs the disc. Send a colour photograph for those."
    )
    return [ResultWarning("not_a_photograph", message)] if scene.kind in MODALITIES else []


def about_vessels(scene: Scene) -> list[ResultWarning]:
    quality, warnings = scene.quality, about_picture(scene)
    if quality and quality.grade == "reject" and set(quality.reasons) & {*FLAWS, "low_resolution"}:
        message = f"The photograph is too poor for its vessel measures, which are withheld: {_advice(quality)}"
        warnings.append(ResultWarning("poor_quality", message))
    return warnings


def about_disc(scene: Scene, found: DiscCup) -> list[ResultWarning]:
    if warnings := about_picture(scene) + about_modality(scene):
        return warnings
    if found.quality and found.quality.grade == "reject":
        message = f"The disc can't be read, so its ratios and rim are withheld: {_advice(found.quality)}"
        return [ResultWarning("disc_unreadable", message)]
    return []
