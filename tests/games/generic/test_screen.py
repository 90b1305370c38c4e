import pytest

from tuirl import registry


async def test_blackjack_round_finishes_and_next_round_resumes(
    run_app, get_screen_text, wait_until
):
    async with run_app("blackjack") as pilot:
        race = pilot.app.screen.controller
        for _ in range(10):
            await pilot.press("1")
            assert (
                f"You earned {race.human_runner.returns[-1]:g}" in get_screen_text(pilot)
                or race.is_over
            )
            await pilot.press("space")
        assert race.log.finished
        await wait_until(lambda: "I have practised" in get_screen_text(pilot))
        await pilot.press("n", "2")
        expected_episodes = race.human_runner.episodes
    async with run_app("blackjack", seed=2) as pilot:
        assert pilot.app.screen.controller.human_runner.episodes == expected_episodes
        assert pilot.app.screen.controller.tally.game_count == 1


async def test_arrow_keys_select_directional_actions(run_app, get_screen_text):
    async with run_app("gym:CliffWalking-v1") as pilot:
        await pilot.press("up", "D")
        assert pilot.app.screen.controller.human_runner.state == 25
        assert "@" in get_screen_text(pilot)


async def test_race_allows_only_legal_actions(run_app):
    async with run_app("gambler") as pilot:
        race = pilot.app.screen.controller
        await pilot.press("left", "enter", "9", "left", "enter")
        steps = [
            step for runner in (race.human_runner, race.rival_runner) for step in runner.episodes[0]
        ]
        assert steps
        assert all(race.environment.mdp.legal[step.state, step.action] for step in steps)


@pytest.mark.parametrize(
    ("environment_name", "learner"),
    [
        ("gym:Taxi-v4", "dyna-q"),
        ("gym:FrozenLake-v1", "evolution"),
        ("forest:1000", "value-iteration"),
        ("bandit", "q-learning"),
    ],
)
async def test_watch_supports_any_mdp(
    run_app, get_screen_text, wait_until, environment_name, learner
):
    assert learner in registry.list_learner_names("mdp")
    async with run_app(environment_name, "watch", learner=learner) as pilot:
        await pilot.press("full_stop")
        await wait_until(lambda: pilot.app.screen.controller.agent.steps > 0)
        await pilot.pause()
        assert "@" in get_screen_text(pilot)
        assert "At " in get_screen_text(pilot)
