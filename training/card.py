"""A checkpoint's model card, written from its manifest and its evaluation."""

from model_store.manifest import Manifest, Task
from training.datasets.public import CREDITS
from training.evaluation.report import Report
from training.markdown import table, with_interval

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
        "The sets disagree on where the cup ends, so expect a bias against your own graders, and measure it.",
        "Atrophy around the disc can be taken for disc. No swollen disc was among the training photographs.",
    ),
    "locator": (
        "A bright lesion can be taken for the disc, and a swollen or hidden disc can be missed.",
        "A mirrored photograph is taken for the other eye, and one that is turned far gives no sure eye.",
    ),
}
EVERY_TASK = "Ultra-wide-field pictures, angiograms, infants and animals were not in the training data."
UNSHOWN = ("network_seconds", "cdr", "true_cdr")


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
    schedule = (made.recipe or {}).get("train", {})
    paragraphs = [
        f"# {manifest.name}",
        f"{USES[manifest.task]} **{manifest.terms}**",
        "## Training",
        f"`{network.architecture}` of width {network.width}, on {manifest.input.size}-pixel inputs. {made.description} "
        f"It trained for {schedule.get('steps')} steps of {schedule.get('batch')}, and the validation split chose the "
        f"weights of step {made.chosen_step}. `manifest.json` holds the recipe."
        + " It descends from:"
        * bool(made.start),
        "\n".join(f"1. {line}" for line in made.start),
        table(["Data", "Training photographs", "Credit"], data),
        "Of a model-labelled set, only the photographs were used: the starting weights made the labels."
        * any("model-labelled" in name for name in made.data),
        "## Scores",
        "Means over the test splits' photographs, with 95% bootstrap intervals, through the served pipeline, in one "
        f"pass. Measured on {report.device}.",
        table(header, ([measure, *(score(name, measure) for name in sets)] for measure in measures)),
        "The papers train on one set and this pools several, so the figures don't compare like for like. The design "
        "was chosen with these test splits in view, so they are a little kind. Where a size in the header is below the "
        "set's original, the score is on a reduced copy.",
        "## Known failures",
        "\n".join(f"- {line}" for line in (*FAILURES[manifest.task], EVERY_TASK)),
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
