"""Agent panel content for the dungeon: scores, the agent's remark and its sign statistics."""

from textual.content import Content
from textual.geometry import Size

from tuirl.environments.dungeon.dungeon import ENTRANCE
from tuirl.games.dungeon.controllers import remarks
from tuirl.games.dungeon.controllers.expedition import ExpeditionController
from tuirl.games.dungeon.controllers.menus import get_first_visit_key
from tuirl.games.dungeon.controllers.watch import DungeonWatchController
from tuirl.games.dungeon.views.art import SIGN_SPRITES
from tuirl.learners.dungeon.sign_regression import SignRegression
from tuirl.ui.screens.game.agent_panel import (
    fit_sections,
    rank_in_order,
    render_labeled_value,
    render_section_heading,
)
from tuirl.ui.widgets.text import Renderable, join_lines, justify_line, measure_wrapped_height

NAME_WIDTH = 6


def render_play_panel(controller: ExpeditionController, size: Size) -> Content:
    width, view = size.width, controller.create_policy_view()
    sections = [join_lines(*_render_scores(controller, width))]
    if controller.log.finished:
        sections.append(join_lines(*_render_summary(controller, width)))
        sections += [Content(controller.format_share_text())] * bool(
            controller.environment.daily_date
        )
    else:
        if notice := remarks.get_notice(controller):
            sections.append(Content.styled(notice, "$text-warning"))
        # Pad to a constant height so that later sections do not move between steps.
        remark_text = Content(f"“{remarks.get_remark(controller, view)}”")
        sections.append(remark_text + "\n" * (3 - measure_wrapped_height(remark_text, width)))
    if regression := controller.adapter.compute_sign_regression():
        sections.append(_render_sign_statistics(regression, width))
    available_height = (
        size.height - measure_wrapped_height(fit_sections(size, rank_in_order(sections)), width) - 2
    )
    if len(controller.human_runner.episodes) > 1 and available_height > 0:
        sections.append(
            join_lines(*_render_episode_returns(controller, Size(width, available_height)))
        )
    return fit_sections(size, rank_in_order(sections))


def render_watch_panel(controller: DungeonWatchController, size: Size) -> Content:
    learner, view, width = controller.learner, controller.create_policy_view(), size.width
    if companion := controller.companion:
        regression = (
            companion.compute_combined_regression()
            if learner is companion.explorer
            else companion.regression
        )
        sections, advice = (
            [_render_sign_statistics(regression, width)],
            view.get_advice(controller.state),
        )
        sections += [Content(f"“Door {advice.door + 1} ★. {advice.reason}”")] if advice else []
        return fit_sections(size, rank_in_order(sections))
    rows = [Content("Planned, not learned.")] if learner.is_planner else []
    if view.has_values:
        for door, value in enumerate(view.get_door_values(ENTRANCE), start=1):
            value_text = "?" if value is None else f"{value:,.1f}"
            rows.append(render_labeled_value(f"First room, door {door}", value_text, width))
    if not learner.is_planner:
        rows.append(render_labeled_value("Doors tried", remarks.format_tried_doors(view), width))
        rows.append(render_labeled_value("Lives lived", f"{learner.episodes:,}", width))
    sections = [join_lines(*rows)]
    if not view.dungeon.size and learner.settings["gamma"] == view.dungeon.gamma:
        sections.append(Content("Make it impatient: press o, and set gamma to 0.3."))
    return fit_sections(size, rank_in_order(sections))


def _render_sign_statistics(regression: SignRegression, width: int) -> Content:
    rows = []
    for summary in regression.compute_associations():
        can_fit = len(str(summary)) + 2 <= width
        text = summary.summary if can_fit else summary.summary.replace(" seen", "")
        verdict = Content.styled(text, "" if summary.find else "$text-muted")
        glyph = Content.styled(SIGN_SPRITES[summary.sign].glyphs[0], "bold $text-accent")
        rows.append((glyph + f" {summary.sign}: " + verdict).truncate(width, ellipsis=True))
    return join_lines(render_section_heading("Lore of signs", width), *rows)


def _render_scores(controller: ExpeditionController, width: int) -> list[Renderable]:
    remaining_life_count, life_count = controller.remaining_life_count, controller.episode_count
    hearts = Content.assemble(
        ("♥" * remaining_life_count, "$text-error"),
        ("·" * (life_count - remaining_life_count), "$text-muted"),
    )
    rows: list[Renderable] = [
        justify_line(f"{'Lives':<{NAME_WIDTH}} " + hearts, str(remaining_life_count), width)
    ]
    scores = [("You", controller.human_runner.total_reward, "$text-warning")]
    if controller.is_competitive:
        scores.append(
            (controller.agent_name, controller.rival_runner.total_reward, "$text-primary")
        )
    if controller.name in controller.previous_best_scores:
        scores.append(("Best", controller.previous_best_scores[controller.name], "$text-muted"))
    max_gold, bar_width = max(1, *(gold for _, gold, _ in scores)), width - NAME_WIDTH - 8
    for name, gold, style in scores:
        bar = Content.styled(
            "━" * round(bar_width * max(0, gold) / max_gold) * (len(scores) > 1), style
        )
        label = Content(name).truncate(NAME_WIDTH, ellipsis=True, pad=True)
        rows.append(justify_line(label + " " + bar, Content.styled(f"{gold:,.0f}", "bold"), width))
    return rows


def _render_summary(controller: ExpeditionController, width: int) -> list[Renderable]:
    dungeon, previous_best = controller.environment, controller.best_first_visit_score
    rows: list[Renderable] = [
        render_labeled_value(
            "Best route, on average", f"{controller.optimal_route.gold * dungeon.lives:,.0f}", width
        ),
        render_labeled_value("Your share of that", f"{controller.score_fraction:.0%}", width),
        render_labeled_value(
            "Rooms you found",
            f"{len(controller.explored_map.rooms)} of {len(dungeon.rooms)}",
            width,
        ),
    ]
    achievements = ["A new personal best!"] * (
        controller.name in controller.new_best_names
        and controller.name in controller.previous_best_scores
    )
    if (
        previous_best is not None
        and get_first_visit_key(dungeon.size) in controller.new_best_names
        and controller.score_fraction > previous_best
    ):
        achievements.append("Your best first visit yet!")
    elif previous_best is not None:
        rows.append(render_labeled_value("Your best first visit", f"{previous_best:.0%}", width))
    if not controller.log.rated:
        rows.append(Content.styled("With a hint, it sets no best.", "$text-muted"))
    return rows + [
        Content.styled(f"★ {achievement}", "bold $text-success") for achievement in achievements
    ]


def _render_episode_returns(controller: ExpeditionController, size: Size) -> list[Renderable]:
    """Return a header and the returns of as many recent lives as fit in `size`."""
    columns = [("You", controller.human_runner.returns)]
    if controller.is_competitive:
        columns.append((controller.agent_name[:NAME_WIDTH], controller.rival_runner.returns))
    header = "".join(f"{name:>8}" for name, _ in columns)
    rows: list[Renderable] = [justify_line("Gold by life", header, size.width).stylize("bold")]
    for episode_index in range(len(controller.human_runner.episodes))[-size.height :]:
        row_text = "".join(f"{returns[episode_index]:>8,.0f}" for _, returns in columns)
        rows.append(render_labeled_value(f"Life {episode_index + 1}", row_text, size.width))
    return rows
