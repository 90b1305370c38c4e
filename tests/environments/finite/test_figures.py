import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter

from tuirl import TuirlError
from tuirl.environments.base import resolve_environment
from tuirl.environments.finite.figures import create_map_figure
from tuirl.plotting.figure import save_figure
from tuirl.plotting.notebook import render_table_html


@pytest.fixture(scope="module")
def map_figure():
    policy_mask = np.array([[0, 1, 0, 0], [1, 0, 0, 1], [1, 1, 1, 1], [1, 1, 1, 1]], bool)
    return create_map_figure(
        resolve_environment(["S..G"]), np.array([0.25, 0.5, 0.75, 9]), policy_mask, "$a_[b$"
    )


def test_map_draws_arrow_per_best_action_unless_all_tie(map_figure):
    arrows = map_figure.axes[0].collections[0]
    assert np.sign([arrows.U, arrows.V]).T.tolist() == [[1, 0], [0, -1], [-1, 0]]
    assert arrows.X.round().tolist() == [0, 1, 1]
    assert [text.get_text() for text in map_figure.axes[0].texts] == [
        "0.25",
        "S",
        "0.50",
        "0.75",
        "G",
    ]


@pytest.mark.parametrize(
    ("filename", "signature"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_save_figure_selects_format_by_suffix(map_figure, tmp_path, filename, signature):
    save_figure(map_figure, tmp_path / filename)
    assert (tmp_path / filename).read_bytes().startswith(signature)


@pytest.mark.parametrize(
    ("filename", "expected_message"), [("a.gif", "picture format"), ("no/a.svg", "cannot write")]
)
def test_save_figure_rejects_invalid_path(map_figure, tmp_path, filename, expected_message):
    with pytest.raises(TuirlError, match=expected_message):
        save_figure(map_figure, tmp_path / filename)


def test_figure_displays_in_notebook_without_pyplot(map_figure):
    assert DisplayFormatter().format(map_figure)[0]["image/png"].startswith(b"\x89PNG")


def test_render_table_html_escapes_text():
    assert "<script>" not in render_table_html(["<script>"], [["<script>"]], "<script>")
