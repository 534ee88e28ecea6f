"""Rewrites the comparison page's tables, and the pictures beside it."""

from pathlib import Path

from model_store.store import Store
from training.comparison import figures, tables
from training.comparison.runs import ROWS, SHIPPED_DEFAULT, Study, sets_at_hand, vessel_test_sets
from training.evaluation.markdown import replace_block

CAPTIONS = {
    "demixing": "Structure and texture in the green channel, with the demixing losses (STD-Net) and without (BL).",
    "attention": "AG-Net's attention maps, from the finest level to the coarsest. Black is 0 and white is 1.",
    "thin-vessels": "The networks' masks of one patch of thin vessels.",
}


def write_page(study: Study, data: Path, page: Path) -> None:
    study.score(SHIPPED_DEFAULT, data, vessel_test_sets(data))
    sets = sets_at_hand(data)
    blocks = {name: tables.set_tables(study, name) for name in sets}
    blocks["budget"] = tables.budget(study, sets)
    blocks["cameras"] = tables.other_cameras(study)
    for name, text in blocks.items():
        replace_block(page, name, text)

    store = Store(study.store)
    pictures = page.parent / "images"
    pictures.mkdir(exist_ok=True)
    drive = {row.label: store.find(study.names(row)[0]) for row in ROWS["DRIVE"]}
    whole = {row.label: drive[row.label] for row in ROWS["DRIVE"] if row.other_cameras}
    figures.demixing({label: drive[label] for label in ("STD-Net", "BL")}, pictures / "demixing.jpg")
    figures.attention(drive["AG-Net"], pictures / "attention.jpg")
    figures.thin_vessels(
        whole | {f"{SHIPPED_DEFAULT}, as shipped": store.find(SHIPPED_DEFAULT)}, pictures / "thin-vessels.jpg"
    )
    shown = (f"{caption}\n\n![{caption}](images/{name}.jpg)" for name, caption in CAPTIONS.items())
    replace_block(page, "pictures", "\n\n".join(shown))
