"""Fuzz every screen with seeded random keys, clicks and resizes.

python -m benchmarks.fuzz [MINUTES] [FIRST SEED]
"""

import asyncio
import contextlib
import itertools
import os
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import numpy as np
from textual import events

from tuirl.gameplay.agent_selection import create_controller
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.repository.repository import AgentRepository
from tuirl.ui.app import TuirlApp
from tuirl.ui.screens.home.actions import SCREEN_ENTRIES
from tuirl.ui.screens.home.screen import HomeScreen

START_TARGETS = (
    *(
        "tictactoe",
        "two-doors",
        "maze",
        "four-in-a-row",
        SCREEN_ENTRIES[1].screen_reference,
        "dungeon",
        "dungeon:coop",
        "gomoku",
    ),
    *(
        "maze:60x40:3",
        SCREEN_ENTRIES[0].screen_reference,
        "tictactoe:15x15:5",
        "gym:Taxi-v4",
        "maze:cliff",
        "home",
    ),
    *("nim", "blackjack", "dungeon:any", "gym:CartPole-v1", "gambler"),
)
KEYS = [
    *"abcdefghijklmnoprstuvwxyz0123456789[#é",
    *["up", "down", "left", "right", "enter"] * 6,
    *["escape", "tab", "space", "plus", "plus", "m", "n"] * 2,
    *["minus", "full_stop", "question_mark", "backspace", "end", "pagedown", "shift+tab"],
]
TERMINAL_SIZES = [(80, 24), (80, 24), (140, 40), (64, 20), (250, 70), (1, 1)]


async def fuzz_app(saves_directory: Path, target: str, seed: int, max_action_count: int) -> int:
    """Fuzz the app starting at `target`, an environment or screen, and return the action count."""
    rng = random.Random(seed)
    mode, is_screen = rng.choice(("play", "watch")), target.startswith("ui.")
    initial_controller, app_rng = None, np.random.default_rng(seed)
    if not is_screen and target != "home":
        initial_controller = create_controller(
            PlayerProfile(AgentRepository(saves_directory)), OpenRequest(target, mode), app_rng
        )
    app, action_count = TuirlApp(saves_directory, initial_controller, app_rng), 0
    async with app.run_test(notifications=True) as pilot:
        if is_screen:
            await app.open_screen(target)
        while action_count < max_action_count and app.is_running:
            action_count, random_value = action_count + 1, rng.random()
            if random_value < 0.04:
                random_size = rng.randint(1, 250), rng.randint(1, 70)
                await pilot.resize_terminal(*rng.choice([*TERMINAL_SIZES, random_size]))
            # A click on Home may quit.
            elif random_value < 0.16 and not isinstance(app.screen, HomeScreen):
                await pilot.click(offset=tuple(rng.randrange(length) for length in app.size))
            elif random_value < 0.3:  # Simulate key repeat, faster than the screen renders.
                for key in rng.choices(rng.sample(KEYS, 2), k=rng.randint(2, 8)):
                    app.post_message(events.Key(key, key if len(key) == 1 else None))
                await pilot.pause()
            else:
                await pilot.press(rng.choice(KEYS))
    return action_count


def main(minutes: float = 10, first_seed: float = 0) -> None:
    deadline, action_count, crash_counts = time.monotonic() + 60 * minutes, 0, Counter[str]()
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        for seed in itertools.count(int(first_seed)):
            if time.monotonic() > deadline:
                break
            target = START_TARGETS[seed % len(START_TARGETS)]
            try:
                fuzz_run = fuzz_app(Path(directory, "saves"), target, seed, 150)
                action_count += asyncio.run(asyncio.wait_for(fuzz_run, 120))
            except Exception as error:
                crash_counts[repr(error)] += 1
                print(f"seed {seed} in {target}:", *traceback.format_exception(error, limit=-6))
    print(f"{action_count:,} actions; crashes: {dict(crash_counts) or 'none'}", flush=True)
    os._exit(bool(crash_counts))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
