"""The library's results as they go over HTTP."""

import base64
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import numpy as np
from pydantic import BaseModel

from model_store.errors import ResultWarning
from model_store.imaging import encoding
from model_store.manifest import Task
from model_store.store import Model
from retinaseg.catalogue.warnings import warning
from retinaseg.measures.explanations import Explanation
from retinaseg.result.packed import PackedRetina
from retinaseg.result.result import Result
from retinaseg.visits import Comparison
from service.api.schemas import (
    AnalyseQuery,
    AnalyseReply,
    CompareReply,
    DiscCupReply,
    ExplanationReply,
    Reply,
    SegmentQuery,
    VesselQuery,
    VesselReply,
)
from service.workers.progress import RequestProgress

MOST_NAMED = 5  # a reply warns of at most this many unknown parameters
LONGEST_NAME = 40  # and cuts each name to this length


def text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def unknown_parameters(given: Iterable[str], options: BaseModel) -> list[ResultWarning]:
    known = list(type(options).model_fields)
    unknown = [name[:LONGEST_NAME] for name in given if name not in known]
    warnings = []
    for name in unknown[:MOST_NAMED]:
        nearest = get_close_matches(name.lower(), known, 1, 0.5)
        advice = f"Did you mean {nearest[0]}?" if nearest else f"This route takes {', '.join(known)}."
        warnings.append(warning("unknown_parameter", name=name, advice=advice))
    return warnings


def artery_warnings(model: Model, options: BaseModel) -> list[ResultWarning]:
    """A warning if the query asks for arteries and veins, and the network has no output for them."""
    asked = isinstance(options, VesselQuery) and options.artery_vein
    return [warning("no_artery_output")] if asked and model.manifest.network.outputs == 1 else []


def _mask(mask: np.ndarray | None) -> str | None:
    return None if mask is None else text(encoding.png(mask))


def _given(record: BaseModel) -> dict[str, Any]:
    """The fields that were set. A reply leaves the others out."""
    return {name: value for name, value in record if name in record.model_fields_set}


def _task_fields(result: Result, task: Task, options: SegmentQuery | AnalyseQuery) -> dict[str, Any]:
    """One task's numbers, with the masks that the query asks for."""
    fields = _given(result.numbers[task])
    if not options.masks:
        return fields
    if task == "disc-cup":
        return fields | {"disc_mask": _mask(result.disc_mask), "cup_mask": _mask(result.cup_mask)}
    fields["mask"] = _mask(result.vessel_mask)
    if isinstance(options, AnalyseQuery) or (isinstance(options, VesselQuery) and options.artery_vein):
        fields |= {"artery_mask": _mask(result.artery_mask), "vein_mask": _mask(result.vein_mask)}
    return fields


def mask_png(result: Result) -> bytes:
    """The vessel mask, or else the disc and the cup in one picture: 0 is background, 128 is rim and 255 is cup."""
    if result.vessel_mask is not None:
        return encoding.png(result.vessel_mask)
    assert result.disc_mask is not None
    levels = result.disc_mask * np.uint8(128)
    levels[result.cup_mask] = 255
    return encoding.png(levels)


def _extras(result: Result, with_preview: bool, with_retina: bool) -> dict[str, Any]:
    extras: dict[str, Any] = {}
    if with_preview:
        extras["preview"] = text(encoding.jpeg(result.pixels, encoding.PREVIEW_SIDE))
    if with_retina:
        extras["packed_retina"] = PackedRetina.of(result.retina).model_dump(mode="json")
    return extras


def timing(progress: RequestProgress) -> dict[str, Any]:
    """Stops the clock, so it comes last."""
    progress.lap("encode")
    return {"timing_ms": progress.milliseconds()}


def task_reply(result: Result, options: SegmentQuery, with_retina: bool, progress: RequestProgress) -> Reply:
    extras = _extras(result, options.preview, with_retina)
    if result.vessel:
        return VesselReply(**_task_fields(result, "vessel", options) | extras | timing(progress))
    return DiscCupReply(**_task_fields(result, "disc-cup", options) | extras | timing(progress))


def whole_reply(result: Result, options: AnalyseQuery, with_retina: bool, progress: RequestProgress) -> AnalyseReply:
    vessel = _task_fields(result, "vessel", options)
    disc_cup = _task_fields(result, "disc-cup", options) if result.disc_cup else None
    shared = _given(result.overview) | _extras(result, options.preview, with_retina)
    clock = timing(progress)
    parts = {"vessel": vessel | clock, "disc_cup": disc_cup | clock if disc_cup else None}
    return AnalyseReply.model_validate(shared | clock | parts)


def explanation_reply(explanation: Explanation) -> ExplanationReply:
    return ExplanationReply(
        picture=text(encoding.png(explanation.picture)),
        label=explanation.label,
        value=explanation.value,
        caption=explanation.caption,
        legend={meaning: f"#{bytes(colour).hex()}" for meaning, colour in explanation.legend.items()},
        warnings=explanation.warnings,
    )


def compare_reply(comparison: Comparison, with_preview: bool, progress: RequestProgress) -> CompareReply:
    height, width = comparison.earlier.pixels.shape[:2]
    fields = dict(comparison.numbers) | {"image": {"width": width, "height": height}}
    if with_preview:
        warped = comparison.warped(encoding.PREVIEW_SIDE)
        pictures = {"later_preview": comparison.later.pixels} if warped is None else {"warped": warped}
        pictures["earlier_preview"] = comparison.earlier.pixels
        fields |= {name: text(encoding.jpeg(picture, encoding.PREVIEW_SIDE)) for name, picture in pictures.items()}
    return CompareReply.model_validate(fields | timing(progress))


def as_json(reply: BaseModel) -> bytes:
    return reply.model_dump_json(exclude_unset=True, by_alias=True).encode()
