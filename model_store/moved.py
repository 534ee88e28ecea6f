"""Every module that has moved since a release, in any of the packages. Its old path imports the very same module."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "model_store.allocator": "model_store.engines.allocator",
    "model_store.cdr": "model_store.imaging.cdr",
    "model_store.decoding": "model_store.imaging.decoding",
    "model_store.decoding.deep_colour": "model_store.imaging.decoding.deep_colour",
    "model_store.decoding.depth": "model_store.imaging.decoding.depth",
    "model_store.decoding.dicom": "model_store.imaging.decoding.dicom",
    "model_store.decoding.limits": "model_store.imaging.decoding.limits",
    "model_store.decoding.raster": "model_store.imaging.decoding.raster",
    "model_store.field": "model_store.imaging.field",
    "model_store.geometry": "model_store.imaging.geometry",
    "model_store.hardware": "model_store.engines.hardware",
    "model_store.int8": "model_store.engines.int8",
    "model_store.overlay": "model_store.imaging.overlay",
    "model_store.photograph": "model_store.imaging.photograph",
    "model_store.polar": "model_store.imaging.polar",
    "model_store.runtime": "model_store.engines.runtime",
    "model_store.tuning": "model_store.engines.tuning",
    "model_store.winograd": "model_store.engines.winograd",
    "service.capacity": "service.workers.capacity",
    "service.catalogue": "service.api.catalogue",
    "service.cohort.files": "retinaseg.cohort.files",
    "service.cohort.journal": "retinaseg.cohort.journal",
    "service.cohort.manifest": "retinaseg.cohort.manifest",
    "service.cohort.pictures": "service.released.pictures",
    "service.cohort.report": "retinaseg.cohort.report",
    "service.cohort.rows": "retinaseg.row",
    "service.cohort.table": "retinaseg.cohort.table",
    "service.encoding": "service.released.encoding",
    "service.findings": "service.released.findings",
    "service.measures": "retinaseg.measures",
    "service.measures.knudtson": "retinaseg.measures.knudtson",
    "service.measures.rim": "retinaseg.measures.rim",
    "service.measures.skeleton": "retinaseg.measures.skeleton",
    "service.measures.units": "retinaseg.measures.units",
    "service.measures.vessels": "retinaseg.measures.vessels",
    "service.quality": "retinaseg.warnings",
    "service.schemas": "service.api.schemas",
    "service.segmenter": "service.workers.segmenter",
    "service.ticket": "service.workers.ticket",
    "training.card": "training.publishing.card",
    "training.loop": "training.fitting.loop",
    "training.losses": "training.fitting.losses",
    "training.markdown": "training.publishing.markdown",
    "training.panels": "training.evaluation.panels",
    "training.scores": "training.evaluation.scores",
    "training.shipping": "training.publishing.shipping",
    "training.starting": "training.fitting.starting",
    "training.trainer": "training.fitting.trainer",
    "training.validation": "training.fitting.validation",
}


class OldPaths(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])
