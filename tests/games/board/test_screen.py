import threading

import pytest

from tuirl.games.board.controllers.analysis import get_exact_move_values
from tuirl.games.board.controllers.opponents.search import LargeBoardOpponent
from tuirl.night import control


def get_pane_text(get_screen_text, pilot, columns=slice(None)):
    """Return the screen text in the slice `columns` as one line with normalised whitespace."""
    return " ".join(
        " ".join(row[columns].strip("│ ") for row in get_screen_text(pilot).splitlines()).split()
    )


AGENT_PANEL_COLUMNS = slice(45, 80)


def select_worst_move(game):
    return min(values := get_exact_move_values(game), key=values.get)


async def finish_game(pilot, wait_until, *keys):
    await pilot.press(*keys)
    controller = pilot.app.screen.controller
    await wait_until(lambda: controller.log.finished and not controller.jobs.is_learning)
    await pilot.pause()


async def test_win_shows_learning_result_trophy_and_review(
    run_app, script_replies, wait_until, get_screen_text
):
    script_replies(4, 3)
    async with run_app("tictactoe") as pilot:
        await pilot.press("1", "2")
        panel_text = get_pane_text(get_screen_text, pilot, AGENT_PANEL_COLUMNS)
        assert "I did not block the top right, and it wins for you." in panel_text
        assert "I weighed" not in panel_text
        await pilot.press("v")
        for expected_text in ("I weighed", "top right, to win"):
            assert expected_text in get_pane_text(get_screen_text, pilot, AGENT_PANEL_COLUMNS)
        await finish_game(pilot, wait_until, "3")
        assert "You win! Generation 0 is beaten." in get_screen_text(pilot)
        assert "New trophy: Along the wall" in get_screen_text(pilot)
        for expected_text in ("On move 4 I", "0.50 → 0.", "103,472 →"):
            assert expected_text in get_pane_text(get_screen_text, pilot, AGENT_PANEL_COLUMNS)
        await pilot.press("i")
        assert "0.50 + 0.8·(0.00 − 0.50)" in get_screen_text(pilot)
        await pilot.press("r")
        await wait_until(
            lambda: (
                "Your worst move" in get_screen_text(pilot)
                and pilot.app.screen.controller.is_analysed
            )
        )
        await pilot.press("up", "right")
        assert "after move 1 of 5" in get_screen_text(pilot)
        await pilot.press("escape")
        await wait_until(lambda: "game 2 · won 1" in get_screen_text(pilot))


async def test_repeated_key_does_not_affect_next_game(run_app, script_replies, wait_until):
    script_replies(3, 4)
    async with run_app("tictactoe") as pilot:
        await finish_game(pilot, wait_until, "1", "2", *["3"] * 5)
        controller = pilot.app.screen.controller
        assert (controller.game.moves, controller.tally.game_count) == ([0, 3, 1, 4, 2], 1)


@pytest.mark.parametrize("keys", ["up right enter", "w d space", "k l enter"])
async def test_all_direction_key_sets_move_cursor(run_app, keys):
    async with run_app("tictactoe") as pilot:
        await pilot.press(*keys.split())
        assert pilot.app.screen.controller.game.moves[0] == 2


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
async def test_click_plays_cell_under_pointer(run_app, get_screen_text, size):
    async with run_app("tictactoe", size=size) as pilot:
        rows = get_screen_text(pilot).splitlines()
        y = next(y for y, row in enumerate(rows) if "  7  " in row[: size[0] // 2])
        await pilot.click(offset=(rows[y].index("7"), y))
        assert pilot.app.screen.controller.game.moves[0] == 6


async def test_duel_view_shows_values_hint_and_undo(run_app, script_replies, get_screen_text):
    script_replies(3, 4)
    async with run_app("tictactoe") as pilot:
        await pilot.press("1", "2", "v")
        board = get_pane_text(get_screen_text, pilot, slice(44))
        assert (board.count("0.50"), board.count("1.00")) == (4, 1)
        await pilot.press("g")
        assert "Try the top right" in get_screen_text(pilot)
        await pilot.press("u")
        assert pilot.app.screen.controller.game.moves == [0, 3]
        assert "unrated" in get_screen_text(pilot)


async def test_nim_view_accepts_arrow_keys(run_app, get_screen_text):
    async with run_app("nim") as pilot:
        await pilot.press("down", "left", "enter")
        assert pilot.app.screen.controller.game.copy_at_ply(1).state.tolist() == [3, 2, 5]
        assert "Pip took" in get_screen_text(pilot)


async def test_watch_view_plays_two_agents_without_learning(
    run_app, save_agent, wait_until, get_screen_text
):
    save_agent("Ann [b]", steps=3000)
    save_agent("Bo")
    async with run_app("tictactoe", "watch", agent_name="Bo") as pilot:
        await pilot.press("m")
        await wait_until(lambda: "plays against" in get_screen_text(pilot))
        await pilot.press("down", "enter")
        await wait_until(lambda: "v Ann [b]" in get_screen_text(pilot))
        await pilot.press(*["plus"] * 7)
        await wait_until(lambda: pilot.app.screen.controller.results.game_count >= 1)
        assert pilot.app.screen.controller.agent.episodes == 0


async def test_untrained_four_in_a_row_opponent_moves_before_compilation(
    run_app, wait_until, get_screen_text, monkeypatch
):
    monkeypatch.setattr(LargeBoardOpponent, "is_ready", False)
    async with run_app("tictactoe") as pilot:
        await pilot.press("b")
        await wait_until(lambda: "Gomoku 15x15" in get_screen_text(pilot))
        await pilot.press("down", "enter")
        await wait_until(
            lambda: (
                "I know only the rules" in get_screen_text(pilot)
                and "Get 4" in get_screen_text(pilot)
            )
        )
        await pilot.press("4")
        await wait_until(
            lambda: (
                "took column" in get_screen_text(pilot)
                and "is a guess" in get_pane_text(get_screen_text, pilot, AGENT_PANEL_COLUMNS)
            )
        )
        await wait_until(lambda: not pilot.app.screen.controller.drop_animation.is_running)
        assert pilot.app.screen.controller.game.moves[0] == 3


async def test_unscored_win_is_explained_before_and_after(
    run_app, script_replies, wait_until, get_screen_text
):
    script_replies(3, 4)
    async with run_app("tictactoe") as pilot:
        await pilot.press("1", "2")
        assert "nothing to your score" not in get_pane_text(
            get_screen_text, pilot, AGENT_PANEL_COLUMNS
        )
        await pilot.press("g")
        assert "A win adds nothing to your score: you took a hint" in get_pane_text(
            get_screen_text, pilot, AGENT_PANEL_COLUMNS
        )
        await finish_game(pilot, wait_until, "3")
        assert "You win! It adds nothing to your score." in get_screen_text(pilot)
        assert "That win added nothing to your score: you took a hint" in get_pane_text(
            get_screen_text, pilot, AGENT_PANEL_COLUMNS
        )


async def test_restart_has_its_own_key_and_is_absent_from_level_menu(
    run_app, wait_until, get_screen_text
):
    async with run_app("tictactoe") as pilot:
        await pilot.press("5")
        agent_id = pilot.app.screen.controller.agent.id
        await pilot.press("m")
        await wait_until(lambda: "How strong?" in get_screen_text(pilot))
        assert "Start again" not in get_screen_text(pilot)
        await pilot.press("escape", "x")
        await wait_until(lambda: "Start again?" in get_screen_text(pilot))
        await pilot.press("down", "enter")
        await wait_until(lambda: "I know only the rules" in get_screen_text(pilot))
        assert pilot.app.screen.controller.agent.id != agent_id


@pytest.mark.parametrize(("mode", "is_shown"), [("play", False), ("watch", True)])
async def test_learner_name_is_shown_only_in_watch_mode(
    run_app, save_agent, get_screen_text, mode, is_shown
):
    save_agent("Bo")
    async with run_app("tictactoe", mode, agent_name="Bo") as pilot:
        await pilot.pause()
        learner_name = pilot.app.screen.controller.agent.entry.name
        assert (f" {learner_name} ─" in get_screen_text(pilot)) == is_shown


@pytest.mark.parametrize("keys", ["", "5"])
async def test_agent_panel_fills_half_of_large_terminal(run_app, get_screen_text, keys):
    async with run_app("tictactoe", size=(140, 40)) as pilot:
        await pilot.press(*keys)
        rows = get_screen_text(pilot).splitlines()[2:-2]
        assert sum(bool(row[89:].strip("│ ")) for row in rows) >= len(rows) / 2


async def test_dead_draw_is_announced_and_ends_with_one_key(
    run_app, script_replies, wait_until, get_screen_text
):
    script_replies(2, 5, 0, 7)
    async with run_app("tictactoe", setup={"seat": 1}) as pilot:
        await pilot.press("5", "equals_sign", "9", "2")
        assert pilot.app.screen.controller.game.moves == [2, 4, 5, 8, 0, 1, 7]
        assert "press = to take the draw" in get_pane_text(
            get_screen_text, pilot, AGENT_PANEL_COLUMNS
        )
        await finish_game(pilot, wait_until, "equals_sign")
        assert "won 0 drew 1 lost 0" in get_screen_text(pilot)


async def test_winless_streak_shows_clue_and_key_opens_next_game(
    run_app, wait_until, get_screen_text
):
    async with run_app("tictactoe") as pilot:
        controller = pilot.app.screen.controller
        controller.tally = controller.tally.add_results(*[0] * 7)
        await pilot.press("right")
        for expected_text in ("★", "can lead to a win.", "press f to play four in a row"):
            assert expected_text in get_pane_text(get_screen_text, pilot) + get_pane_text(
                get_screen_text, pilot, AGENT_PANEL_COLUMNS
            )
        await pilot.press("f")
        await wait_until(lambda: "Four in a row" in get_screen_text(pilot))


async def test_prompt_names_the_turn_after_the_opponent_opens(
    run_app, script_replies, wait_until, get_screen_text
):
    script_replies(4, 3, 8)
    async with run_app("tictactoe") as pilot:
        await finish_game(pilot, wait_until, "1", "2", "3")
        await pilot.press("enter")
        await wait_until(lambda: "took the bottom right. Your move." in get_screen_text(pilot))


async def test_first_rating_is_shown_without_a_change(run_app, wait_until, get_screen_text):
    async with run_app("tictactoe") as pilot:
        controller = pilot.app.screen.controller
        for expected in [*["you ? · me"] * 4, "your first rating: ", "your rating "]:
            await wait_until(lambda: controller.is_human_turn)
            while not controller.log.finished:
                await pilot.press(str(select_worst_move(controller.game) + 1))
                await wait_until(lambda: controller.is_human_turn or controller.log.finished)
            await finish_game(pilot, wait_until)
            assert expected in get_screen_text(pilot)
            await pilot.press("enter")


async def test_home_shows_a_night_that_a_game_is_starting(
    run_app, script_replies, wait_until, get_screen_text, monkeypatch
):
    started_event = threading.Event()
    monkeypatch.setattr(control, "start_night", lambda *_: started_event.wait(60) and None)
    script_replies(4, 3)
    async with run_app("tictactoe") as pilot:
        await finish_game(pilot, wait_until, "1", "2", "3")
        await pilot.press("e")
        await wait_until(lambda: "Starting the night…" in get_screen_text(pilot))
        assert "  e night" not in get_screen_text(pilot)
        started_event.set()
        await wait_until(lambda: "  e night" in get_screen_text(pilot))
