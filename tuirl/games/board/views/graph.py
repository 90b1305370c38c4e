"""The bar chart of expected scores in the agent panel."""

from collections.abc import Container, Mapping, Sequence

from textual.content import Content

from tuirl.games.board.views.base import style_muted
from tuirl.games.board.views.cell_buffer import MUTED_STYLE
from tuirl.games.board.views.pieces import SIDE_COLOURS

BAR_GLYPHS = " ▁▂▃▄▅▆▇█"
OPINION_GLYPH, UNKNOWN_GLYPH = "░", "·"
AXIS_WIDTH = 5


def render_score_chart(
    expected_scores: Sequence[float | None],
    slot_count: int,
    width: int,
    height: int,
    markers: Mapping[int, str],
    opinion_indices: Container[int] = (),
) -> list[Content]:
    """Render `expected_scores` as bars on an axis of `slot_count` slots, with `markers` below by
    index. An unknown score is a dot, and the bars at `opinion_indices` are shaded.
    """
    available_width = max(1, width - AXIS_WIDTH)
    column_count = (
        available_width - available_width % slot_count
        if available_width >= slot_count
        else available_width
    )
    indices = (column * slot_count // column_count for column in range(column_count))
    columns = [
        (expected_scores[index], index in opinion_indices)
        for index in indices
        if index < len(expected_scores)
    ]
    rows = []
    for row in reversed(range(height)):
        label = {(height - 1) / 2: "even", 0: "loss", height - 1: "win"}.get(row, "")
        bars = [_render_bar_cell(score, is_opinion, row, height) for score, is_opinion in columns]
        rows.append(Content.assemble(style_muted(f"{label:<{AXIS_WIDTH}}"), *bars))
    marker_row = [" "] * column_count
    for index, marker in markers.items():
        marker_row[(2 * index + 1) * column_count // (2 * slot_count)] = marker
    return rows + [Content(" " * AXIS_WIDTH + "".join(marker_row))] * bool(markers)


def _render_bar_cell(
    score: float | None, is_opinion: bool, row: int, height: int
) -> tuple[str, str]:
    if score is None:
        return UNKNOWN_GLYPH if row == height // 2 else " ", MUTED_STYLE
    glyph = BAR_GLYPHS[max(0, min(8, max(1, round(8 * height * score)) - 8 * row))]
    if is_opinion:
        glyph = OPINION_GLYPH if row < max(1, round(height * score)) else " "
    return glyph, SIDE_COLOURS[score < 0.5]
