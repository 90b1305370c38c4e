"""Checks the paths, names and layers on docs/reference/architecture.md against the source."""

import re
import tomllib
from pathlib import Path
from pkgutil import resolve_name

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "tuirl"
PAGE_TEXT = (ROOT / "docs" / "reference" / "architecture.md").read_text("utf-8")
CODE_SPANS = sorted(set(re.findall(r"(?<!`)`([^`\n]+)`(?!`)", PAGE_TEXT)))
SOURCES = {path: path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}


def find_classes(class_name):
    for path, source in SOURCES.items():
        if re.search(rf"^class {class_name}\b", source, re.M):
            module_name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            yield resolve_name(f"{module_name}:{class_name}")


def has_member(cls, name):
    return hasattr(cls, name) or name in cls.__annotations__


def test_paths_exist():
    paths = [span for span in CODE_SPANS if "/" in span and span != "tuirl/"]
    assert paths
    assert [path for path in paths if not (PACKAGE / path).exists()] == []


def test_qualified_names_exist():
    names = [span.split(".") for span in CODE_SPANS if re.fullmatch(r"[A-Z]\w+\.\w+", span)]
    assert names
    assert [
        (class_name, member_name)
        for class_name, member_name in names
        if not any(has_member(cls, member_name) for cls in find_classes(class_name))
    ] == []


def test_unqualified_names_occur_in_source():
    identifiers = {name for source in SOURCES.values() for name in re.findall(r"\w+", source)}
    assert {span for span in CODE_SPANS if span.isidentifier()} - identifiers == set()


def test_layer_table_matches_import_contract():
    configuration = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    expected_layers = configuration["tool"]["importlinter"]["contracts"][0]["layers"]
    table = PAGE_TEXT.split("## Layers")[1].split("\n## ")[0]
    layers = re.findall(r"^\| `(.+?)` \|", table, re.M)
    assert [layer.replace("`, `", " | ") for layer in layers] == expected_layers
