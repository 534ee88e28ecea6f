"""Pictures of the cup-to-disc ratios, the rim, and the disc's size and shape."""

import numpy as np

from model_store.imaging.cdr import Extent, extent
from model_store.imaging.geometry import Circle, Ellipse, Square
from model_store.imaging.overlay import CUP, DISC, Colour
from retinaseg.measures.explanations.canvas import GREY, MARK, WHITE, Canvas, backdrop
from retinaseg.measures.explanations.numbers import Numbers
from retinaseg.measures.landmarks import Place
from retinaseg.measures.retina import Retina
from retinaseg.measures.rim import RAYS, edge_distances

VIEW = 1.7  # the picture's width, in disc diameters
RIM: Colour = (86, 180, 233)


def draw_disc(path: str, retina: Retina, numbers: Numbers) -> tuple[Canvas, str] | None:
    """Returns the picture and its caption, or None if there is no disc."""
    disc = retina.disc
    box = None if disc is None else extent(disc)
    if disc is None or box is None:
        return None
    cup = np.zeros_like(disc) if retina.cup is None else retina.cup
    view = Square.around(box.x + box.width / 2, box.y + box.height / 2, VIEW * max(box.width, box.height))
    canvas = Canvas(backdrop(retina.pixels, disc, cup), view)
    shown = {"disc": canvas.shown(disc), "cup": canvas.shown(cup)}
    canvas.outline(shown["disc"], canvas.key("disc", DISC))
    canvas.outline(shown["cup"], canvas.key("cup", CUP))

    family, _, detail = path.partition(".")
    boxes = {"disc": box, "cup": extent(cup)}
    if family.startswith("cdr") and numbers.at("cdr.vertical") is not None:
        return canvas, _ratios(canvas, detail, shown, (box, boxes["cup"]), numbers)
    if not numbers.at(family):
        return canvas, ""
    if family == "disc_shape":
        return canvas, _shape(canvas, Ellipse.of(disc), retina.fovea, numbers)
    if family == "rim" and detail.startswith("area"):
        canvas.tint(shown["disc"] & ~shown["cup"], canvas.key("rim", RIM), 0.4)
        return canvas, "The rim is the disc without the cup."
    if family == "rim":
        return canvas, _rim(canvas, detail, disc[box.window], cup[box.window], box, numbers)
    own_box = boxes.get(family)
    if own_box is None:
        return canvas, ""
    canvas.tint(shown[family], DISC if family == "disc" else CUP, 0.3)
    _height_bar(canvas, own_box, own_box.x + own_box.width, MARK, numbers)
    _width_bar(canvas, own_box, own_box.y + own_box.height, MARK, numbers)
    return canvas, f"The {family}'s area is tinted. The bars are its height and width, in {numbers.length_unit}."


def _height_bar(canvas: Canvas, box: Extent, x: float, colour: Colour, numbers: Numbers) -> None:
    """Draws a shape's height as an upright bar at `x`, with guides from the shape."""
    top, bottom = box.y, box.y + box.height
    for y in (top, bottom):
        canvas.line([(box.x, y), (x, y)], colour, 1)
    canvas.line([(x, top), (x, bottom)], colour, 4, is_edged=True)
    canvas.label(numbers.bare_length(box.height), (x + 45 / canvas.zoom, (top + bottom) / 2), colour)


def _width_bar(canvas: Canvas, box: Extent, y: float, colour: Colour, numbers: Numbers) -> None:
    """Draws a shape's width as a level bar at `y`, with guides from the shape."""
    left, right = box.x, box.x + box.width
    for x in (left, right):
        canvas.line([(x, box.y), (x, y)], colour, 1)
    canvas.line([(left, y), (right, y)], colour, 4, is_edged=True)
    canvas.label(numbers.bare_length(box.width), ((left + right) / 2, y + 20 / canvas.zoom), colour)


def _ratios(
    canvas: Canvas, detail: str, shown: dict[str, np.ndarray], boxes: tuple[Extent, Extent | None], numbers: Numbers
) -> str:
    disc, cup = boxes
    assert cup is not None
    if detail == "area":
        canvas.tint(shown["disc"] & ~shown["cup"], DISC, 0.25)
        canvas.tint(shown["cup"], CUP, 0.4)
        return (
            f"The cup's area is {numbers.area(cup.area)}. It is divided by the disc's area of "
            f"{numbers.area(disc.area)}, which includes the cup."
        )
    bars = (cup, 15 / canvas.zoom, CUP), (disc, 110 / canvas.zoom, DISC)  # each with its gap from the disc
    sentences = []
    if detail != "horizontal":
        for box, gap, colour in bars:
            _height_bar(canvas, box, disc.x + disc.width + gap, colour, numbers)
        sentences.append(
            f"The cup's height of {numbers.length(cup.height)} is divided by the disc's of "
            f"{numbers.length(disc.height)}."
        )
        interval = numbers.at("cdr_interval")
        if interval:
            sentences.append(f"That ratio's 90% interval is {interval['low']:.2f} to {interval['high']:.2f}.")
    if detail in ("", "horizontal"):
        for box, gap, colour in bars:
            _width_bar(canvas, box, disc.y + disc.height + gap, colour, numbers)
        sentences.append(
            f"The cup's width of {numbers.length(cup.width)} is divided by the disc's of {numbers.length(disc.width)}."
        )
    return " ".join(sentences)


def _rim(canvas: Canvas, detail: str, disc: np.ndarray, cup: np.ndarray, box: Extent, numbers: Numbers) -> str:
    """The masks are cut to the disc's box, as they were for measuring. There is one ray for each degree."""
    centre = Circle.of(disc)
    origin = np.array([box.x + centre.x, box.y + centre.y])
    directions = np.column_stack([np.cos(RAYS), np.sin(RAYS)])
    outer, inner = (origin + directions * edge_distances(mask, centre)[:, None] for mask in (disc, cup))
    right, left = ("nasal", "temporal") if numbers.at("eye") == "right" else ("temporal", "nasal")
    middle_rays = {"superior": 0, right: 90, "inferior": 180, left: 270}
    chosen = detail.partition(".")[0]
    for sector, middle in middle_rays.items():
        is_another_chosen = chosen in middle_rays and chosen != sector
        for ray in range(middle - 45, middle + 45, 5):
            canvas.line([inner[ray], outer[ray]], GREY if is_another_chosen else RIM)
        canvas.line([origin, origin + directions[middle + 45] * 0.62 * centre.diameter], WHITE, 1)
        width = numbers.at(f"rim.{sector}.px")
        if width is not None:
            gap = 35 if sector in ("superior", "inferior") else 105  # a label beside the disc needs room for its length
            place = outer[middle] + directions[middle] * gap / canvas.zoom
            canvas.label(f"{sector} {numbers.bare_length(width)}", place)
    canvas.key("rim, at every fifth ray", RIM)
    narrowest = numbers.at("rim.narrowest_angle")
    canvas.line([inner[narrowest], outer[narrowest]], canvas.key("narrowest", MARK), 6, is_edged=True)
    rule = {True: " The ISNT rule holds.", False: " The ISNT rule is broken.", None: ""}[numbers.at("rim.isnt")]
    return (
        f"Each sector's width is the mean over its rays, in {numbers.length_unit}. "
        f"The narrowest rim is {numbers.at('rim.narrowest_ratio'):.2f} of the disc's diameter.{rule}"
    )


def _perpendicular(vector: np.ndarray) -> np.ndarray:
    return np.array([-vector[1], vector[0]])


def _shape(canvas: Canvas, ellipse: Ellipse, fovea: Place | None, numbers: Numbers) -> str:
    centre = np.array([ellipse.x, ellipse.y])
    along = np.array([np.cos(ellipse.angle), np.sin(ellipse.angle)])
    half_axes = np.stack([along * ellipse.long_axis, _perpendicular(along) * ellipse.short_axis]) / 2
    turn = np.linspace(0, 2 * np.pi, 181)
    canvas.line(centre + np.column_stack([np.cos(turn), np.sin(turn)]) @ half_axes, canvas.key("ellipse", MARK))
    for half, width, name in zip(half_axes, (4, 2), ("long", "short"), strict=True):
        canvas.line([centre - half, centre + half], MARK, width, is_edged=True)
        canvas.label(f"{name} {numbers.bare_length(2 * np.hypot(*half))}", centre + 0.6 * half, MARK)
    caption = (
        f"Ovality is the long axis of {numbers.length(ellipse.long_axis)} over the short axis of "
        f"{numbers.length(ellipse.short_axis)}."
    )
    torsion = numbers.at("disc_shape.torsion")
    if torsion is None or fovea is None:
        return f"{caption} Torsion needs the fovea, and a disc that is not nearly round."
    towards = np.subtract(fovea, centre)
    across = _perpendicular(towards) * 0.65 * ellipse.long_axis / np.hypot(*towards)
    canvas.line([centre, centre + towards], canvas.key("line to the fovea, and its perpendicular", RIM))
    canvas.line([centre - across, centre + across], RIM)
    return f"{caption} Torsion is the angle from the perpendicular to the long axis, which is {torsion:.0f}°."
