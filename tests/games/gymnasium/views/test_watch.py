import re

import numpy as np


async def test_view_shows_environment_text_rendering(run_app, get_screen_text):
    async with run_app("gym:Taxi-v4:fickle_passenger=True", "play") as pilot:
        await pilot.press("full_stop")
        assert "|R: | : :G|" in get_screen_text(pilot)
        assert "max Q′" in get_screen_text(pilot)


async def test_view_maps_selected_dimensions_at_any_size_and_speed(
    run_app, get_screen_text, wait_until
):
    async with run_app("gym:CartPole-v1", "watch") as pilot:
        assert re.search(r"↑ velocity(?s:.*)@(?s:.*)position →", get_screen_text(pilot))
        await pilot.press("y", "y", "x", "x", "plus", "plus", "plus")
        assert re.search(r"↑ spin(?s:.*)angle →", get_screen_text(pilot))
        await wait_until(
            lambda: "values from" in get_screen_text(pilot) and "about" in get_screen_text(pilot)
        )
        for size in [(1, 1), (64, 20), (140, 40)]:
            await pilot.resize_terminal(*size)
        await wait_until(lambda: "test run" in get_screen_text(pilot))


def test_value_map_has_learned_values_and_nan_for_unvisited_cells(open_controller):
    controller = open_controller("gym:Blackjack-v1", "watch")
    controller.learner.run(5000, 5000)
    player_totals, dealer_cards, values, actions = controller.compute_value_map(
        np.array([15.0, 5, 0]), 18, 14
    )
    assert (np.diff(player_totals) == 1).all()
    assert np.isnan(values[dealer_cards == 0]).all()
    assert values[dealer_cards == 10, player_totals == 20] > 0.2
    assert actions[dealer_cards == 10, player_totals == 20] == 0


def test_controller_close_closes_environments(open_controller, monkeypatch):
    controller = open_controller("gym:Blackjack-v1", "watch")
    controller.train_one_step()
    closed_envs = []
    unwrapped = controller.learner.driver.env.unwrapped
    monkeypatch.setattr(type(unwrapped), "close", lambda env: closed_envs.append(env))
    controller.close()
    assert unwrapped in closed_envs
    assert len(closed_envs) >= 2  # The training and rollout environments.
