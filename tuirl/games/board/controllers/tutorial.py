"""Explains each rule of a game once, at the first turn of the human at which it matters.

Progress is derived from the logged games, so it follows undo and survives a restart.
"""

from enum import Enum
from typing import Any

from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.gameplay.profile.store import PlayerStore
from tuirl.games.board.controllers.commentary import create_commentary
from tuirl.games.board.controllers.player_stats import DUEL_MODE, replay_game
from tuirl.games.board.controllers.remarks import Remark

TUTORIAL_GAME_COUNT = 5
"""The number of finished games after which no rule is explained."""


class Tutorial:
    """The explanations for one game, which must not be among the finished games in `store`."""

    def __init__(self, store: PlayerStore, environment: TwoPlayerGame, human_index: int) -> None:
        self._commentary, self._human_index = create_commentary(environment), human_index
        logs = store.list_games(
            TUTORIAL_GAME_COUNT, world=environment.name, mode=DUEL_MODE, finished=True
        )
        self._is_active = len(logs) < TUTORIAL_GAME_COUNT
        self._explained_rules: set[Enum] = set()
        self._cached_rule: tuple[list[int] | None, Remark | None] = None, None
        for log in reversed(logs) if self._is_active else ():
            if game := replay_game(environment, log):
                self._replay_turns(game, log.setup.get("seat", 0), self._explained_rules)

    def get_rule(self, game: GameState[Any]) -> Remark | None:
        """Return the rule of the human's latest turn in `game`, or None if there is no new one."""
        if self._is_active and self._cached_rule[0] != game.moves:
            rule = self._replay_turns(game, self._human_index, self._explained_rules.copy())
            self._cached_rule = game.moves.copy(), rule
        return self._cached_rule[1]

    def _replay_turns(
        self, game: GameState[Any], human_index: int, explained_rules: set[Enum]
    ) -> Remark | None:
        """Add the rule of each turn to `explained_rules`, and return the last turn's."""
        rule = None
        for position in game.get_state_history():
            if position.current_player == human_index or position.is_terminal:
                rules = self._commentary.list_relevant_rules(position)
                rule = next((new for new in rules if new.remark_type not in explained_rules), None)
                explained_rules.update([rule.remark_type] if rule else [])
        return rule
