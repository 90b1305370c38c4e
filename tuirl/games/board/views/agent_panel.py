"""The agent panel of a duel: a remark, the score and the moves, or the numbers behind `v`."""

from textwrap import wrap

from textual.content import Content
from textual.geometry import Size

from tuirl.formatting import format_long_count, format_progress_bar, format_quantity
from tuirl.games.board.controllers.analysis import MoveAnalysis
from tuirl.games.board.controllers.duel import DuelController
from tuirl.games.board.controllers.learning_result import LearningResult
from tuirl.games.board.controllers.menus import GHOST_KEY
from tuirl.games.board.controllers.remarks import create_greeting, format_owned_move
from tuirl.games.board.controllers.sharing import FRIEND_KEY
from tuirl.games.board.controllers.tricks import list_tricks
from tuirl.games.board.views.base import render_description, style_muted
from tuirl.games.board.views.graph import render_score_chart
from tuirl.games.board.views.pieces import SIDE_COLOURS
from tuirl.games.board.views.renderer import create_renderer
from tuirl.ui.screens.game.agent_panel import (
    RankedSection,
    fit_sections,
    render_labeled_value,
    render_section_heading,
)
from tuirl.ui.widgets.text import Renderable, measure_wrapped_height

RESULT_GLYPHS = {1: "█", 0: "▄", -1: "▁"}
EQUAL_REPLIES_MESSAGE = "All your moves look alike to me."
MIN_REMARK_LOG_HEIGHT, LOG_INDENT = 20, 8
"""The height from which the move log includes earlier remarks, and their indentation."""
MIN_EXPANDED_HEIGHT = 28
"""The panel height from which lists have more rows and the chart is taller."""


def render_duel_panel(controller: DuelController, size: Size) -> Content:
    width, trainer = size.width, controller.post_game_trainer
    is_expanded = size.height >= MIN_EXPANDED_HEIGHT
    is_between_games = controller.log.finished or (
        not controller.human_plies and controller.is_competitive
    )
    sections: list[RankedSection] = [(0, _render_current_remark(controller, width))]
    if rule := controller.tutorial.get_rule(controller.game):
        heading = render_section_heading("How to play", width)
        sections.append((0, [heading, Content.styled(rule.text, "$text-warning")]))
    sections.append((1, _render_guess(controller)))
    if is_between_games and not controller.jobs.is_learning:
        if trainer.learning_result and trainer.remark and not controller.log.finished:
            sections.append((2, [render_section_heading("Last game", width), trainer.remark.text]))
        sections.append((4, _render_refutation(trainer.learning_result)))
        next_game_remarks = trainer.iter_next_game_remarks()
        sections.append(
            (1, [Content.styled(text, "$text-warning") for _, text in next_game_remarks])
        )
    if controller.should_show_values:
        sections += _render_numbers(controller, width, is_expanded)
    sections.append((1, _render_stats(controller, width)))
    if not controller.log.finished and (is_expanded or not controller.human_plies):
        sections.append((3, render_description(controller.environment, width)))
    sections.append((5, _render_results(controller, width)))
    if is_between_games:
        sections.append((6, _render_beaten_generations(controller, 6 if is_expanded else 3, width)))
    used_height = measure_wrapped_height(fit_sections(size, sections), width)
    sections.append((7, _render_move_log(controller, Size(width, size.height - used_height - 1))))
    if is_expanded:
        sections += [(8, _render_goal(controller, width)), (9, _render_legend(controller, width))]
    return fit_sections(size, sections)


def _render_guess(controller: DuelController) -> list[Renderable]:
    """Render the guess at the human's latest move, or the trap that it fell into, and the count."""
    game, guess_log, rows = controller.game, controller.guess_log, list[Renderable]()
    for ply in controller.human_plies[-1:]:
        if trap_text := guess_log.describe_trap(game, ply):
            rows.append(Content.styled(trap_text, "$text-warning"))
        elif guess_text := guess_log.describe_guess(game, ply):
            rows.append(guess_text)
    if count_text := guess_log.describe_count(game):
        rows.append(style_muted(count_text))
    return rows


def _render_goal(controller: DuelController, width: int) -> list[Renderable]:
    if controller.opponent.losing_line_count == 0 or not controller.is_competitive:
        return []
    rows: list[Renderable] = [
        render_section_heading("Your goal", width),
        "Beat as many generations as you can.",
        style_muted(
            "Your rival learns from every game, and each win of yours sends it off to study. "
            "You take turns at moving first."
        ),
    ]
    if game_count := controller.stats.remaining_placement_count:
        rows.append(
            style_muted(f"Your rating shows after {format_quantity(game_count, 'more game')}.")
        )
    return rows


def _render_legend(controller: DuelController, width: int) -> list[Renderable]:
    entries = [
        *create_renderer(controller.environment).legend,
        ("g", "a hint, marked ★; the game sets no score"),
        ("v", "its values, and the moves that it weighed"),
        ("m", "how strong it plays"),
        (GHOST_KEY, "your ghost: its model of you"),
        (FRIEND_KEY, "two players, or a game from text"),
        ("b", "another board"),
        ("x", "start again with a blank rival"),
    ]
    rows = [Content.assemble((f"{key:^4} ", "bold"), style_muted(text)) for key, text in entries]
    return [render_section_heading("Marks and keys", width), *rows]


def _render_current_remark(controller: DuelController, width: int) -> list[Renderable]:
    trainer, remark = controller.post_game_trainer, None
    if controller.jobs.is_learning:
        return _render_training_progress(controller, width)
    is_new_self_play = trainer.remark and not (trainer.learning_result or controller.human_plies)
    if controller.log.finished or (is_new_self_play and not controller.game.moves):
        remark = controller.get_result_remark()
    elif controller.remarks:
        ply = max(controller.remarks)
        if ply < len(controller.game.moves) - 1:  # The position has changed since.
            return [style_muted(controller.remarks[ply].text)]
        remark = controller.remarks[ply]
    elif not trainer.learning_result:
        remark = create_greeting(controller.agent.episodes, controller.tally.game_count)
    return [Content.styled(remark.text, "bold")] if remark else []


def _render_move_log(controller: DuelController, size: Size) -> list[Renderable]:
    """Render as many of the latest moves as fit in `size`, each above its earlier remark."""
    game, rows = controller.game, list[Renderable]()
    current_ply = None if controller.log.finished else max(controller.remarks, default=None)
    should_show_remarks = size.height >= MIN_REMARK_LOG_HEIGHT
    for ply in reversed(range(len(game.moves))):
        side = int(ply % 2 != controller.human_index)
        entry = Content.assemble(
            style_muted(f"{ply + 1:>3} "),
            (("you ", "me  ")[side], SIDE_COLOURS[side]),
            format_owned_move(game.environment, game.moves[ply]),
        )
        lines: list[Renderable] = [entry]
        if should_show_remarks and ply in controller.remarks and ply != current_ply:
            text_lines = wrap(controller.remarks[ply].text, max(1, size.width - LOG_INDENT))
            lines += [style_muted(" " * LOG_INDENT + line) for line in text_lines]
        if len(rows) + len(lines) >= size.height:
            break
        rows = [*lines, *rows]
    return [render_section_heading("Moves", size.width), *rows] if rows else []


def _render_numbers(
    controller: DuelController, width: int, is_expanded: bool
) -> list[RankedSection]:
    max_rows, analysis = 6 if is_expanded else 3, controller.analysis
    sections: list[RankedSection] = []
    if analysis and not controller.log.finished:
        has_searched = controller.opponent.search_seconds > 0
        sections.append((0, _render_move_values(analysis, has_searched, max_rows, width)))
        sections.append((3, _render_expected_line(analysis, max_rows, width)))
    elif result := controller.post_game_trainer.learning_result:
        sections.append((0, _render_learning_numbers(result, width)))
    sections.append((2, _render_expected_scores(controller, width, 5 if is_expanded else 3)))
    return sections


def _render_learning_numbers(result: LearningResult, width: int) -> list[Renderable]:
    rows: list[Renderable] = []
    if result.value_change:
        ply, before, after = result.value_change
        label = (
            f"Move {ply + 1}, {format_owned_move(result.game.environment, result.game.moves[ply])}"
        )
        rows.append(render_labeled_value(label, f"{before:.2f} → {after:.2f}", width))
    if game_count := result.self_play_game_count:
        rows.append(render_labeled_value("Games against myself", f"{game_count:,}", width))
    return [render_section_heading("I learned", width), *rows] if rows else []


def _render_training_progress(controller: DuelController, width: int) -> list[Renderable]:
    progress = controller.opponent.progress
    if not progress or progress.fraction >= 1:
        return ["I am going over the game…"]
    progress_bar = Content.styled(format_progress_bar(progress.fraction, width), SIDE_COLOURS[1])
    rows: list[Renderable] = [render_section_heading("Studying", width), progress_bar]
    rows.append(f"Playing myself: {format_quantity(progress.game_count, 'game')}")
    if progress.state is not None:
        renderer = create_renderer(controller.environment)
        rows += renderer.render_mini_board(progress.state, controller.human_index, {})
    return rows


def _render_refutation(result: LearningResult | None) -> list[Renderable]:
    """Render the position of `result` in which the agent has found a better move."""
    if not (result and (refutation := result.refutation)):
        return []
    rows = create_renderer(result.game.environment).render_mini_board(
        result.game.copy_at_ply(len(refutation.opening)).state,
        1 - result.player_index,
        {refutation.was: "?", refutation.now: "★"},
    )
    return [*rows, style_muted("? I took · ★ I would take")] if rows else []


def _render_expected_scores(
    controller: DuelController, width: int, height: int
) -> list[Renderable]:
    expected_scores = (
        controller.expected_scores
        + [controller.game.get_score(controller.human_index)] * controller.game.is_terminal
    )
    if len(expected_scores) < 2:
        return []
    heading = render_section_heading(
        f"I give you {expected_scores[-1]:.0%}"
        if not controller.game.is_terminal
        else "How it went",
        width,
    )
    return [
        heading,
        *render_score_chart(expected_scores, max(len(expected_scores), 8), width, height, {}),
    ]


def _render_beaten_generations(
    controller: DuelController, max_rows: int, width: int
) -> list[Renderable]:
    """Render up to `max_rows` of the generations that the human has beaten, latest first."""
    wins_by_generation = {
        win.generation: win
        for win in reversed(controller.stats.wins)
        if win.is_unassisted and win.game_number
    }
    rows: list[Renderable] = [
        render_labeled_value(
            f"Generation {win.generation}",
            win.trick.name if win.trick else f"game {win.game_number}",
            width,
        )
        for win in [*wins_by_generation.values()][:max_rows]
    ]
    return [render_section_heading("You have beaten", width), *rows] if rows else []


def _render_move_values(
    analysis: MoveAnalysis, has_searched: bool, max_rows: int, width: int
) -> list[Renderable]:
    values, format_move = analysis.move_values, analysis.previous_position.environment.format_move
    other_moves = sorted(values.keys() - {analysis.move}, key=lambda move: (-values[move], move))
    moves = sorted([analysis.move, *other_moves[: max_rows - 1]], key=lambda move: -values[move])
    name_width = max(len(format_move(move).removeprefix("the ")) for move in moves)
    rows: list[Renderable] = [
        render_section_heading("Before looking ahead" if has_searched else "I weighed", width)
    ]
    for move in moves:
        is_played = move == analysis.move
        label = (
            f"{' ▸'[is_played]}{format_move(move).removeprefix('the '):<{name_width}} "
            f"{values[move]:.2f} "
        )
        row = label + "━" * round(values[move] * (width - len(label)))
        rows.append(
            Content.styled(row, f"bold {SIDE_COLOURS[1]}") if is_played else style_muted(row)
        )
    return rows


def _render_expected_line(analysis: MoveAnalysis, max_rows: int, width: int) -> list[Renderable]:
    rows: list[Renderable] = [render_section_heading("I expect", width)]
    format_move, line = (
        analysis.previous_position.environment.format_move,
        analysis.expected_line[:max_rows],
    )
    for index, move in enumerate(line):
        is_winning_move = (
            index == len(line) - 1 and analysis.game.copy_with_moves(*line).winner is not None
        )
        player_label = (("you ", "me  ")[index % 2], SIDE_COLOURS[index % 2])
        rows.append(
            Content.assemble(
                player_label, format_move(move).removeprefix("the "), ", to win" * is_winning_move
            )
        )
    fallback_message = (
        "All your moves look lost to me."
        if analysis.expected_score > 0.98
        else EQUAL_REPLIES_MESSAGE
    )
    return rows if line else [*rows, style_muted(fallback_message)]


def _render_stats(controller: DuelController, width: int) -> list[Renderable]:
    stats, opponent, previous_line_count = (
        controller.stats,
        controller.opponent,
        controller.post_game_trainer.previous_losing_line_count,
    )
    high_score_text = f" (best {stats.high_score})" * (
        stats.high_score > stats.beaten_generation_count
    )
    score = Content.assemble((str(stats.beaten_generation_count), "bold"), high_score_text)
    rows: list[Renderable] = [render_labeled_value("Generations beaten", score, width)]
    if opponent.losing_line_count is not None:
        change = (
            ""
            if previous_line_count in (None, opponent.losing_line_count)
            else f"{format_long_count(previous_line_count or 0)} → "
        )
        rows.append(
            render_labeled_value(
                "Ways to beat me", f"{change}{format_long_count(opponent.losing_line_count)}", width
            )
        )
    human_rating_text = "?" if stats.remaining_placement_count else f"{stats.rating.rating:.0f}"
    ratings = f"you {human_rating_text} · me {opponent.current_rating or '…'}"
    rows += [render_labeled_value("Rating", ratings, width)] * controller.is_competitive
    is_won = controller.duel_result and controller.duel_result.result > 0
    if (reason := controller.no_score_reason) and (is_won or not controller.log.finished):
        subject = "That win added" if is_won else "A win adds"
        rows.append(Content.styled(f"{subject} nothing to your score: {reason}.", "$text-warning"))
    return rows


def _render_results(controller: DuelController, width: int) -> list[Renderable]:
    rows: list[Renderable] = []
    if tricks := list_tricks(controller.environment):
        rows.append(
            render_labeled_value(
                "Trophies", f"{len(controller.stats.trophies)} of {len(tricks)}", width
            )
        )
    if recent_results := controller.tally.recent[-max(1, width - 14) :]:
        sparkline = Content.styled(
            "".join(RESULT_GLYPHS[result] for result in recent_results), SIDE_COLOURS[0]
        )
        rows.append(render_labeled_value("Your results", sparkline, width))
    return rows
