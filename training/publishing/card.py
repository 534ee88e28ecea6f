"""A checkpoint's model card, written from its manifest and its evaluation."""

from collections.abc import Iterator

from model_store.manifest import Manifest, Task
from model_store.store import RESERVED
from training.datasets.public import CREDITS
from training.evaluation.markdown import table, with_interval
from training.evaluation.report import Report, SetReport

USES: dict[Task, str] = {
    "vessel": "Marks the vessels in a fundus photograph, and tells arteries from veins.",
    "disc-cup": "Outlines the optic disc and cup in a fundus photograph.",
    "locator": "Finds the optic disc, and tells whether a picture is a fundus photograph, and of which eye.",
}
FAILURES: dict[Task, tuple[str, ...]] = {
    "vessel": (
        "The thinnest vessels are missed or broken, most of all in dark or blurred photographs.",
        "Haemorrhages, the disc's edge and choroidal vessels can be taken for vessels.",
        "Each pixel is classed as artery or vein by itself, so one vessel can change its class along the way.",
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
        "A kind of retinal picture that it was never shown is often taken for an ordinary photograph.",
        "Mild and moderate disease mostly gets no warning. The cuts were chosen with a few hard cases in view.",
    ),
}
EVERY_TASK = "No real angiogram or autofluorescence picture, and no animal's eye, was in the training data."
SHIPPED_CAVEAT = (
    "The papers train on one set and this pools several, so the figures don't compare like for like. The design was "
    "chosen with these test splits in view, so the scores may be slightly optimistic."
)
UNSTUDIED = "Its failures have not been studied. `retinaseg-train evaluate` draws its worst cases."
# The scores that a card shows, with their headings. The manifest has every score.
SHOWN_SCORES: dict[Task, dict[str, str]] = {
    "vessel": {
        "dice": "Dice",
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
        "auc": "AUC",
        "artery_vein_accuracy": "Artery or vein correct",
        "haemorrhage_as_vessel": "Haemorrhage drawn as vessel",
    },
    "disc-cup": {
        "disc_dice": "Disc Dice",
        "cup_dice": "Cup Dice",
        "cdr_error": "CDR error",
        "cdr_bias": "CDR bias",
        "interval_coverage": "Graders' CDR within the 90% interval",
        "cdr_withheld": "CDR withheld",
        "glaucoma_auc": "AUC for glaucoma",
    },
    "locator": {
        "taken_for_fundus": "Taken for a fundus",
        "disc_found": "Disc found",
        "circle_dice": "Dice of the disc's circle",
        "eye_accuracy": "Laterality correct",
        "fovea_within_disc_radius": "Fovea within a disc radius",
        "disease_warned": "Lesions or myopic changes warned of",
    },
}
DEMIXING = "demixing.jpg"


def shows_demixing(manifest: Manifest) -> bool:
    return manifest.task == "vessel" and manifest.network.architecture == "std-net"


def _fitted_after_training(manifest: Manifest) -> Iterator[str]:
    recipe = manifest.provenance.recipe or {}
    if kinds := recipe.get("kinds"):
        sets = [*kinds["photographs"], kinds["wide_field"], kinds["other_kinds"], kinds["not_retina"]]
        yield (
            f"The kind of picture is read from the frozen features of `{kinds['backbone']}`. The classifier and the "
            "distances on top of it were fitted to these sets, and to infrared pictures, autofluorescence pictures "
            "and angiograms that were drawn from their colour photographs:"
        )
        yield table(["Data", "Credit"], [(name, CREDITS.get(name, "")) for name in sets])
    if findings := recipe.get("findings"):
        yield (
            f"Its findings are read from the same features. They were fitted to the diagnoses or outlined lesions of "
            f"{', '.join(findings['diagnosed'])}, to healthy eyes of {', '.join(findings['healthy']) or 'those sets'}, "
            "and to drawn vein occlusions. They are no diagnosis."
        )
    disc_quality = recipe.get("disc_quality") or {}
    if real := disc_quality.get("real"):
        credits = "; ".join(f"{name} ({CREDITS.get(name, 'no credit known')})" for name in real)
        yield f"The disc's grade was fitted to model-labelled copies of clear discs, and to real discs of {credits}."
    if eyes := manifest.healthy_eyes:
        yield f"The CDR's percentile is among {len(eyes.cdrs)} eyes. They are of {eyes.population}."


def _cross_validated(name: str, found: dict[str, float]) -> str:
    """One sentence about one entry of the manifest's `scores["cross-validation"]`."""
    counts = {key: round(value) for key, value in found.items()}
    if "reject_auc" in found:
        return (
            f"On the {counts['photographs']} graded photographs of {name}, with the grades cross-validated by patient, "
            f"the score's AUC for `reject` is {found['reject_auc']:.3f}."
        )
    if "found" in found:
        return (
            f"With their patients left out of the fit, `{name}` is found in {counts['found']} of {counts['eyes']} eyes."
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


def _use(manifest: Manifest) -> str:
    network = manifest.network
    sentences = [USES[manifest.task]]
    if manifest.task == "vessel" and network.outputs == 1:
        sentences = ["Marks the vessels in a fundus photograph."]
    if network.fovea:
        sentences.append("It also finds the fovea.")
    if manifest.grading:
        graded = "disc" if manifest.task == "disc-cup" else "photograph"
        sentences.append(f"It grades the {graded}'s quality.")
    if network.kinds:
        sentences.append("It names the kind of picture, and notices an unfamiliar one.")
    if network.findings:
        sentences.append("It notices lesions and myopic changes, which may disturb the measures.")
    return " ".join(sentences)


def _training_section(manifest: Manifest) -> Iterator[str]:
    provenance = manifest.provenance
    recipe = provenance.recipe or {}
    schedule = recipe.get("train", {})
    yield "## Training"
    yield (
        f"The network is `{manifest.network.architecture}` of width {manifest.network.width}, on "
        f"{manifest.input.size}-pixel inputs. {provenance.description} It trained for {schedule.get('steps')} steps "
        f"of {schedule.get('batch')} examples, and these are the weights of step {provenance.chosen_step}. "
        "`manifest.json` holds the recipe."
    )
    if provenance.start:
        yield "It descends from these checkpoints, oldest first:"
        yield "\n".join(f"1. {line}" for line in provenance.start)
    sets = [(name, count, CREDITS.get(name.split(" (")[0], "")) for name, count in provenance.data.items()]
    yield table(["Data", "Training photographs", "Credit"], sets)

    teacher = "teacher" if provenance.teacher else "starting checkpoint"
    if provenance.teacher:
        yield f"Its teacher is {provenance.teacher}"
    if any("model-labelled" in name for name in provenance.data):
        yield f"Of a model-labelled set, only the photographs were used: the {teacher} made the labels."
    if blend := recipe.get("data", {}).get("blend"):
        shares = ", ".join(f"{name} {share}" for name, share in blend.items())
        yield f"The {teacher}'s labels were blended into the graders', by these shares: {shares}."
    yield from _fitted_after_training(manifest)


def _demixing_section() -> Iterator[str]:
    yield "## Structure and texture"
    yield "The demixer splits the levelled picture in two, here beside the disc of scikit-image's CC0 photograph."
    yield f"![The photograph's green channel, its structure and its texture]({DEMIXING})"


def _score_cell(scored: SetReport, measure: str) -> str:
    """The score with its interval, and with its own count if only some of the set's photographs have it."""
    estimate = scored.summary.get(measure)
    cell = with_interval(estimate, digits=3)
    if estimate and estimate.count < len(scored.cases):
        cell += f", of {estimate.count}"
    return cell


def _score_table(task: Task, sets: dict[str, SetReport]) -> str:
    measures = [name for name in SHOWN_SCORES[task] if any(name in scored.summary for scored in sets.values())]
    header = ["Test set", "Photographs", *(SHOWN_SCORES[task][name] for name in measures)]
    rows = [
        [name, f"{len(scored.cases)} at {scored.size}", *(_score_cell(scored, measure) for measure in measures)]
        for name, scored in sets.items()
    ]
    return table(header, rows)


def _scores_section(manifest: Manifest, report: Report) -> Iterator[str]:
    yield "## Scores"
    yield (
        "These are means over each test split's photographs, with 95% bootstrap intervals, through the served "
        f"pipeline on {report.device}. Where a size is below the set's original, the score is on a reduced copy. "
        "`manifest.json` holds these and the other scores, under `scores`."
    )
    yield _score_table(manifest.task, report.sets)
    styles = [
        f"{name} {str(scored.cup_style)[:6]}"
        for name, scored in report.sets.items()
        if scored.cup_style and "cup_dice" in scored.summary
    ]
    if styles:
        yield f"Each set is scored in its own cup style: {', '.join(styles)}."
    if checks := manifest.scores.get("cross-validation"):
        yield "\n".join(f"- {_cross_validated(name, figures)}" for name, figures in checks.items())


def model_card(manifest: Manifest, report: Report) -> str:
    paragraphs = [f"# {manifest.name}", f"{_use(manifest)} **{manifest.terms}**", *_training_section(manifest)]
    if shows_demixing(manifest):
        paragraphs += _demixing_section()
    paragraphs += _scores_section(manifest, report)
    if manifest.name.startswith(RESERVED):
        failures = "\n".join(f"- {line}" for line in (*FAILURES[manifest.task], EVERY_TASK))
        paragraphs += [SHIPPED_CAVEAT, "## Known failures", failures]
    else:
        paragraphs += ["## Known failures", UNSTUDIED]
    return "\n\n".join(paragraphs) + "\n"
