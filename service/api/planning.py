"""From a request's query and headers to its `Work`. A bad query is refused here, before the upload is read."""

from fastapi import Request

from model_store.manifest import Task
from model_store.store import Model, Store
from retinaseg import dicom
from retinaseg.errors import InvalidParameter
from retinaseg.measures.explanations.names import path_of
from retinaseg.result.packed import PREFERENCE
from service.api.formats import (
    ANALYSE_FORMATS,
    PICTURE_FORMATS,
    SCREEN_FORMATS,
    SEGMENT_FORMATS,
    Format,
    accepted_format,
)
from service.api.replies import unknown_parameters
from service.api.schemas import (
    AnalyseQuery,
    CompareQuery,
    ExplainQuery,
    MeasureQuery,
    PictureQuery,
    RemeasureQuery,
    ScreenQuery,
    SegmentQuery,
)
from service.api.table import Tabulate, check_size
from service.api.work import Analyse, Compare, Measure, PhotographQuery, Remeasure, Screen


class Planner:
    """Has a method for each kind of route."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def segment(self, request: Request, task: Task, options: SegmentQuery | PictureQuery) -> Analyse:
        offered = PICTURE_FORMATS if isinstance(options, PictureQuery) else SEGMENT_FORMATS
        form = options.format or accepted_format(request.headers.get("accept", ""), offered)
        return self._photograph(request, {task: options.model}, options, form)

    def analyse(self, request: Request, options: AnalyseQuery) -> Analyse:
        names = _model_names(options)
        if options.model:
            task = self._store.find(options.model.partition("@")[0]).manifest.task
            if task not in names:
                raise InvalidParameter("model names a locator. Put it after a vessel or disc-cup model, with `@`.")
            if names[task] not in (None, options.model):
                raise InvalidParameter(f"Two {task} models are named. Leave out the parameter `model`.")
            names[task] = options.model
        form = options.format or accepted_format(request.headers.get("accept", ""), ANALYSE_FORMATS)
        return self._photograph(request, names, options, form)

    def measure(self, request: Request, options: MeasureQuery) -> Measure:
        return Measure({}, unknown_parameters(request.query_params, options), options)

    def remeasure(self, request: Request, options: RemeasureQuery) -> Remeasure:
        if isinstance(options, ExplainQuery):
            path_of(options.name)  # refuses an unknown name
        return Remeasure(
            self._models(_model_names(options)), unknown_parameters(request.query_params, options), options
        )

    def compare(self, request: Request, options: CompareQuery) -> Compare:
        return Compare(self._models(_model_names(options)), unknown_parameters(request.query_params, options), options)

    def screen(self, request: Request, options: ScreenQuery) -> Screen:
        models = self._models({"disc-cup": options.disc_cup_model})
        warnings = unknown_parameters(request.query_params, options)
        form = options.format or accepted_format(request.headers.get("accept", ""), SCREEN_FORMATS)
        return Screen(models, warnings, options, form, self._store.model("vessel"))

    def tabulate(self, request: Request) -> Tabulate:
        check_size(int(request.headers.get("content-length", 0)))
        return Tabulate({}, [])

    def _photograph(
        self, request: Request, names: dict[Task, str | None], options: PhotographQuery, form: Format
    ) -> Analyse:
        models = self._models(names)
        if form in dicom.FORMATS:
            dicom.require_extra()
        ruler = models.get("disc-cup") or self._store.model("disc-cup", getattr(options, "disc_cup_model", None))
        with_retina = PREFERENCE in request.headers.get("prefer", "")
        return Analyse(models, unknown_parameters(request.query_params, options), options, form, ruler, with_retina)

    def _models(self, names: dict[Task, str | None]) -> dict[Task, Model]:
        return {task: self._store.model(task, name) for task, name in names.items()}


def _model_names(options: AnalyseQuery | RemeasureQuery | CompareQuery) -> dict[Task, str | None]:
    return {"vessel": options.vessel_model, "disc-cup": options.disc_cup_model}
