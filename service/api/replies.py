"""The library's results as they go over HTTP."""

import base64
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

import numpy as np
from pydantic import BaseModel

from model_store.errors import ResultWarning
from model_store.imaging import encoding
from model_store.store import Model
from retinaseg.catalogue.warnings import warning
from retinaseg.measures.packed_maps import PackedMaps
from retinaseg.result.result import DiscCupResult, Result, VesselResult
from retinaseg.visits import Comparison
from service.api.schemas import AnalyseReply, CompareReply, DiscCupReply, Reply, SegmentQuery, VesselQuery, VesselReply
from service.workers.ticket import Ticket

NAMED, LONGEST_NAME = 5, 40  # of unknown parameters


def text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def unknown_parameters(given: Iterable[str], options: BaseModel) -> list[ResultWarning]:
    known, warnings = list(type(options).model_fields), []
    for name in [name[:LONGEST_NAME] for name in given if name not in known][:NAMED]:
        nearest = get_close_matches(name.lower(), known, 1, 0.5)
        advice = f"Did you mean {nearest[0]}?" if nearest else f"This route takes {', '.join(known)}."
        warnings.append(warning("unknown_parameter", name=name, advice=advice))
    return warnings


def artery_warnings(model: Model, options: BaseModel) -> list[ResultWarning]:
    asked = isinstance(options, VesselQuery) and options.artery_vein
    return [warning("no_artery_output")] if asked and model.manifest.network.outputs == 1 else []


def _mask(mask: np.ndarray | None) -> str | None:
    return None if mask is None else text(encoding.png(mask))


def _given(record: BaseModel) -> dict[str, Any]:
    return {name: value for name, value in record if name in record.model_fields_set}


def vessel_fields(found: VesselResult, artery_vein: bool, with_maps: bool) -> dict[str, Any]:
    kinds = {"artery_mask": _mask(found.artery_mask), "vein_mask": _mask(found.vein_mask)} if artery_vein else {}
    packed = PackedMaps.of(found.measured_maps) if with_maps and found.measured_maps else None
    maps = {"measured_maps": packed.model_dump(mode="json")} if packed else {}
    return _given(found.numbers) | {"mask": _mask(found.mask)} | kinds | maps


def disc_cup_fields(found: DiscCupResult) -> dict[str, Any]:
    return _given(found.numbers) | {"disc_mask": _mask(found.disc_mask), "cup_mask": _mask(found.cup_mask)}


def disc_cup_png(found: DiscCupResult) -> bytes:
    levels = found.disc_mask * np.uint8(128)
    levels[found.cup_mask] = 255
    return encoding.png(levels)


def mask_png(result: Result) -> bytes:
    if result.vessel:
        return encoding.png(result.vessel.mask)
    assert result.disc_cup is not None
    return disc_cup_png(result.disc_cup)


def preview(pixels: np.ndarray, wanted: bool) -> dict[str, Any]:
    return {"preview": text(encoding.jpeg(pixels, encoding.PREVIEW_SIDE))} if wanted else {}


def timing(ticket: Ticket) -> dict[str, Any]:
    """Stops the clock, so it comes last."""
    ticket.lap("encode")
    return {"timing_ms": ticket.milliseconds()}


def task_reply(result: Result, options: SegmentQuery, with_maps: bool, ticket: Ticket) -> Reply:
    more = preview(result.pixels, options.preview)
    if result.vessel:
        artery_vein = isinstance(options, VesselQuery) and options.artery_vein
        return VesselReply(**vessel_fields(result.vessel, artery_vein, with_maps) | more | timing(ticket))
    assert result.disc_cup is not None
    return DiscCupReply(**disc_cup_fields(result.disc_cup) | more | timing(ticket))


def whole_reply(result: Result, with_preview: bool, with_maps: bool, ticket: Ticket) -> AnalyseReply:
    assert result.vessel is not None
    vessel = vessel_fields(result.vessel, True, with_maps)
    disc_cup = result.disc_cup and disc_cup_fields(result.disc_cup)
    shared, clock = _given(result.overview) | preview(result.pixels, with_preview), timing(ticket)
    parts = {"vessel": vessel | clock, "disc_cup": disc_cup and disc_cup | clock}
    return AnalyseReply.model_validate(shared | clock | parts)


def compare_reply(comparison: Comparison, with_preview: bool, ticket: Ticket) -> CompareReply:
    height, width = comparison.earlier.pixels.shape[:2]
    fields = dict(comparison.numbers) | {"image": {"width": width, "height": height}}
    if with_preview:
        warped = comparison.warped(encoding.PREVIEW_SIDE)
        pictures = {"later_preview": comparison.later.pixels} if warped is None else {"warped": warped}
        pictures["earlier_preview"] = comparison.earlier.pixels
        fields |= {name: text(encoding.jpeg(picture, encoding.PREVIEW_SIDE)) for name, picture in pictures.items()}
    return CompareReply.model_validate(fields | timing(ticket))


def as_json(reply: BaseModel) -> bytes:
    return reply.model_dump_json(exclude_unset=True, by_alias=True).encode()
