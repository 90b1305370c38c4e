"""Create a saves directory with many games and agents."""

import random
from pathlib import Path

from tuirl import Agent
from tuirl.agents.budget import Budget
from tuirl.agents.history import RunLog
from tuirl.agents.state import generate_agent_id
from tuirl.environments.board.two_player import GameState
from tuirl.gameplay.profile.store import GameLog, PlayerStore, Role

BOARD_NAMES = ("tictactoe", "four-in-a-row", "gomoku")
DISTINCT_GAME_COUNT = 200
"""The number of random games on each board, which the logs repeat."""


def create_large_profile(directory: Path, game_count: int, agent_count: int) -> None:
    """Save one rival for each board, `game_count` games against them, and trained agents."""
    rng, store = random.Random(1), PlayerStore(directory)
    with store.batch_writes():
        for board_name in BOARD_NAMES:
            rival = Agent.create(board_name, seed=1)
            rival.save(directory / f"Pip ({board_name}).npz")
            store.set_role(rival.id, Role("Pip"))
            games = [play_random_game(rival, rng) for _ in range(DISTINCT_GAME_COUNT)]
            for game_index in range(game_count // len(BOARD_NAMES)):
                game, seat = rng.choice(games), game_index % 2
                setup = {"seat": seat, "game": game_index + 1, "generation": 0}
                log = GameLog(None, board_name, "duel", rival.id, "Pip", 0, setup, game.moves)
                log.finished, log.result = True, round(2 * game.get_score(seat) - 1)
                log.setup["opponent_rating"] = 500
                store.save_game(log)
                store.update_rating(board_name, 500, game.get_score(seat))
    store.close()
    agents = [Agent.create(name, seed=1) for name in ("maze", "tictactoe", "dungeon")]
    for agent in agents:
        summary = agent.get_or_compute_summary()
        agent.run_log = RunLog(1e9, Budget(steps=1), summary, 1e9, finished=True, after=summary)
    for agent_index in range(agent_count - len(BOARD_NAMES)):
        agent = agents[agent_index % len(agents)]
        agent.id = generate_agent_id()
        agent.save(directory / f"agent {agent_index}.npz")


def play_random_game(agent: Agent, rng: random.Random) -> GameState:
    game = GameState(agent.world)
    while not game.is_terminal:
        game.apply_action(int(rng.choice(game.get_legal_actions())))
    return game
