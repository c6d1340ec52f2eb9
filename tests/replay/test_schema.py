"""The JSON Schema and the code have the same fields and values, and records.md names them all."""

import functools
import json
import re

import pytest

from tests.common import check_schema
from tools.rig.processes import ROOT, gcbpf

DEFINITIONS = json.loads((ROOT / "docs/records.schema.json").read_text())["$defs"]
TYPES = re.findall(r"^RECORD\(\w+, (\w+)", (ROOT / "user/model/records.def").read_text(), re.M)
PLAIN = {"integer": 1, "number": 1, "string": "x", "boolean": True}
TURNS = 40  # more than any list of values has


def resolved(node):
    if "$ref" in node:
        return resolved(functools.reduce(dict.get, node["$ref"].split("/")[2:], DEFINITIONS))
    return resolved(node["anyOf"][0]) if "anyOf" in node else node


def example(node, turn):
    """With every field that the schema allows. Of a list of values, each turn takes the next."""
    node = resolved(node)
    if "const" in node or "enum" in node:
        values = [value for value in node.get("enum", [node.get("const")]) if value is not None]
        return values[turn % len(values)]
    if "properties" in node:
        return {name: example(field, turn) for name, field in node["properties"].items()}
    if "additionalProperties" in node:
        name = example(node.get("propertyNames", {"type": "string"}), turn)
        return {name: example(node["additionalProperties"], turn)}
    if "prefixItems" in node:
        return [example(item, turn) for item in node["prefixItems"]]
    if "items" in node:
        return [example(node["items"], turn)]
    kind = node["type"] if isinstance(node["type"], str) else node["type"][0]
    return "2030-01-01T00:00:00.000000000Z" if "pattern" in node else PLAIN[kind]


def leaves(value, path=""):
    if isinstance(value, dict):
        return {leaf for name in value for leaf in leaves(value[name], f"{path}.{name}")}
    if isinstance(value, list):
        return {leaf for item in value for leaf in leaves(item, path)}
    return {(path, value)}


@pytest.mark.parametrize("kind", TYPES)
def test_all_that_the_schema_allows_is_kept_and_nothing_else_is_written(kind):
    given = [example(DEFINITIONS[kind], turn) for turn in range(TURNS)]
    for turn, record in enumerate(given if kind != "header" else []):
        record["jvm_id"] = str(turn)  # or they would count as one
    result = gcbpf("report", "-", "--json", input="".join(json.dumps(r) + "\n" for r in given))
    assert (result.returncode, result.stderr) == (0, "")
    written = list(map(json.loads, result.stdout.splitlines()))
    check_schema(written)
    # A culprit has only the fields of its cause, so all turns count together.
    dropped = {path for path, _ in leaves(given) - leaves(written)}
    # An open pause in a summary does not say again whose it is.
    assert {p for p in dropped if not re.match(r"\.open_pauses\.(type|jvm|pid|time)", p)} == set()


@pytest.mark.parametrize(
    "table, name",
    [
        ("causes", "cause"),
        ("findings", "finding"),
        ("activities", "activity"),
        ("holdups", "holdup_kind"),
    ],
)
def test_the_schema_has_every_code(table, name):
    codes = re.findall(
        r'^[A-Z]+\(\w+, "(\w+)"', (ROOT / f"user/model/{table}.def").read_text(), re.M
    )
    assert set(codes) == set(DEFINITIONS[name]["enum"]) - {None}


def enums_in(node):
    if isinstance(node, dict) and "enum" in node:
        return [set(node["enum"]) - {None}]
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else []
    return [values for child in children for values in enums_in(child)]


def test_the_schema_has_every_other_value_and_every_field_of_a_culprit():
    tables = re.findall(r'_names\[\] = \{("[^}]*)\}', (ROOT / "user/model/record.c").read_text())
    # A pause without a collection has the kind "none" in metrics only.
    values = [set(re.findall(r'"(\w+)"', table)) - {"none"} for table in tables]
    assert len(values) > 5 and [v for v in values if v not in enums_in(DEFINITIONS)] == []
    blamed = re.findall(r"(?<!define )\bBLAME\((\w+)", (ROOT / "user/model/schema.c").read_text())
    assert blamed and set(blamed) <= set(DEFINITIONS["culprit"]["properties"])


def test_the_manual_names_every_field():
    manual = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("records", "verdicts"))
    paths = {path for kind in TYPES for path, _ in leaves(example(DEFINITIONS[kind], 0))}
    names = {name for path in paths for name in path.split(".")} - {"", "x", "copy", "gc_work"}
    assert len(names) > 150 and {name for name in names if f"`{name}`" not in manual} == set()
