from dataclasses import replace

import pytest
from textual.geometry import Size

from tuirl import registry
from tuirl.gameplay.profile import store
from tuirl.gameplay.profile.store import GameLog
from tuirl.night.control import read_night, stop_night
from tuirl.ui.screens.home.actions import GAME_ENTRIES, GAME_ENVIRONMENTS
from tuirl.ui.screens.home.menu import MenuRow, Selection, lay_out_menu
from tuirl.ui.screens.home.overview import load_game_details, load_home_model
from tuirl.ui.screens.home.screen import HomeScreen


def is_home_screen_loaded(pilot):
    return isinstance(pilot.app.screen, HomeScreen) and pilot.app.screen.model


async def test_home_screen_starts_first_game_and_resumes_it_after_restart(
    run_app, get_screen_text, wait_until
):
    async with run_app() as pilot:
        await wait_until(lambda: "meet your first rival" in get_screen_text(pilot))
        await pilot.press("enter")
        await wait_until(lambda: "v Pip" in get_screen_text(pilot))
        controller = pilot.app.screen.controller
        await pilot.press("5")
        await wait_until(lambda: len(controller.log.moves) == 2)
    async with run_app(seed=2) as pilot:
        await wait_until(lambda: "where you left off with Pip" in get_screen_text(pilot))
        await pilot.press("c")
        await wait_until(lambda: "v Pip" in get_screen_text(pilot))
        assert pilot.app.screen.controller.log.moves == controller.log.moves


async def test_home_screen_starts_two_player_game_and_selects_its_row_after_restart(
    run_app, get_screen_text, wait_until
):
    async with run_app() as pilot:
        await wait_until(lambda: is_home_screen_loaded(pilot))
        await pilot.press("down", "down", "down", "right")
        await wait_until(lambda: "Two people on one keyboard." in get_screen_text(pilot))
        await pilot.press("enter")
        await wait_until(lambda: "Four in a row · Player 1" in get_screen_text(pilot))
        await pilot.press("4")
        await wait_until(lambda: pilot.app.screen.controller.log.moves == [3])
    async with run_app() as pilot:
        await wait_until(lambda: "▶ Four in a row" in get_screen_text(pilot))
        await pilot.press("c")
        await wait_until(lambda: "Four in a row · Player 1" in get_screen_text(pilot))
        assert pilot.app.screen.controller.log.moves == [3]


async def test_home_screen_lists_daily_games_and_opens_one_on_click(
    run_app, get_screen_text, wait_until
):
    async with run_app() as pilot:
        await wait_until(lambda: is_home_screen_loaded(pilot))
        await pilot.press("down", "left")
        assert "Today's run" in get_screen_text(pilot)
        rows = enumerate(get_screen_text(pilot).split("\n"))
        y, row = next((y, row) for y, row in rows if "Today's race" in row[:44])
        await pilot.click(offset=(row.index("Today's race"), y))
        await wait_until(lambda: not is_home_screen_loaded(pilot))
        assert pilot.app.screen.controller.environment.daily_seed


async def test_home_screen_shows_every_action_at_80_columns(run_app, get_screen_text, wait_until):
    async with run_app() as pilot:
        await wait_until(lambda: is_home_screen_loaded(pilot))
        rows = load_home_model(pilot.app.player, GAME_ENVIRONMENTS).rows.values()
        labels = [action.label for row in rows for action in row.actions]
        menu_text = "\n".join(line[:44] for line in get_screen_text(pilot).split("\n"))
        assert "Today's puzzle" in labels
        assert [label for label in [*labels, "Agents"] if label not in menu_text] == []


def test_short_menu_omits_single_actions_before_lists_of_actions():
    rows = [MenuRow("A", "", ["Play"]), MenuRow("B", "", ["Race", "Teach"]), MenuRow("C", "")]
    lines = lay_out_menu(rows, Selection(2), Size(40, 4))
    assert [line.content.plain.strip() for line in lines] == ["A", "B", "Race · Teach", "▶ C"]


async def test_t_key_switches_to_trained_agent(run_app, run_cli, get_screen_text, wait_until):
    run_cli("train tictactoe --agent Owl --episodes 100")
    async with run_app("tictactoe") as pilot:
        await wait_until(lambda: "Press t to meet Owl" in get_screen_text(pilot))
        assert "v Pip" in get_screen_text(pilot)
        await pilot.press("t")
        await wait_until(lambda: "v Owl" in get_screen_text(pilot))


async def test_home_screen_handles_any_terminal_size(run_app, get_screen_text, wait_until):
    async with run_app() as pilot:
        await wait_until(lambda: is_home_screen_loaded(pilot))
        for size in [(1, 1), (5, 40), (64, 20)]:
            await pilot.resize_terminal(*size)
            await pilot.press("down", "left")
        assert "Agents" in get_screen_text(pilot)


@pytest.mark.parametrize("size", [(80, 24), (140, 40)])
async def test_home_screen_shows_position_rival_and_goal_of_each_game(
    size, run_app, get_screen_text, wait_until
):
    expected_texts = [
        ("╋", "rival Pip", "beat Pip"),
        ("+100", "companion Moss", "most gold"),
        ("★", "is Wren", "win a race"),
        ("┗━━", "rival Pip", "beat Pip"),
    ]
    async with run_app(size=size) as pilot:
        for texts in expected_texts:
            await wait_until(lambda texts=texts: all(t in get_screen_text(pilot) for t in texts))
            assert "Agents" in get_screen_text(pilot)
            await pilot.press("down")


def test_every_home_action_has_a_preview_at_any_size(player):
    model = load_home_model(player, GAME_ENVIRONMENTS)
    for entry in GAME_ENTRIES:
        for action in model.rows[entry.title].actions:
            details = load_game_details(player, action.request, entry.environment_names[0])
            render = registry.import_object(details.preview.renderer)
            for size in [(1, 1), (27, 6), (34, 12), (82, 30)]:
                lines = render(details.preview.model, Size(*size), False)
            assert sum(any(text.strip() for text, _ in line) for line in lines) >= 10
            assert details.goal


def test_home_model_does_not_load_every_game(player, save_agent, monkeypatch):
    agent = save_agent("Pip")
    with player.store.batch_writes():
        for index in range(200):
            for world, mode in [("tictactoe", "duel"), (f"dungeon:{index}:small", "race")]:
                setup, moves = {"seat": 0, "generation": index}, [0, 3, 1, 4, 2] * (mode == "duel")
                log = GameLog(None, world, mode, agent.id, "Pip", 0, setup, moves, finished=True)
                log.result = 1
                player.store.save_game(log)
    load_home_model(player, GAME_ENVIRONMENTS)
    player.store.save_game(
        replace(
            log,
            number=None,
            world="tictactoe",
            mode="duel",
            moves=[0, 3, 1, 4, 2],
            setup={"generation": 200},
        )
    )
    loaded_logs = []
    monkeypatch.setattr(store, "GameLog", lambda *row: loaded_logs.append(row) or GameLog(*row))
    rows = load_home_model(player, GAME_ENVIRONMENTS).rows
    assert "201 generations beaten" in rows["Tic-tac-toe"].progress
    assert "200 expeditions, won 200" in rows["The dungeon"].progress
    assert len(loaded_logs) < 10


async def test_home_keys_start_and_stop_the_night(
    run_app, player, save_agent, saves_directory, get_screen_text, wait_until
):
    agent = save_agent("Moss", "dungeon:any")
    player.store.save_game(GameLog(None, "dungeon:1", "race", agent.id, "Moss", 0, {}))
    try:
        async with run_app() as pilot:
            await wait_until(lambda: "starts the night" in get_screen_text(pilot))
            await pilot.press("e")
            await wait_until(lambda: "x stop night" in get_screen_text(pilot))
            await wait_until(lambda: "done, at most" in get_screen_text(pilot))
            await pilot.press("x")
            await wait_until(lambda: "1 page to read" in get_screen_text(pilot))
            assert not read_night(saves_directory).is_running
    finally:
        stop_night(saves_directory)
