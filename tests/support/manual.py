"""The manual's pages, and the product's interface as the tests compare it with them."""

import re
from pathlib import Path

from typer.main import get_command

from service.api.app import create_app
from service.cli import app as main_command
from service.settings import Settings
from training.cli import app as training_command

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED = re.compile(r"^```.*?^```$", re.MULTILINE | re.DOTALL)


def read(page):
    return (ROOT / page).read_text("utf-8")


def named_in_tables(page, heading):
    """Every `name` in the column under this heading, in all of the page's tables."""
    names = set()
    for table in re.findall(r"(?:^\|.*\n)+", read(page), re.MULTILINE):
        headings, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
        if heading in headings:
            names.update(name for row in rows for name in re.findall(r"`([^`]+)`", row[headings.index(heading)]))
    return names


def flags():
    """Each command's flags, by the words that start it, such as `retinaseg serve`."""
    return {
        f"{program} {name}": {flag for p in command.params for flag in (*p.opts, *p.secondary_opts) if flag[0] == "-"}
        for program, app in {"retinaseg": main_command, "retinaseg-train": training_command}.items()
        for name, command in get_command(app).commands.items()
    }


def _fields(schema, schemas):
    """The names at any depth of a JSON schema."""
    if "$ref" in schema:
        schema = schemas[schema["$ref"].rpartition("/")[2]]
    properties, parts = schema.get("properties", {}), [*schema.get("anyOf", ()), schema.get("items", {})]
    names = set(properties)
    for part in filter(None, [*properties.values(), *parts]):
        names |= _fields(part, schemas)
    return names


def routes():
    """For each route, its query parameters as `?name`, and the fields of its JSON reply."""
    description = create_app(Settings(device="cpu")).openapi()
    found = {}
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            reply = operation["responses"]["200"]["content"].get("application/json", {}).get("schema", {})
            query = {f"?{parameter['name']}" for parameter in operation.get("parameters", ())}
            found[f"{method.upper()} {path}"] = query | _fields(reply, description["components"]["schemas"])
    return found
