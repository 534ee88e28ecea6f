"""The dashboard against @grafana/schema, the TypeScript types that Grafana publishes for each of its versions."""

import copy
import json
import re
import subprocess

import pytest
import yaml

from tests.support.monitoring import DASHBOARD, DOCKER
from tests.support.serving import missing, tool

MODULES = DOCKER.parent / ".tools/node_modules"
TYPES = """
import type { Dashboard, Panel, FieldConfig, FieldConfigSource } from "@grafana/schema";
import type * as BarGauge from "@grafana/schema/dist/esm/raw/composable/bargauge/panelcfg/x/BarGaugePanelCfg_types.gen";
import type * as Series from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";

// JSON holds an enum's value, not its member.
type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;
// Grafana fills in the options that a panel leaves out.
type Given<T> = T extends unknown[] ? T : T extends object ? { [K in keyof T]?: Given<T[K]> } : T;
type PanelOf<Type, Options, Custom> = Omit<Panel, "type" | "options" | "fieldConfig"> & {
  type: Type;
  options?: Given<Options>;
  fieldConfig?: Omit<FieldConfigSource, "defaults"> & { defaults: Omit<FieldConfig, "custom"> & { custom?: Custom } };
};
type Known = PanelOf<"bargauge", BarGauge.Options, never> | PanelOf<"timeseries", Series.Options, Series.FieldConfig>;
type Checked = Json<Omit<Dashboard, "panels"> & { panels: Known[] }>;
"""  # noqa: E501
FAULTS = {
    "a misspelt key": lambda dashboard: dashboard.update(refesh="5s"),
    "no schema version": lambda dashboard: dashboard.pop("schemaVersion"),
    "an unknown kind of panel": lambda dashboard: dashboard["panels"][0].update(type="bar"),
    "a width as text": lambda dashboard: dashboard["panels"][0]["gridPos"].update(w="12"),
    "an unknown option": lambda dashboard: dashboard["panels"][0]["options"].update(direction="horizontal"),
    "an unknown value": lambda dashboard: dashboard["panels"][0]["options"].update(orientation="sideways"),
    "an unknown style": lambda dashboard: dashboard["panels"][1]["fieldConfig"]["defaults"].update(custom={"x": 1}),
}


@pytest.fixture(scope="module")
def modules():
    return MODULES if (MODULES / "@grafana/schema").is_dir() else missing("@grafana/schema")


def test_the_schema_is_that_of_the_grafana_that_compose_runs(modules):
    image = yaml.safe_load((DOCKER.parent / "docker-compose.yml").read_text())["services"]["grafana"]["image"]
    assert image.endswith(":" + json.loads((modules / "@grafana/schema/package.json").read_text())["version"])


def test_the_dashboard_fits_the_schema_and_faulty_copies_do_not(modules, tmp_path):
    dashboards = {name: copy.deepcopy(DASHBOARD) for name in ("shipped", *FAULTS)}
    for name, spoil in FAULTS.items():
        spoil(dashboards[name])
    for name, dashboard in dashboards.items():
        (tmp_path / f"{name}.ts").write_text(f"{TYPES}const dashboard: Checked = {json.dumps(dashboard, indent=1)};")
    (tmp_path / "node_modules").symlink_to(modules)
    flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "preserve", "--lib", "es2020"]
    command = [tool("node"), modules / "typescript/bin/tsc", *flags, *(f"{name}.ts" for name in dashboards)]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert set(re.findall(r"^(.+)\.ts\(\d+,\d+\): error", said, re.M)) == set(FAULTS), said


def test_every_panel_has_its_own_id_and_the_provisioned_source():
    (source,) = yaml.safe_load((DOCKER / "grafana/provisioning/datasources/prometheus.yml").read_text())["datasources"]
    panels = DASHBOARD["panels"]
    assert all(panel["datasource"] == {"type": source["type"], "uid": source["uid"]} for panel in panels)
    assert len({panel["id"] for panel in panels}) == len(panels)
