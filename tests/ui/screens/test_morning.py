import time

import pytest

from tuirl.environments.base import resolve_environment
from tuirl.evaluation.refutations import Refutation
from tuirl.gameplay.profile.store import GameLog
from tuirl.games.board.controllers.player_stats import DUEL_MODE
from tuirl.games.board.controllers.retry import create_retry_setup, describe_goal
from tuirl.night.directory import NightDirectory
from tuirl.night.morning import load_morning, mark_page_read
from tuirl.night.state import Night, NightRun, StopReason

HUMAN_WINS = [[0, 4, 8, 2, 6, 3, 7], [4, 1, 0, 8, 6, 2, 3]]


@pytest.fixture
def trained_rival(repository, save_agent, run_cli):
    """Save a rival that has lost `HUMAN_WINS`, and then train it until it is solved."""
    agent = save_agent("Owl", imagined_games=0)
    for moves in HUMAN_WINS:
        agent.learn_from(moves, seat=1)
    agent.save(repository.get_path("Owl"))
    assert run_cli("resume Owl --episodes 20000 --json").json["solved"]
    return agent


@pytest.fixture
def wait_for_text(get_screen_text, wait_until):
    return lambda pilot, text: wait_until(lambda: text in get_screen_text(pilot))


@pytest.mark.usefixtures("trained_rival")
async def test_report_stays_on_home_until_every_page_is_read(
    run_app, get_screen_text, wait_for_text
):
    async with run_app() as pilot:
        await wait_for_text(pilot, "2 pages to read")
        await pilot.press("enter")
        await wait_for_text(pilot, "✗ old move")
        text = get_screen_text(pilot)
        assert "2 of your 2 wins no longer work" in text
        assert (text.count("✗"), text.count("★"), "episodes" in text) == (2, 2, False)
        await pilot.press("v")
        await wait_for_text(pilot, "20k episodes")
        await pilot.press("v", "right", "escape")
    async with run_app() as pilot:
        await wait_for_text(pilot, "1 page to read")
        await pilot.press("enter")
        await wait_for_text(pilot, "→ done")
        for size in [(1, 1), (250, 70), (80, 24)]:
            await pilot.resize_terminal(*size)
        await pilot.press("right")
        await wait_for_text(pilot, "▶ Tic-tac-toe  ")
        assert "Morning report" not in get_screen_text(pilot)
        await pilot.press("m")
        await wait_for_text(pilot, "✗ old move")
        await pilot.press("n")
        await wait_for_text(pilot, "v Owl")


@pytest.mark.usefixtures("trained_rival")
@pytest.mark.parametrize("is_perfect", [True, False])
async def test_retry_reports_its_goal_and_returns_to_next_page(
    is_perfect, run_app, wait_for_text, wait_until
):
    def compute_value(game):
        """Return the negamax value of `game` for the player who has just moved."""
        if game.is_terminal:
            return int(game.winner is not None)
        return -max(compute_value(game.copy_with_moves(m)) for m in game.get_legal_actions())

    async with run_app() as pilot:
        await wait_for_text(pilot, "2 pages to read")
        await pilot.press("m")
        await wait_for_text(pilot, "Your goal: hold the draw")
        await pilot.press("right")
        await wait_for_text(pilot, "game 1")
        await pilot.press("left", "enter")
        await wait_for_text(pilot, "you X v Owl")
        await wait_for_text(pilot, "Your goal: hold the draw")
        duel = pilot.app.screen.controller
        while not duel.log.finished:
            game, select = duel.game, max if is_perfect else min
            values = {m: compute_value(game.copy_with_moves(m)) for m in game.get_legal_actions()}
            await pilot.press(str(select(values, key=values.get) + 1))
            await wait_until(lambda: duel.is_human_turn or duel.log.finished)
        await wait_for_text(pilot, "Goal met!" if is_perfect else "Goal not met.")
        await pilot.press("enter")
        await wait_for_text(pilot, "Game 2: goal met." if is_perfect else "Game 2: goal not met.")
        await wait_for_text(pilot, "your win of game 1 ─")


@pytest.mark.parametrize(
    ("refutation", "expected_seat", "expected_goal"),
    [
        (Refutation([0, 4, 8], 2, 1), 0, "hold the draw"),
        (Refutation([4, 1, 0], 2, 8), 0, "find another win"),
        (Refutation([0, 3, 1, 4, 8], 7, 5), 1, "take its side and win"),
    ],
)
def test_retry_goal_is_achievable(refutation, expected_seat, expected_goal):
    setup = create_retry_setup(resolve_environment("tictactoe"), refutation)
    assert (setup["seat"], describe_goal(setup)) == (expected_seat, expected_goal)
    assert len(setup["opening"]) % 2 == expected_seat


@pytest.mark.usefixtures("trained_rival")
def test_later_report_omits_wins_that_were_read(player, run_cli):
    mark_page_read(player.store, load_morning(player).pages[0])
    run_cli("resume Owl --episodes 10")
    assert [(page.key, page.is_read) for page in load_morning(player).pages] == [(1, False)]


def test_run_that_version_0_3_reported_is_read(player, repository, run_cli):
    run_cli("train maze:4x3 --steps 100 --agent Wren")
    (repository.directory / ".reported").write_text(repr(repository.read_entry("Wren").trained_at))
    assert load_morning(player).unread_count == 0
    run_cli("resume Wren --steps 100")
    assert load_morning(player).unread_count == 1


def test_report_covers_trained_and_skipped_rivals(player, repository, run_cli, save_agent):
    run_cli("train maze:4x3 --seed 1 --agent Wren")
    run_cli("train dungeon:any --steps 1 --seed 1 --agent Moss")
    run = NightRun(save_agent("Pip").id, "Pip", "Pip", "tictactoe", stop_reason=StopReason.BUSY)
    NightDirectory(repository.directory).write_night(Night(time.time(), runs=[run]))
    pages = {page.info.name: page for page in load_morning(player).pages}
    assert pages["Wren"].result_text == "Wren now knows the best route through this maze."
    assert pages["Wren"].stop_text == "It stopped because it is solved."
    assert pages["Moss"].result_text.endswith("which is no measurable change.")
    assert pages["Pip"].stop_text == "It was not trained, as it was in use."


async def test_command_and_screen_use_the_logged_game_number(
    trained_rival, player, run_cli, run_app, wait_for_text
):
    setup = {"seat": 0, "game": 7}
    log = GameLog(None, "tictactoe", DUEL_MODE, trained_rival.id, "Owl", 0, setup, HUMAN_WINS[1])
    log.finished, log.result = True, 1
    player.store.save_game(log)
    assert "  Game 7: on move" in run_cli("resume Owl --episodes 10").stdout
    async with run_app() as pilot:
        await wait_for_text(pilot, "2 pages to read")
        await pilot.press("m")
        await wait_for_text(pilot, "your win of game 7")


@pytest.mark.usefixtures("trained_rival")
async def test_tall_page_lists_the_moves_up_to_the_old_move(run_app, wait_for_text):
    async with run_app(size=(140, 40)) as pilot:
        await wait_for_text(pilot, "2 pages to read")
        await pilot.press("m")
        await wait_for_text(pilot, "1 of 2")
        await pilot.press("right")
        for line in ("1 you: the top left", "2 Owl: the centre", "4 Owl: the top right (old move)"):
            await wait_for_text(pilot, line)


@pytest.mark.usefixtures("trained_rival")
async def test_home_counts_refuted_wins_of_all_rivals(
    repository, save_agent, run_cli, run_app, wait_for_text
):
    agent = save_agent("Jay", imagined_games=0)
    agent.learn_from(HUMAN_WINS[0], seat=1)
    agent.save(repository.get_path("Jay"))
    run_cli("resume Jay --episodes 20000")
    async with run_app(size=(200, 40)) as pilot:
        await wait_for_text(pilot, "3 of your wins no longer work.")
