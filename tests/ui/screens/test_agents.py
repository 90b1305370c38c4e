import pytest

from tuirl.repository import operations


@pytest.fixture
def open_agents_screen(wait_until, get_screen_text):
    async def open_screen(pilot, expected_text):
        await pilot.press("up", "enter")
        await wait_until(
            lambda: (
                "Agents in" in get_screen_text(pilot) and expected_text in get_screen_text(pilot)
            )
        )

    return open_screen


async def test_agents_screen_copies_renames_deletes_and_restores_agent(
    run_app, open_agents_screen, save_agent, repository, wait_until, get_screen_text
):
    save_agent("Pip", steps=100)
    async with run_app() as pilot:
        await open_agents_screen(pilot, "ways to beat it")
        await pilot.press("c")
        await wait_until(lambda: pilot.app.screen.selected_name == "Pip copy")
        await pilot.press("r", *"pip", "enter")
        assert "already an agent named 'Pip'" in get_screen_text(pilot)
        await pilot.press("ctrl+u", *"[b]Zoë", "enter")
        await wait_until(lambda: pilot.app.screen.selected_name == "[b]Zoë")
        await wait_until(
            lambda: get_screen_text(pilot).count("[b]Zoë") == 3
        )  # The row, the details, the toast.
        await pilot.press("x")
        await wait_until(lambda: repository.list_names() == ["Pip"])
        await pilot.press("u", "enter")
        await wait_until(lambda: repository.list_names() == ["[b]Zoë", "Pip"])


async def test_renamed_agent_stays_selected_when_its_row_moves(
    run_app, open_agents_screen, save_agent, wait_until
):
    for name in ("Ann", "Bo", "Cy"):
        save_agent(name, steps=100)
    async with run_app() as pilot:
        await open_agents_screen(pilot, "ways to beat it")
        screen = pilot.app.screen
        assert screen.selected_name == "Ann"
        await pilot.press("r", "ctrl+u", *"Zed", "enter")
        await wait_until(lambda: screen.selected_name == "Zed")
        assert screen.agent_names == ["Bo", "Cy", "Zed"]


async def test_agents_screen_exports_and_imports_save(
    run_app, open_agents_screen, save_agent, repository, wait_until, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    save_agent("Pip", steps=100)
    async with run_app() as pilot:
        await open_agents_screen(pilot, "Pip")
        await pilot.press("e", "enter", "enter")
        await wait_until((tmp_path / "Pip.npz").exists)
        await pilot.press("i", *"'Pip.npz'", "enter")
        await wait_until(lambda: repository.list_names() == ["Pip", "Pip 2"])
    assert repository.load("Pip 2").steps == 100


async def test_background_training_outlives_the_app_until_it_is_stopped(
    run_app, open_agents_screen, save_agent, repository, wait_until, get_screen_text
):
    save_agent("Pip", alpha=0)
    async with run_app() as pilot:
        await open_agents_screen(pilot, "Pip")
        await pilot.press("t", *"8h", "enter")
        await wait_until(
            lambda: "left" in get_screen_text(pilot) and "training: 0%" in get_screen_text(pilot)
        )
        await pilot.press("enter")
        await wait_until(lambda: "Pip is training" in get_screen_text(pilot))
    assert repository.read_entry("Pip").is_training
    async with run_app() as pilot:
        await wait_until(lambda: "Training · Pip in tictactoe" in get_screen_text(pilot))
        await open_agents_screen(pilot, "t stop")
        await pilot.press("t")
        await wait_until(lambda: "t train" in get_screen_text(pilot))
    entry = repository.read_entry("Pip")
    assert entry.header.steps > 0
    assert (entry.is_training, entry.header.run.finished) == (False, False)


async def test_agents_screen_lists_unreadable_save_with_error(
    run_app, open_agents_screen, save_agent, repository, wait_until, get_screen_text
):
    save_agent("Pip")
    repository.get_path("Junk").write_text("[/junk")
    async with run_app(size=(140, 40)) as pilot:
        await open_agents_screen(pilot, "cannot be read")
        await pilot.press("down")
        await wait_until(lambda: "│ Junk.npz is damaged" in get_screen_text(pilot))


async def test_emptying_trash_requires_confirmation(
    run_app, open_agents_screen, save_agent, repository, wait_until, get_screen_text
):
    save_agent("Pip")
    save_agent("Old")
    operations.delete_agent(repository, "Old")
    async with run_app() as pilot:
        await open_agents_screen(pilot, "Pip")
        await pilot.press("u", "down", "enter")
        await wait_until(lambda: "It holds 1 deleted agent" in get_screen_text(pilot))
        await pilot.press("enter")
        assert len(operations.list_deleted_agents(repository)) == 1
        await pilot.press("u", "down", "enter", "down", "enter")
        await wait_until(lambda: "Emptied the trash" in get_screen_text(pilot))
    assert (operations.list_deleted_agents(repository), repository.list_names()) == ([], ["Pip"])
