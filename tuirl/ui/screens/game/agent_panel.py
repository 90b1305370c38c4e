"""The layout of the agent panel, and the sections that all games share, such as the inspector."""

from collections.abc import Iterable, Sequence

import numpy as np
from textual.content import Content
from textual.geometry import Size

from tuirl.agents.agent import Agent
from tuirl.formatting import format_compact_number, format_progress_bar
from tuirl.learners.base import UpdateDescription
from tuirl.ui.widgets.text import Renderable, join_lines, justify_line, measure_wrapped_height
lazy from tuirl.gameplay.policy_view import PolicyView
lazy from tuirl.plotting.terminal import render_learning_curve

type RankedSection = tuple[int, Sequence[Renderable]]
"""A rank and the lines of a section. Lower ranks take priority."""

OPTIONAL_SECTION_RANK = 4
"""A section of this rank or higher is included only if the blank separator lines also fit, and
only if every earlier section of the same rank is included.
"""


def fit_sections(size: Size, sections: Iterable[RankedSection]) -> Content:
    """Join the non-empty `sections` that fit in `size`, in their original order.

    The first section of the lowest rank is always included.
    """
    ranked_sections = [(rank, join_lines(*lines)) for rank, lines in sections if lines]
    available_height, kept_indices, omitted_rank = size.height, set[int](), None
    for index, (rank, section) in sorted(enumerate(ranked_sections), key=lambda item: item[1][0]):
        height, is_optional = (
            measure_wrapped_height(section, size.width),
            rank >= OPTIONAL_SECTION_RANK,
        )
        can_fit = height + len(kept_indices) * is_optional <= available_height
        if not kept_indices or (can_fit and rank != omitted_rank):
            available_height -= height
            kept_indices.add(index)
        elif is_optional:
            omitted_rank = rank
    separator = "\n\n" if available_height >= len(kept_indices) - 1 else "\n"
    return Content(separator).join(ranked_sections[index][1] for index in sorted(kept_indices))


def rank_in_order(sections: Iterable[Renderable]) -> list[RankedSection]:
    """Rank `sections` so that `fit_sections` keeps the longest prefix that fits."""
    return [(OPTIONAL_SECTION_RANK, [section]) for section in sections]


def render_section_heading(title: str, width: int) -> Content:
    """Return `title` followed by a horizontal line, `width` cells wide in total."""
    return Content.assemble((title, "bold"), (" " + "─" * (width - len(title) - 1), "$text-muted"))


def render_labeled_value(label: str, value: Renderable, width: int) -> Content:
    """Return a line of `width` cells with `label` left-aligned and `value` right-aligned."""
    return justify_line(Content.styled(label, "$text-muted"), value, width)


def render_update_inspector(update: UpdateDescription | None, width: int) -> Content:
    if update is None:
        return join_lines(render_section_heading("Last update", width), "None to show yet.")
    move_descriptions = {
        True: "exploratory move",
        False: "not exploratory",
        None: "an earlier move",
    }
    move_description = move_descriptions[update.is_exploratory]
    return join_lines(
        render_section_heading("Last update", width),
        Content.styled(update.entry_label, "bold"),
        Content.styled(update.formula, "$text-muted"),
        f"  = {update.substituted_formula}",
        Content.assemble(
            f"  {update.old_value:.4g} → ", (f"{update.new_value:.4g}", "bold $text-accent")
        ),
        move_description
        if update.visit_count is None
        else f"visit {update.visit_count:,} · {move_description}",
    )


def render_action_values(view: PolicyView, state: int, size: Size) -> Content:
    """Return a bar chart of an MDP agent's action values in `state`, with greedy actions marked."""
    environment, values, best_action_mask = (
        view.learner.environment,
        view.get_action_values(state),
        view.policy[state],
    )
    title = render_section_heading(
        f"At {environment.get_state_name(state)}"[: max(0, size.width - 2)], size.width
    )
    if not view.get_learned_mask(np.array(state)):
        return join_lines(title, "I know nothing of this yet.")
    if not view.has_values:
        return join_lines(
            title,
            "I keep no values. Here I choose "
            f"{environment.action_names[best_action_mask.argmax()]}.",
        )
    max_row_count = max(1, size.height - 1)
    visible_actions = sorted(sorted(values, key=lambda action: -values[action])[:max_row_count])
    min_value, max_value = min(values.values()), max(values.values())
    label_width = min(
        size.width, 9 + max(len(environment.action_names[action]) for action in visible_actions)
    )
    rows = []
    for action in visible_actions:
        label = f"{' ▸'[int(best_action_mask[action])]}{environment.action_names[action]}"
        fraction = (values[action] - min_value) / (max_value - min_value or 1)
        row = justify_line(label, format_compact_number(values[action], 6), label_width)
        row += f" {format_progress_bar(fraction, max(0, size.width - label_width - 1))}"
        rows.append(row.stylize("bold $text-accent" if best_action_mask[action] else "$text-muted"))
    return join_lines(title, *rows)


def render_curve_panel(agent: Agent, size: Size) -> Content:
    evaluation = agent.latest_summary
    chart_lines = render_learning_curve(
        agent.history,
        evaluation.best if evaluation else None,
        size.width,
        size.height - 2,
        evaluation.margin if evaluation else None,
    )
    evaluation = agent.recent_summary
    summary = Content(evaluation.summary if evaluation else "")
    if evaluation and evaluation.solved:
        summary = Content.assemble(("✓ ", "bold $text-success"), summary)
    return join_lines(
        render_section_heading(
            f"{agent.learner.labels.present_participle.capitalize()} curve", size.width
        ),
        summary,
        Content.styled("\n".join(chart_lines), "$text-primary"),
    )
