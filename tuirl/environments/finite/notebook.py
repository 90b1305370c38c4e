"""The values and policy of a finite MDP, as HTML for Jupyter."""

from html import escape

import numpy as np

from tuirl.array_types import Bools, Floats
from tuirl.environments.finite.figures import create_map_figure
from tuirl.environments.finite.mdp import MdpEnvironment
from tuirl.formatting import format_number
from tuirl.plotting.notebook import render_figure_html, render_table_html

MAX_ROWS, MAX_ACTIONS = 100, 12


def render_q_table_html(
    environment: MdpEnvironment, values: Floats, q: Floats, policy_mask: Bools
) -> str:
    """Return a collapsible table of `values`, `policy_mask` and `q` for up to `MAX_ROWS` states."""
    decision_states, names = (
        np.flatnonzero(environment.mdp.decision_state_mask),
        environment.action_names,
    )
    column_actions = names if len(names) <= MAX_ACTIONS else ()
    rows = [
        (
            environment.get_state_name(state),
            format_number(values[state]),
            ", ".join(names[action] for action in np.flatnonzero(policy_mask[state])[:MAX_ACTIONS]),
            *(
                format_number(q[state, action]) if environment.mdp.legal[state, action] else ""
                for action in range(len(column_actions))
            ),
        )
        for state in decision_states[:MAX_ROWS].tolist()
    ]
    truncation_note = f" in the first {MAX_ROWS} of {len(decision_states):,} states" * (
        len(decision_states) > MAX_ROWS
    )
    table = render_table_html(
        ("state", "V", "policy", *(f"Q: {name}" for name in column_actions)), rows
    )
    open_attribute = " open" * (len(decision_states) <= MAX_ACTIONS)
    return f"<details{open_attribute}><summary>Values{truncation_note}</summary>{table}</details>"


def render_policy_html(
    title: str, environment: MdpEnvironment, values: Floats, q: Floats, policy_mask: Bools
) -> str:
    image_html = render_figure_html(
        lambda: create_map_figure(environment, values, policy_mask, title)
    )
    table_html = render_q_table_html(environment, values, q, policy_mask)
    return f"<p><b>{escape(title)}</b></p>{image_html}{table_html}"
