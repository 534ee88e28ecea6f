"""What the manual names exists, what exists is in the manual, and what a release offered is still there."""

import inspect
import re
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest

import retinaseg
from retinaseg.catalogue.options import Options
from retinaseg.catalogue.records import VesselMeasures
from retinaseg.catalogue.warnings import CODES
from retinaseg.columns import dictionary
from service.api.problems import refusals
from service.api.schemas import AnalyseReply, DiscCupReply, VesselReply
from service.metrics import Metrics
from tests.support import manual
from tests.support.manual import FENCED, PAGES, named_in_tables, read

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def routes():
    return manual.routes()


@pytest.fixture(scope="module")
def flags():
    return manual.flags()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)]+)\)", FENCED.sub("", read(page)))
    assert [link for link in links if not resolves(link)] == []


@each_page
def test_commands_have_the_flags_that_are_shown(page, flags):
    text = read(page).replace("\\\n", " ")
    for command, rest in re.findall(r"(?:^|`)(retinaseg(?:-train)? [a-z]+)([^`#|\n]*)", text, re.MULTILINE):
        if command in flags or "--" in rest:  # a sentence can start with the product's name too
            assert set(re.findall(r"(?<!\S)--[a-z-]+", rest)) <= flags[command] | {"--help"}, command + rest


@each_page
def test_addresses_have_the_parameters_that_are_shown(page, routes):
    by_path = {route.split()[1]: names for route, names in routes.items()} | {"/": set(), "/docs": set()}
    for path, query in re.findall(r"http://127\.0\.0\.1:8000(/[\w/-]*)(?:\?([^\s'\"`]+))?", read(page)):
        assert {f"?{name}" for name in re.findall(r"(\w+)=", query)} <= by_path[path]


def test_the_api_page_lists_the_routes_and_their_parameters(routes):
    assert named_in_tables("docs/api.md", "Route") == {*routes, "GET /"}
    parameters = {name[1:] for names in routes.values() for name in names if name.startswith("?")}
    assert named_in_tables("docs/api.md", "Query") - {"/analyse", "/remeasure"} == parameters


def test_the_api_page_lists_the_replies_fields(routes):
    records = AnalyseReply, VesselReply, DiscCupReply, VesselMeasures
    fields = {name for record in records for name in record.model_fields}
    assert named_in_tables("docs/api.md", "Field") == fields & routes["POST /analyse"]


def test_the_api_page_lists_the_warnings_and_errors():
    import_module("service.errors")
    errors = {kind.code for kind in refusals() if not kind.__module__.startswith("retinaseg.cohort")}
    assert named_in_tables("docs/api.md", "Code") == {*CODES, *errors}


def test_the_deployment_page_lists_the_settings_and_metrics(flags):
    documented = named_in_tables("docs/deployment.md", "Flag") - {"RETINASEG_API_KEY"}
    assert documented == {flag for flag in flags["retinaseg serve"] if not flag.startswith("--no-")}
    families = Metrics().registry.collect()
    metrics = {family.name + "_total" * (family.type == "counter") for family in families}
    listed = {f"retinaseg_{name}" for name in named_in_tables("docs/deployment.md", "Name")}
    assert listed == {name for name in metrics if name.startswith("retinaseg_")}


def test_the_library_has_the_calls_and_attributes_that_its_page_lists():
    import_module("retinaseg.calibration")
    calls = named_in_tables("docs/library.md", "Call")
    for name, arguments in (re.fullmatch(r"retinaseg\.([\w.]+)\((.*)\)", call).groups() for call in calls):
        signature = inspect.signature(reduce(getattr, name.split("."), retinaseg))
        assert set(re.findall(r"\w+", arguments)) <= set(signature.parameters), name
    options = {*Options.model_fields, "task"}
    assert len(calls) > 5
    assert named_in_tables("docs/library.md", "Argument") == options
    attributes = {name.partition("(")[0] for name in named_in_tables("docs/library.md", "Attribute")}
    assert len(attributes) > 20
    assert attributes <= set(dir(retinaseg.Result))


def test_what_was_released_is_still_there(routes, flags):
    today = routes | flags | {"columns": set(dictionary()), "warnings": set(CODES)}
    today["errors"] = {kind.code for kind in refusals()}
    lines = [line.split(":") for line in read(Path(__file__).with_name("released.txt")).splitlines()[1:]]
    gone = {name: set(released.split()) - today[name] for name, released in lines}
    assert len(gone) > 20, gone
    assert not any(gone.values()), gone
