"""`export`: a checkpoint's network as ONNX, with what a server of the user's own must know to use it."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from model_store.engines.weights import load_network
from model_store.imaging.field import LARGEST_DISC, USUAL_DISC
from model_store.manifest import CLASSES, FAMILIAR, FINDINGS, FLAWS, Manifest, Task, output_names
from model_store.store import Checkpoint
from training.errors import TrainingError

INPUT = "picture"
OPSET = 18
FIELD = (
    "Cut a square about the lit field, 1.02 times its width, and resize it: by area to shrink, cubic to enlarge. Make "
    "all outside the field black. If the 99th percentile of the brightest channel is under 110, scale it up to 110."
)
PREPARATIONS: dict[Task, str] = {
    "vessel": f"{FIELD} A close crop takes a larger square with the same centre, of which the locator's disc is "
    f"{USUAL_DISC:g} (whole_square in model_store.imaging.field). That is where the disc is over {LARGEST_DISC:g} of "
    f"the first square, or over {USUAL_DISC:g} in a picture with no border.",
    "locator": FIELD,
    "disc-cup": "A crop about the disc that the locator found, as `geometry` gives it: see "
    "docs/onnx_masks.py in retinaseg's source. In a polar picture, rows are radii and columns are angles.",
}
MEANINGS = {
    "vessel": "Vessel. Serving zeroes the probability outside the field, and erases lines that follow its rim beside "
    "a reflection: see model_store.pipelines.rim_arcs. Resize it to the photograph, then apply the threshold.",
    "artery": "Artery rather than vein, where there is a vessel.",
    "disc": "The optic disc, with its cup.",
    "cup": "The cup.",
    "fundus": "The picture is a fundus photograph.",
    "right_eye": "It is of a right eye.",
    "fovea": "A spot on the fovea.",
} | {flaw: f"How strong this flaw is: {flaw}." for flaw in FLAWS}
MEANINGS |= {f"class_{name}": f"The picture's class is {name}. Take the softmax over the classes." for name in CLASSES}
MEANINGS |= {
    f"distance_{name}": f"Above 0, the picture is too unlike the class {name} to be familiar."
    " Serving adds the manifest's `familiarity` first."
    for name in FAMILIAR
}
MEANINGS |= {name: f"Above 0, the picture shows this sign of disease: {name}. It is no diagnosis." for name in FINDINGS}


class SplitOutputs(nn.Module):
    """The network, with one output for each channel, in the order of the manifest's names."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, picture: Tensor) -> tuple[Tensor, ...]:
        outputs = (output for output in self.network(picture) if isinstance(output, Tensor))
        return tuple(channel for output in outputs for channel in output.split(1, 1))


def describe(manifest: Manifest, shapes: dict[str, list[Any]]) -> dict[str, Any]:
    """The content of the JSON file. `shapes` has each output's shape, without the batch."""
    input_values = "RGB from 0 to 1"
    if manifest.input.gamma != 1:
        input_values += f", to the power 1 / {manifest.input.gamma}"
    return {
        "checkpoint": str(manifest.reference),
        "weights_sha256": manifest.sha256,
        "task": manifest.task,
        "locator": manifest.locator and str(manifest.locator),
        "input": {
            "name": INPUT,
            "type": "float32",
            "shape": ["batch", 3, *manifest.input.shape],
            "values": input_values,
            "preparation": PREPARATIONS[manifest.task],
            "geometry": manifest.input.model_dump(),
        },
        "outputs": [
            {
                "name": name,
                "type": "float32",
                "shape": ["batch", *shape],
                "values": "Logits. Their sigmoid is a probability, and the threshold is for that.",
                "meaning": MEANINGS[name],
                "threshold": manifest.thresholds.get(name),
            }
            for name, shape in shapes.items()
        ],
        "terms": manifest.terms,
    }


def export(checkpoint: Checkpoint, file: Path) -> Path:
    """Writes the ONNX file and, beside it, its description as JSON. Returns the description's path."""
    if not (find_spec("onnx") and find_spec("onnxscript")):
        raise TrainingError("Export needs an extra: pip install 'retinaseg[onnx]'")
    if file.suffix.lower() != ".onnx":
        raise TrainingError(f"{file} must end in .onnx")
    manifest = checkpoint.manifest
    network = SplitOutputs(load_network(checkpoint)).eval()
    names = output_names(manifest.task, manifest.network)
    example = torch.zeros(2, 3, *manifest.input.shape)  # a batch of one would be taken for a constant
    program = torch.onnx.export(
        network,
        (example,),
        input_names=[INPUT],
        output_names=names,
        opset_version=OPSET,
        dynamic_shapes=({0: torch.export.Dim("batch")},),
        verbose=False,
    )
    assert program is not None
    shapes = {str(output.name): list(output.shape or ())[1:] for output in program.model.graph.outputs}
    description = json.dumps(describe(manifest, shapes), indent=2) + "\n"
    program.model.doc_string = description
    for node in program.model.graph.all_nodes():  # their stack traces hold the user's paths
        node.metadata_props.clear()
    file.parent.mkdir(parents=True, exist_ok=True)
    program.save(file, external_data=False)
    file.with_suffix(".json").write_text(description, encoding="utf-8")
    return file.with_suffix(".json")
