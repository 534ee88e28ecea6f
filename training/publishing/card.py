"""A checkpoint's model card, written from its manifest and its evaluation."""

from collections.abc import Iterator

from model_store.manifest import Manifest, Task
from model_store.store import RESERVED
from training.datasets.public import CREDITS
from training.evaluation.report import Report
from training.publishing.markdown import table, with_interval

USES: dict[Task, str] = {
    "vessel": "Marks the vessels in a fundus photograph, and tells arteries from veins.",
    "disc-cup": "Outlines the optic disc and cup in a fundus photograph.",
    "locator": "Finds the optic disc, and tells whether a picture is a fundus photograph, and of which eye.",
}
FAILURES: dict[Task, tuple[str, ...]] = {
    "vessel": (
        "The thinnest vessels are missed or broken, most of all in dark or blurred photographs.",
        "Haemorrhages, the disc's edge and choroidal vessels can be taken for vessels.",
        "Artery and vein are told pixel by pixel, so one vessel can change its kind along the way.",
    ),
    "disc-cup": (
        "Cups are drawn towards the middle size: small ones too large, and large ones too small.",
        "Graders disagree on where the cup ends, so expect a bias against your own, and measure it.",
        "Wide atrophy can still be taken for disc. The only swollen discs that it has seen were drawn.",
    ),
    "locator": (
        "A disc that is hidden, or lost in wide atrophy, can be missed or misplaced.",
        "A mirrored photograph is taken for the other eye, and one that is turned far gives no sure eye.",
        "The fovea is a guess where a scar or a shadow covers it. Slight blur is too fine for it to see.",
    ),
}
EVERY_TASK = "No real angiogram or autofluorescence picture, and no animal's eye, was in the training data."
OURS = (
    "The papers train on one set and this pools several, so the figures don't compare like for like. The design was "
    "chosen with these test splits in view, so they are a little kind."
)
UNSTUDIED = "Its failures have not been studied. `retinaseg-train evaluate` draws its worst cases."
UNSHOWN = ("network_seconds", "cdr", "true_cdr")
DEMIXING = "demixing.jpg"


def shows_demixing(manifest: Manifest) -> bool:
    return manifest.task == "vessel" and manifest.network.architecture == "std-net"


def _fitted_after_training(manifest: Manifest) -> Iterator[str]:
    if kinds := (manifest.provenance.recipe or {}).get("kinds"):
        sets = [*kinds["photographs"], kinds["wide_field"], kinds["other_kinds"], kinds["not_retina"]]
        yield (
            f"The kind of picture is read from the frozen features of `{kinds['backbone']}`. The classifier and the "
            "distances on top of it were fitted to these sets, and to infrared pictures, autofluorescence pictures "
            "and angiograms that were drawn from their colour photographs:"
        )
        yield table(["Data", "Credit"], [(name, CREDITS.get(name, "")) for name in sets])
    if eyes := manifest.healthy_eyes:
        yield f"The CDR's percentile is among {len(eyes.cdrs)} eyes. They are of {eyes.population}."


def _cross_validated(name: str, found: dict[str, float]) -> str:
    counts = {key: round(value) for key, value in found.items()}
    if "reject_auc" in found:
        return (
            f"On the {counts['photographs']} graded photographs of {name}, with the grades cross-validated by patient, "
            f"the score's AUC for `reject` is {found['reject_auc']:.3f}."
        )
    if "named_or_doubted" in found:
        return (
            f"With no `{name}` picture in the fit, {counts['named_or_doubted']} of those {counts['pictures']} are "
            "named or doubted."
        )
    return (
        f"With their sets left out of the fit, {counts['mistaken_or_doubted']} of {counts['pictures']} ordinary "
        "photographs are taken for another kind, or doubted."
    )


def model_card(manifest: Manifest, report: Report) -> str:
    made, network, sets = manifest.provenance, manifest.network, report.sets
    data = [(name, count, CREDITS.get(name.split(" (")[0], "")) for name, count in made.data.items()]
    measures = dict.fromkeys(name for result in sets.values() for name in result.summary if name not in UNSHOWN)
    counts = {name: len(result.cases) for name, result in sets.items()}

    def score(name: str, measure: str) -> str:
        estimate = sets[name].summary.get(measure)
        return with_interval(estimate) + (
            f", of {estimate.count}" if estimate and estimate.count < counts[name] else ""
        )

    header = ["Measure", *(f"{name}: {counts[name]} at {result.size}" for name, result in sets.items())]
    ours = manifest.name.startswith(RESERVED)
    use = USES[manifest.task]
    if manifest.task == "vessel" and network.outputs == 1:
        use = "Marks the vessels in a fundus photograph."
    graded = "disc" if manifest.task == "disc-cup" else "photograph"
    use += " It also finds the fovea." * network.fovea + f" It grades the {graded}'s quality." * bool(manifest.grading)
    use += " It names the kind of picture, and notices an unfamiliar one." * network.kinds
    styled = {name: result.cup_style for name, result in sets.items() if "cup_dice" in result.summary}
    styles = ", ".join(f"{name} {str(style)[:6]}" for name, style in styled.items() if style)
    schedule = (made.recipe or {}).get("train", {})
    teacher = "teacher" if made.teacher else "start"
    blend = ", ".join(f"{name} {share}" for name, share in (made.recipe or {}).get("data", {}).get("blend", {}).items())
    paragraphs = [
        f"# {manifest.name}",
        f"{use} **{manifest.terms}**",
        "## Training",
        f"`{network.architecture}` of width {network.width}, on {manifest.input.size}-pixel inputs. {made.description} "
        f"It trained for {schedule.get('steps')} steps of {schedule.get('batch')}, and these are the "
        f"weights of step {made.chosen_step}. `manifest.json` holds the recipe."
        + " It descends from:"
        * bool(made.start),
        "\n".join(f"1. {line}" for line in made.start),
        table(["Data", "Training photographs", "Credit"], data),
        f"Its teacher is {made.teacher}" * bool(made.teacher),
        f"Of a model-labelled set, only the photographs were used: the {teacher} made the labels."
        * any("model-labelled" in name for name in made.data),
        f"The {teacher}'s labels were blended into the graders', by these shares: {blend}." * bool(blend),
        *_fitted_after_training(manifest),
        *[
            "## Structure and texture",
            "The demixer parts the levelled picture in two, here beside the disc of scikit-image's CC0 photograph.",
            f"![The photograph's green channel, its structure and its texture]({DEMIXING})",
        ]
        * shows_demixing(manifest),
        "## Scores",
        "Means over the test splits' photographs, with 95% bootstrap intervals, through the served pipeline. "
        f"Measured on {report.device}.",
        table(header, ([measure, *(score(name, measure) for name in sets)] for measure in measures)),
        f"Each set is scored in its own cup style: {styles}." * bool(styles),
        *(_cross_validated(name, found) for name, found in manifest.scores.get("cross-validation", {}).items()),
        OURS * ours,
        "Where a size in the header is below the set's original, the score is on a reduced copy.",
        "## Known failures",
        "\n".join(f"- {line}" for line in (*FAILURES[manifest.task], EVERY_TASK)) if ours else UNSTUDIED,
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
