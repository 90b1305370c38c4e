"""The human's statistics on one board, read from the player store."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.errors import UsageError
from tuirl.evaluation.elo import PLACEMENT_GAME_COUNT
from tuirl.gameplay.profile.store import GameLog, PlayerStore
from tuirl.games.board.controllers.tricks import (
    Trick,
    classify_win,
    find_forced_win_ply,
    list_tricks,
)

DUEL_MODE = "duel"
MIN_RECOGNITION_PLIES = 3
"""The fewest plies after which a large-board position is matched against an earlier game."""


class WinRecord:
    def __init__(self, game: GameState[Any], log: GameLog) -> None:
        self.game, self.agent_id = game, log.agent_id
        self.game_number: int | None = log.setup.get("game")
        """The game's number against this agent, or None for a win that predates game logs."""
        self.generation: int | None = log.setup.get("generation")
        self.is_unassisted = log.rated and not log.setup.get("held_back")
        """Whether the game was won without a hint, an undo or an opponent handicap."""

    @cached_property
    def trick(self) -> Trick | None:
        return classify_win(self.game)

    @cached_property
    def agent_transitions(self) -> dict[tuple[int, ...], tuple[int, ...]]:
        """A map from each recognisable position's key to the key after the agent's move."""
        game, keys = (
            self.game,
            [position.get_canonical_key() for position in self.game.get_state_history()],
        )
        first_ply = (
            max(1, find_forced_win_ply(game) - 1)
            if game.environment.is_enumerable
            else MIN_RECOGNITION_PLIES
        )
        agent_plies = (ply for ply in range(first_ply, len(game.moves)) if ply % 2 != game.winner)
        return {keys[ply]: keys[ply + 1] for ply in agent_plies}

    @cached_property
    def canonical_key(self) -> bytes:
        """A key that is equal for games that differ only by rotation or reflection."""
        states = [position.state for position in self.game.get_state_history()]
        symmetries = self.game.environment.symmetries
        return min(
            b"".join(state[permutation].tobytes() for state in states) for permutation in symmetries
        )


class PlayerStats:
    def __init__(self, store: PlayerStore, environment: TwoPlayerGame, agent_id: str) -> None:
        self.store, self.environment, self.agent_id = store, environment, agent_id
        self.rating = store.get_rating(environment.name)
        self.high_score = int(store.get_best_scores(environment.name).get("generations", 0))
        """The highest number of generations that the human had beaten of any one agent."""
        self.all_wins: list[WinRecord] = []
        """The wins that `get_win_filters` selects, oldest first."""
        logs = store.list_games(**get_win_filters(environment, agent_id))
        for digits in store.get_value(agent_id, "tricks", []):
            moves = [int(digit) for digit in digits if digit in "012345678"]
            logs.append(GameLog(None, environment.name, DUEL_MODE, agent_id, "", 0, {}, moves))
        for log in reversed(logs):
            self.add_win(log)

    def add_win(self, log: GameLog) -> None:
        if (game := replay_game(self.environment, log)) and game.winner is not None:
            self.all_wins.append(WinRecord(game, log))

    @property
    def wins(self) -> list[WinRecord]:
        """The wins against the agent `agent_id`."""
        return [win for win in self.all_wins if win.agent_id == self.agent_id]

    @property
    def beaten_generation_count(self) -> int:
        """The score: the number of this agent's generations that the human has beaten
        unassisted.
        """
        return len(get_beaten_generations(self.environment, self.wins))

    @property
    def distinct_win_count(self) -> int:
        return len({win.canonical_key for win in self.wins if win.is_unassisted})

    @property
    def trophies(self) -> dict[Trick, list[WinRecord]]:
        wins_by_trick: dict[Trick, list[WinRecord]] = {}
        for win in self.all_wins:
            if win.trick and win.is_unassisted:
                wins_by_trick.setdefault(win.trick, []).append(win)
        return wins_by_trick

    @property
    def remaining_placement_count(self) -> int:
        """The number of rated games still needed before the human's rating is displayed."""
        return max(0, PLACEMENT_GAME_COUNT - self.rating.game_count)

    def update_rating(self, opponent_rating: float, points: float) -> int:
        """Apply `points` against `opponent_rating` to the stored rating, and return the change.

        The rating is read again first, as other processes share it.
        """
        previous = self.store.get_rating(self.environment.name)
        self.rating = previous.apply_result(opponent_rating, points)
        self.store.update_rating(self.environment.name, opponent_rating, points)
        return round(self.rating.rating) - round(previous.rating)


def get_win_filters(environment: TwoPlayerGame, agent_id: str) -> dict[str, Any]:
    """Return the store's filters for the human's wins against the agent `agent_id`.

    A game with trophies includes the wins against all agents, which share them.
    """
    filters = {"world": environment.name, "mode": DUEL_MODE, "result": 1}
    return filters if list_tricks(environment) else filters | {"agent_id": agent_id}


def get_beaten_generations(environment: TwoPlayerGame, wins: Iterable[WinRecord]) -> set[int]:
    """Return the generations that the unassisted `wins` against one agent have beaten.

    On a large board the agent can skip generations, so a win also counts for all earlier ones.
    """
    generations = {
        win.generation for win in wins if win.is_unassisted and win.generation is not None
    }
    return (
        generations if environment.is_enumerable else set(range(max(generations, default=-1) + 1))
    )


def replay_game(environment: TwoPlayerGame, log: GameLog) -> GameState[Any] | None:
    """Return the game recorded in `log`, or None if a move is illegal in `environment`."""
    try:
        return GameState(environment, log.moves)
    except UsageError:
        return None
