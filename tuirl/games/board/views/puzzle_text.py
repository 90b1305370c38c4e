"""The text below the board and in the side panel of the puzzle screen."""

from datetime import date

from textual.content import Content
from textual.geometry import Size

from tuirl.formatting import format_quantity
from tuirl.gameplay.profile.worlds import get_world_title
from tuirl.gameplay.puzzles.collection import PuzzleCollection
from tuirl.gameplay.puzzles.puzzle import Puzzle, PuzzleSource
from tuirl.games.board.controllers.proof_line import ProofLine, describe_win
from tuirl.games.board.controllers.puzzles import EXAMPLE_LENGTH, Phase, PuzzleSession
from tuirl.games.board.views.base import style_muted
from tuirl.ui.screens.game.agent_panel import (
    OPTIONAL_SECTION_RANK,
    fit_sections,
    render_labeled_value,
    render_section_heading,
)
from tuirl.ui.widgets.text import Renderable, join_lines

NO_PUZZLES_TEXT = (
    "No puzzles yet. They come from your own board games: a forced win that you missed, one that "
    "beat you, and positions like them.\n\nOne game is often enough, and a night finds more."
)
RULES_TEXT = (
    "Win in {0} means that you win within {1}, whatever the defence does. Every move that wins in "
    "time is accepted. A missed puzzle returns after 1, 3, 7 and 21 days."
)
SOURCE_TEXTS = {
    PuzzleSource.MISSED: "You had this win in your game {}, and played another move.",
    PuzzleSource.CONCEDED: "Your rival had this win in a game that you lost {}. Take its side.",
    PuzzleSource.SIMILAR: "A variation of your game {}.",
}


def render_prompt(session: PuzzleSession) -> Renderable:
    game, puzzle = session.game, session.puzzle
    if session.line:
        return _render_line_prompt(session.line, is_example=puzzle is None)
    if not (game and puzzle) or session.phase == Phase.IDLE:
        return ""
    if session.jobs.has_pending_query:
        return style_muted("Checking…")
    names = [*map(game.environment.format_move, game.moves[len(puzzle.moves) :])]
    if session.phase == Phase.SOLVED:
        return Content.styled("✓ Solved!", "bold $text-success")
    if session.phase == Phase.FAILED:
        has_reply = len(names) % 2 == 0
        text = f"✗ No win in {session.remaining_length} with {names[-1 - has_reply]}."
        reply_text = f"The defence takes {names[-1]}." * has_reply
        return join_lines(Content.styled(text, "bold $text-error"), reply_text)
    goal = Content.styled(f"Win in {session.remaining_length}", "bold $text-accent")
    if names:
        return join_lines(goal, f"✓ Right. The best defence is {names[-1]}.")
    return join_lines(goal, style_muted("Your move."))


def _render_line_prompt(line: ProofLine, *, is_example: bool) -> Renderable:
    if line.index:
        return line.describe_step()
    text = describe_win(line.start, line.proof.moves, line.proof.length)
    prefix = "An example: " if is_example else "★ "
    return join_lines(f"{prefix}{text}.", style_muted("→ shows how"))


def render_panel(session: PuzzleSession, size: Size) -> Renderable:
    if not (collection := session.collection):
        return "Reading your games…"
    width, puzzle = size.width, session.puzzle
    text = (
        _describe_puzzle(session, collection, puzzle)
        if puzzle and session.phase != Phase.IDLE
        else _describe_idle_state(session, collection)
    )
    result_rows = [
        render_labeled_value(
            f"{get_world_title(other.world)}, win in {other.win_in}", "✗✓"[is_solved], width
        )
        for other, is_solved in session.results.values()
    ]
    win_length = puzzle.win_in if puzzle else EXAMPLE_LENGTH
    rules_text = RULES_TEXT.format(win_length, format_quantity(win_length, "move"))
    return fit_sections(
        size,
        [
            (0, [text]),
            (1, _render_rating(session, collection, width) if collection.puzzles else []),
            (2, result_rows and [render_section_heading("This set", width), *result_rows]),
            (OPTIONAL_SECTION_RANK, [render_section_heading("Rules", width), rules_text]),
        ],
    )


def _render_rating(
    session: PuzzleSession, collection: PuzzleCollection, width: int
) -> list[Renderable]:
    change_text = "" if session.rating_change is None else f" ({session.rating_change:+})"
    values = {"Puzzle rating": collection.format_rating() + change_text}
    if session.puzzle and session.phase != Phase.IDLE:
        values["This puzzle"] = f"about {round(session.puzzle.rating, -1)}"
    if collection.attempts:
        values["Solved first time"] = f"{collection.solved_count} of {len(collection.attempts)}"
    rows = (render_labeled_value(label, value, width) for label, value in values.items())
    return [render_section_heading("You", width), *rows]


def _describe_puzzle(session: PuzzleSession, collection: PuzzleCollection, puzzle: Puzzle) -> str:
    text = SOURCE_TEXTS[puzzle.source].format(_format_date(date.fromtimestamp(puzzle.played_at)))
    review_date = collection.get_review_date(puzzle)
    if puzzle.id not in session.results:
        return text + " You have missed it before." * bool(review_date)
    if session.game and puzzle.source == PuzzleSource.MISSED and puzzle.played_move is not None:
        move_name = session.game.environment.format_move(puzzle.played_move)
        text = text.replace("played another move", f"took {move_name} instead")
    return f"{text} This puzzle returns {_format_date(review_date)}." if review_date else text


def _describe_idle_state(session: PuzzleSession, collection: PuzzleCollection) -> str:
    due_count = len(session.due_puzzles)
    if session.unscanned_logs and not due_count:
        return f"Looking through {format_quantity(len(session.unscanned_logs), 'game')} of yours…"
    if not collection.puzzles:
        return NO_PUZZLES_TEXT
    solved_count = sum(is_solved for _, is_solved in session.results.values())
    sentences = [f"You solved {solved_count} of {len(session.results)}."] * bool(session.results)
    if due_count:
        return " ".join([*sentences, f"{format_quantity(due_count, 'more puzzle')} to try."])
    sentences.append("That is all for now.")
    if review_date := collection.get_next_review_date():
        sentences.append(f"A missed one returns {_format_date(max(review_date, date.today()))}.")
    return " ".join([*sentences, "Each game that you play may add more."])


def _format_date(day: date) -> str:
    relative_names = {-1: "yesterday", 0: "today", 1: "tomorrow"}
    return relative_names.get((day - date.today()).days, f"on {day.day} {day:%B}")
