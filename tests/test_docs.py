"""Runs the manual's examples. Only code blocks marked `sh` or `python` are executed."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = sorted(ROOT.glob("docs/**/*.md"))


def extract_code_blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def extract_anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if extract_code_blocks(page)], ids=lambda p: p.stem
)
def test_manual_page_examples_run_in_order(page, run_cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code in extract_code_blocks(page):
        if language == "python" and (file_match := re.match(r"# (\S+\.py)\n", code)):
            Path(file_match[1]).parent.mkdir(exist_ok=True)
            Path(file_match[1]).write_text(code, "utf-8")
            continue
        if language == "python":
            exec(code, namespace)
            continue
        for line in code.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert program == "tuirl"
            outcome = run_cli(shlex.join(arguments))
            assert outcome.exit_code == ("# exits with 1" in line), (line, outcome.stderr)


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.stem)
def test_manual_links_resolve(page):
    for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in extract_anchors(target), (path, anchor)


def test_ci_runs_readme_test_command():
    (_, _), (_, command) = extract_code_blocks(ROOT / "README.md")[:2]
    assert "pytest" in command
    assert command.strip() in (ROOT / ".ci" / "run").read_text("utf-8")
