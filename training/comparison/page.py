"""Rewrites the comparison page's tables, and the pictures beside it."""

from pathlib import Path

from model_store.store import Checkpoint, Store
from training.comparison import figures, tables
from training.comparison.runs import ROWS, Row, Study
from training.evaluation.markdown import replace_block

SHIPPED = "vessel-ag-net"  # the default's ancestor, which learnt from graders' labels as the rows do
CAPTIONS = {
    "demixing": "Structure and texture in the green channel, with the demixing losses (STD-Net) and without (BL).",
    "attention": "AG-Net's attention maps, from the finest level to the coarsest. Black is 0 and white is 1.",
    "thin-vessels": "The networks' masks of one patch of thin vessels.",
}


def write_page(study: Study, page: Path) -> None:
    """Rewrites the tables of the study's size. The pictures are redrawn if all of DRIVE's weights are at hand."""
    sections = (f"### {name}\n\n{tables.set_tables(study, name)}" for name in ROWS)
    replace_block(page, study.size, "\n\n".join(sections))
    store = Store(study.store)
    names = {row: study.recipe(row).name for row in ROWS["DRIVE"]}
    if set(names.values()) <= {checkpoint.manifest.name for checkpoint in store.checkpoints}:
        _draw_pictures({row: store.find(name) for row, name in names.items()}, page)


def _draw_pictures(checkpoints: dict[Row, Checkpoint], page: Path) -> None:
    pictures = page.parent / "images"
    pictures.mkdir(exist_ok=True)
    by_label = {row.label: checkpoint for row, checkpoint in checkpoints.items()}
    whole_networks = {row.label: checkpoint for row, checkpoint in checkpoints.items() if row.other_cameras}
    shipped = {f"{SHIPPED}, as shipped": Store().find(SHIPPED)}
    figures.demixing({label: by_label[label] for label in ("STD-Net", "BL")}, pictures / "demixing.jpg")
    figures.attention(by_label["AG-Net"], pictures / "attention.jpg")
    figures.thin_vessels(whole_networks | shipped, pictures / "thin-vessels.jpg")
    shown = (f"{caption}\n\n![{caption}](images/{name}.jpg)" for name, caption in CAPTIONS.items())
    replace_block(page, "pictures", "\n\n".join(shown))
