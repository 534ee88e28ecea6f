"""Pictures of the cup-to-disc ratios, the rim, and the disc's size and shape."""

import numpy as np

from model_store.imaging.cdr import Extent, extent
from model_store.imaging.geometry import Circle, Square
from model_store.imaging.overlay import CUP, DISC, Colour
from retinaseg.measures.disc_shape import Ellipse
from retinaseg.measures.explanations.canvas import GREY, MARK, WHITE, Canvas, backdrop
from retinaseg.measures.explanations.numbers import Numbers
from retinaseg.measures.landmarks import Place
from retinaseg.measures.retina import Retina
from retinaseg.measures.rim import RAYS, edge_distances

VIEW = 1.7  # the picture's width, in disc diameters
RIM: Colour = (86, 180, 233)


def draw_disc(path: str, retina: Retina, numbers: Numbers) -> tuple[Canvas, str] | None:
    """Returns the picture and its caption, or None if there is no disc."""
    if retina.disc is None or (box := extent(retina.disc)) is None:
        return None
    disc, cup = retina.disc, np.zeros_like(retina.disc) if retina.cup is None else retina.cup
    view = Square.around(box.x + box.width / 2, box.y + box.height / 2, VIEW * max(box.width, box.height))
    canvas, (family, _, detail) = Canvas(backdrop(retina.pixels, disc, cup), view), path.partition(".")
    shown = {"disc": canvas.shown(disc), "cup": canvas.shown(cup)}
    canvas.outline(shown["disc"], canvas.key("disc", DISC))
    canvas.outline(shown["cup"], canvas.key("cup", CUP))
    caption = ""
    if family.startswith("cdr") and numbers.at("cdr.vertical") is not None:
        caption = _ratios(canvas, detail, shown, (box, extent(cup)), numbers)
    elif family == "disc_shape" and numbers.at(family):
        caption = _shape(canvas, Ellipse.of(disc), retina.fovea, numbers)
    elif family == "rim" and numbers.at(family) and detail.startswith("area"):
        canvas.tint(shown["disc"] & ~shown["cup"], canvas.key("rim", RIM), 0.4)
        caption = "The rim is the disc without the cup."
    elif family == "rim" and numbers.at(family):
        caption = _rim(canvas, detail, disc[box.window], cup[box.window], box, numbers)
    elif family in shown and numbers.at(family) and (own := extent(disc if family == "disc" else cup)):
        canvas.tint(shown[family], DISC if family == "disc" else CUP, 0.3)
        _dimension(canvas, own, True, own.x + own.width, MARK)
        _dimension(canvas, own, False, own.y + own.height, MARK)
        caption = f"The area is the count of the {family}'s pixels. Its height and width are its full extent."
    return canvas, caption


def _dimension(canvas: Canvas, box: Extent, is_height: bool, at: float, colour: Colour) -> None:
    """Draws a shape's height as a bar at x = `at`, or its width as a bar at y = `at`, with guides from the shape."""
    start, length, edge = (box.y, box.height, box.x) if is_height else (box.x, box.width, box.y)
    order = 1 if is_height else -1
    for end in (start, start + length):
        canvas.line([(edge, end)[::order], (at, end)[::order]], colour, 1)
    canvas.line([(at, start)[::order], (at, start + length)[::order]], colour, 4, is_edged=True)
    canvas.label(f"{length} px", (at + (45 if is_height else 20) / canvas.zoom, start + length / 2)[::order], colour)


def _ratios(
    canvas: Canvas, detail: str, shown: dict[str, np.ndarray], boxes: tuple[Extent, Extent | None], numbers: Numbers
) -> str:
    disc, cup = boxes
    assert cup is not None
    if detail == "area":
        canvas.tint(shown["disc"] & ~shown["cup"], DISC, 0.25)
        canvas.tint(shown["cup"], CUP, 0.4)
        return f"The cup's area of {cup.area} pixels over the disc's of {disc.area}, which includes the cup."
    for is_height in {"": (True, False), "horizontal": (False,)}.get(detail, (True,)):
        edge = disc.x + disc.width if is_height else disc.y + disc.height
        _dimension(canvas, cup, is_height, edge + 15 / canvas.zoom, CUP)
        _dimension(canvas, disc, is_height, edge + 110 / canvas.zoom, DISC)
    vertical, horizontal, area = (numbers.at(f"cdr.{name}") for name in ("vertical", "horizontal", "area"))
    caption = f"The cup over the disc: vertical {vertical:.2f}, horizontal {horizontal:.2f}, area {area:.2f}."
    if interval := numbers.at("cdr_interval"):
        caption += f" The vertical ratio's 90% interval is {interval['low']:.2f} to {interval['high']:.2f}."
    return caption


def _rim(canvas: Canvas, detail: str, disc: np.ndarray, cup: np.ndarray, box: Extent, numbers: Numbers) -> str:
    """The masks are cut to the disc's box, as they were for measuring."""
    centre = Circle.of(disc)
    origin, directions = np.array([box.x + centre.x, box.y + centre.y]), np.column_stack([np.cos(RAYS), np.sin(RAYS)])
    outer, inner = (origin + directions * edge_distances(mask, centre)[:, None] for mask in (disc, cup))
    right, left = ("nasal", "temporal") if numbers.at("eye") == "right" else ("temporal", "nasal")
    sectors, chosen = {"superior": 0, right: 90, "inferior": 180, left: 270}, detail.partition(".")[0]
    for sector, middle in sectors.items():
        for ray in range(middle - 45, middle + 45, 5):
            canvas.line([inner[ray], outer[ray]], GREY if chosen in sectors and chosen != sector else RIM)
        canvas.line([origin, origin + directions[middle + 45] * 0.62 * centre.diameter], WHITE, 1)
        if (width := numbers.at(f"rim.{sector}.px")) is not None:
            beyond = directions[middle] * (35 if middle % 180 == 0 else 105) / canvas.zoom
            canvas.label(f"{sector} {width:.1f} px", outer[middle] + beyond)
    canvas.key("rim, at every fifth ray", RIM)
    narrowest = numbers.at("rim.narrowest_angle")
    canvas.line([inner[narrowest], outer[narrowest]], canvas.key("narrowest", MARK), 6, is_edged=True)
    rule = {True: " The ISNT rule holds.", False: " The ISNT rule is broken.", None: ""}[numbers.at("rim.isnt")]
    ratio = numbers.at("rim.narrowest_ratio")
    return (
        f"Each sector's width is the mean over its rays. The narrowest rim is {ratio:.2f} of the disc's diameter.{rule}"
    )


def _shape(canvas: Canvas, ellipse: Ellipse, fovea: Place | None, numbers: Numbers) -> str:
    centre, long = np.array([ellipse.x, ellipse.y]), np.array([np.cos(ellipse.angle), np.sin(ellipse.angle)])
    axes = np.stack([long * ellipse.long_axis, long[::-1] * (-1, 1) * ellipse.short_axis]) / 2
    turn = np.linspace(0, 2 * np.pi, 181)
    canvas.line(centre + np.column_stack([np.cos(turn), np.sin(turn)]) @ axes, canvas.key("ellipse", MARK))
    for half, width, name in zip(axes, (4, 2), ("long", "short"), strict=True):
        canvas.line([centre - half, centre + half], MARK, width, is_edged=True)
        canvas.label(f"{name} {2 * np.hypot(*half):.0f} px", centre + 0.6 * half, MARK)
    caption = f"Ovality is the long axis over the short: {numbers.at('disc_shape.ovality'):.2f}."
    if (torsion := numbers.at("disc_shape.torsion")) is None or fovea is None:
        return f"{caption} Torsion needs the fovea, and a disc that is not nearly round."
    towards = np.subtract(fovea, centre)
    across = towards[::-1] * (-1, 1) * 0.65 * ellipse.long_axis / np.hypot(*towards)
    canvas.line([centre, centre + towards], canvas.key("line to the fovea, and its perpendicular", RIM))
    canvas.line([centre - across, centre + across], RIM)
    return f"{caption} Torsion is the angle from the perpendicular to the long axis: {torsion:.0f} degrees."
