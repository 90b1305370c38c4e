"""Figures and notebook HTML for an agent."""

import os
from collections.abc import Iterable, Iterator, Mapping

lazy from matplotlib.figure import Figure, SubFigure

from tuirl.agents.budget import Budget
from tuirl.agents.evaluation_schedule import add_final_curve_point
from tuirl.agents.specs import format_assignments
from tuirl.agents.state import AgentState
from tuirl.environments.finite.figures import compute_map_size, draw_map
from tuirl.environments.finite.notebook import render_q_table_html
from tuirl.errors import UsageError
from tuirl.formatting import format_duration, format_short_quantity
from tuirl.learners.policy_table import PolicyTable
from tuirl.plotting import figure as paper
from tuirl.plotting import notebook, progress
from tuirl.plotting.curves import draw_curves
from tuirl.plotting.plot import build_learning_curve
from tuirl.settings import filter_displayed_settings

CURVE_HEIGHT = 3.0


def _format_title(agent: AgentState) -> str:
    return (
        f"{agent.entry.name} in {agent.world.name}, after "
        f"{format_short_quantity(agent.steps, 'step')}"
    )


def _draw_policy(subfigure: SubFigure, policy: PolicyTable) -> None:
    draw_map(subfigure, policy.environment, policy.compute_state_values(), policy.greedy_mask)


def plot_agent(agent: AgentState, path: str | os.PathLike[str] | None = None) -> Figure:
    """Plot the values, policy and learning curve of `agent`, where available; save to `path` if
    given.
    """
    add_final_curve_point(agent)
    if not agent.history:
        agent.add_curve_point()
    policy = agent.learner.get_mdp_policy()
    width, height = compute_map_size(policy.environment) if policy else (7, 0)
    has_curve = len(agent.history) > 1 or not policy
    heights = [panel_height for panel_height in (height, CURVE_HEIGHT * has_curve) if panel_height]
    with paper.create_figure(width, sum(heights) + 0.3, _format_title(agent)) as figure:
        subfigures = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        if policy:
            _draw_policy(subfigures[0], policy)
        if has_curve:
            optimal_score = agent.latest_summary.best if agent.latest_summary else None
            axes = subfigures[-1].subplots()
            draw_curves(
                axes,
                build_learning_curve(
                    agent.history,
                    optimal_score,
                    agent.evaluator.metric_name,
                    agent.latest_summary.margin if agent.latest_summary else None,
                ),
            )
            axes.legend()
    if path is not None:
        paper.save_figure(figure, path)
    return figure


def plot_policies(agents: Mapping[str, AgentState]) -> Figure:
    """Plot the values and policies of `agents`, which share one MDP, each under its label."""
    policies = {
        label: policy
        for label, agent in agents.items()
        if (policy := agent.learner.get_mdp_policy())
    }
    if not policies:
        raise UsageError("only a policy in an MDP with a table can be drawn")
    environment = next(iter(policies.values())).environment
    width, height = compute_map_size(environment)
    with paper.create_figure(
        width, (height + 0.3) * len(policies) + 0.3, environment.name
    ) as figure:
        subfigures = figure.subfigures(len(policies), squeeze=False)[:, 0]
        for subfigure, (label, policy) in zip(subfigures, policies.items(), strict=True):
            episode_text = format_short_quantity(agents[label].episodes, "episode")
            subfigure.suptitle(f"{label}, after {episode_text}", fontsize=10)
            _draw_policy(subfigure, policy)
    return figure


def render_agent_html(agent: AgentState) -> str:
    image_html = notebook.render_figure_html(lambda: plot_agent(agent))
    summary = agent.recent_summary
    settings = format_assignments(filter_displayed_settings(agent.settings, agent.entry.settings))
    rows = [
        ("trained", f"{agent.episodes:,} episodes in {format_duration(agent.seconds)}"),
        ("strength", "solved; " * bool(summary.solved) + summary.summary if summary else "?"),
        ("settings", " ".join(settings)),
    ]
    html = notebook.render_table_html((), rows, _format_title(agent)) + image_html
    if (policy := agent.learner.get_mdp_policy()) and policy.q is not None:
        html += render_q_table_html(
            policy.environment, policy.compute_state_values(), policy.q, policy.greedy_mask
        )
    return html


def wrap_with_progress(agent: AgentState, budget: Budget, slices: Iterable[None]) -> Iterator[None]:
    """Wrap `slices` so that a notebook displays the progress toward `budget`."""
    seconds, steps, episodes = agent.seconds, agent.steps, agent.episodes

    def get_progress() -> tuple[float | None, str]:
        usage = agent.seconds - seconds, agent.steps - steps, agent.episodes - episodes
        summary_text = f"; {summary.summary}" if (summary := agent.recent_summary) else ""
        message = (
            f"{format_short_quantity(usage[1], 'step')} in "
            f"{format_duration(usage[0])}{summary_text}"
        )
        return budget.compute_progress(*usage), message

    return progress.iterate_with_progress(slices, get_progress)
