import sys
from types import SimpleNamespace

import numpy as np
import pytest

from tuirl import Agent, UsageError
from tuirl.agents import display
from tuirl.agents.budget import Budget
from tuirl.agents.training_loop import train_in_slices
from tuirl.plotting import progress


@pytest.fixture(scope="module")
def trained_agent():
    agent = Agent.create("maze:4x3", seed=1)
    agent.train(steps=20_000)
    return agent


def test_plot_shows_state_values_and_learning_curve(trained_agent):
    map_axes, _, curve_axes = display.plot_agent(trained_agent).axes
    plotted_values = map_axes.images[0].get_array().filled(np.nan).ravel()
    decision_state_mask = trained_agent.world.mdp.decision_state_mask
    assert (
        plotted_values[decision_state_mask].tolist()
        == trained_agent.q.max(axis=1)[decision_state_mask].tolist()
    )
    assert np.isnan(plotted_values[~decision_state_mask]).all()
    points = curve_axes.lines[0].get_xydata()
    assert points[~np.isnan(points[:, 0])].tolist() == [
        [point.steps, point.score] for point in trained_agent.history
    ]


def test_agent_html_contains_table_and_image(trained_agent):
    html = display.render_agent_html(trained_agent)
    assert "q-learning in maze:4x3, after 20k steps" in html
    assert "data:image/png" in html
    assert f"<td>(2,0)</td><td>{trained_agent.q[8].max():.4g}</td>" in html


def test_missing_matplotlib_fails_plot_but_keeps_html_tables(trained_agent, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(UsageError, match=r"^pictures need matplotlib.*tuirl\[plot\]$"):
        display.plot_agent(trained_agent)
    html = display.render_agent_html(trained_agent)
    assert "need matplotlib" in html
    assert "<td>(2,0)</td>" in html


def test_notebook_training_displays_progress_then_summary(monkeypatch):
    bundles = []

    def record_bundle(bundle, raw):
        bundles.append(bundle)

    handle = SimpleNamespace(display=record_bundle, update=record_bundle)
    ipython_stub = SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None))
    monkeypatch.setitem(sys.modules, "IPython", ipython_stub)
    monkeypatch.setitem(
        sys.modules, "IPython.display", SimpleNamespace(DisplayHandle=lambda: handle)
    )
    monkeypatch.setattr(progress, "INITIAL_DELAY_SECONDS", 0)
    agent, budget = Agent.create("maze:4x3", seed=1), Budget(steps=5000)
    list(display.wrap_with_progress(agent, budget, train_in_slices(agent, budget)))
    assert bundles[0]["text/html"].startswith('<progress value="0.0')
    assert bundles[-1]["text/plain"].startswith("5,000 steps in ")
