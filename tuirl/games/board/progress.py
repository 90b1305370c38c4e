"""The user's progress against a rival, cached so that the home screen replays only new wins."""

from typing import NamedTuple

from tuirl.environments.board.two_player import TwoPlayerGame
from tuirl.gameplay.profile.store import PlayerStore
from tuirl.games.board.controllers.player_stats import (
    PlayerStats,
    WinRecord,
    get_beaten_generations,
    get_win_filters,
    replay_game,
)

PROGRESS_KEY = "progress"


class Progress(NamedTuple):
    """The field names are stored keys."""

    win_count: int
    """The number of logged wins that the other fields include."""
    generations: list[int]
    """The rival's generations that were beaten unassisted."""
    tricks: list[str]
    """The names of the tricks that have won a trophy."""


def load_progress(store: PlayerStore, board: TwoPlayerGame, agent_id: str) -> Progress:
    filters = get_win_filters(board, agent_id)
    win_count, stored = store.count_games(**filters), store.get_value(agent_id, PROGRESS_KEY)
    if stored and (cached := Progress(**stored)).win_count <= win_count:
        if cached.win_count == win_count:
            return cached
        logs = store.list_games(win_count - cached.win_count, **filters)
        games = ((replay_game(board, log), log) for log in logs)
        wins = [WinRecord(game, log) for game, log in games if game and game.winner is not None]
    else:
        cached, wins = Progress(0, [], []), PlayerStats(store, board, agent_id).all_wins
    wins = [win for win in wins if win.is_unassisted]
    generations = get_beaten_generations(board, (win for win in wins if win.agent_id == agent_id))
    progress = Progress(
        win_count,
        sorted(generations.union(cached.generations)),
        sorted({win.trick.name for win in wins if win.trick}.union(cached.tricks)),
    )
    if win_count:
        store.set_value(agent_id, PROGRESS_KEY, progress._asdict())
    return progress
