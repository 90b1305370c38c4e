"""Play each game and write its screenshot to docs/: python -m benchmarks.screenshot"""

import asyncio
import os
import random
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from tuirl.gameplay.agent_selection import create_controller
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.profile.player import PlayerProfile
from tuirl.repository.repository import AgentRepository
from tuirl.ui.app import TuirlApp

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"


def generate_keys_for_six_wins(duel) -> Iterator[str]:
    """Yield the keys of a player who wins, blocks, or else prefers the center, until six wins."""
    rng = random.Random(3)
    while duel.tally.won < 6:
        game = duel.game
        if game.is_terminal:
            yield "n"
            continue
        geometry, moves = game.environment.geometry, game.get_legal_actions()

        def score_move(move, game=game, geometry=geometry):
            cell = geometry.get_target_cell(game.state, move)
            wins = [
                geometry.is_winning_cell(game.state, cell, player_index + 1)
                for player_index in (game.current_player, 1 - game.current_player)
            ]
            return *wins, 3 * rng.random() - abs(move - 3)

        yield str(max(moves, key=score_move) + 1)


def generate_keys_for_second_run(_) -> list[str]:
    """Finish a co-op run, let the companion practise, and stop in the next run's second life."""
    return [*[*"121212", "b", "enter"] * 2, *"121212", "b", "r", "enter", *"122121", *"21"]


SCENES = {
    "board": (OpenRequest("four-in-a-row"), generate_keys_for_six_wins),
    "dungeon": (OpenRequest("dungeon:coop:7"), generate_keys_for_second_run),
    "maze": (OpenRequest("maze:level:1", "puzzle", setup={"puzzle": "roadblock"}), lambda _: "ddd"),
}
"""The open request and the key generator for each screenshot."""


async def capture_screenshot(
    saves_directory: Path, request: OpenRequest, generate_keys: Callable
) -> str:
    rng = np.random.default_rng(1)
    controller = create_controller(PlayerProfile(AgentRepository(saves_directory)), request, rng)
    app = TuirlApp(saves_directory, controller, rng)
    async with app.run_test(size=(80, 24)) as pilot, asyncio.timeout(300):
        await asyncio.sleep(5)  # Wait for background compilation.
        for key in generate_keys(controller):
            await pilot.press(key)
            while controller.jobs.has_pending_query or controller.jobs.is_learning:
                await pilot.pause(0.05)
        await pilot.pause(2)
        return app.export_screenshot(title="tuirl")


def remove_web_fonts(svg: str) -> str:
    return re.sub(r"\s*@font-face\s*\{[^}]*\}", "", svg)


if __name__ == "__main__":
    os.environ["COLORTERM"] = "truecolor"
    for name, scene in SCENES.items():
        with tempfile.TemporaryDirectory() as directory:
            svg = asyncio.run(capture_screenshot(Path(directory), *scene))
        (DOCS_DIRECTORY / f"{name}.svg").write_text(remove_web_fonts(svg), encoding="utf-8")
        print(DOCS_DIRECTORY / f"{name}.svg")
