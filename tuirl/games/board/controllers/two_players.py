"""Games between two people at one keyboard, which the rival watches and does not learn from."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, cast

from tuirl.environments.board.two_player import DRAW, LOSS, WIN
from tuirl.gameplay.commands import Command, MenuOption, MenuRequest, OpenRequest, Request
from tuirl.gameplay.participants import Human, Participant
from tuirl.gameplay.profile.store import TWO_PLAYER_MODE, GameLog, Tally
from tuirl.gameplay.shared_games import create_review_request
from tuirl.games.board.controllers import menus, sharing
from tuirl.games.board.controllers.player_stats import DUEL_MODE
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.controllers.sharing import SIDE_NAMES
from tuirl.games.board.controllers.spectator import Spectator
from tuirl.games.board.controllers.turns import TurnController
from tuirl.learners.board.base import BoardLearner

SCORE_START_KEY = "two_player_score_start"
"""The stored value with the Unix time from which a board's running score counts."""


class TwoPlayerController(TurnController):
    """Controller for two `Human` participants.

    Player 1 has the player index `seat`. A log has no `result`, which would count as the user's
    own; its `score` is Player 1's.
    """

    name, title, description = TWO_PLAYER_MODE, "Two players", "Two people on one keyboard."
    view = "games.board.views.two_players:TwoPlayerView"
    is_competitive = False
    is_bound_to_agent = False

    def get_default_setup(self) -> dict[str, Any]:
        latest_logs = self.store.list_games(1, finished=True, **self._get_log_filters())
        return {"seat": 1 - latest_logs[0].setup["seat"] if latest_logs else 0}

    def create_participants(self) -> Sequence[Participant]:
        return Human(), Human()

    def reset(self) -> None:
        super().reset()
        self.log.rated = False
        earlier_logs = self._list_finished_logs()
        self.spectator = Spectator(
            [SIDE_NAMES[self.get_side(player_index)] for player_index in (0, 1)],
            [log.moves for log in earlier_logs],
        )
        self.final_remark = ""
        self.move_values: dict[int, float] = {}
        self._count_running_score(earlier_logs)

    def get_side(self, player_index: int) -> int:
        """Return 0 if `player_index` is Player 1's, and 1 otherwise."""
        return int(player_index != self.human_index)

    def _list_finished_logs(self) -> list[GameLog]:
        return self.store.list_games(finished=True, **self._get_log_filters())

    def _count_running_score(self, logs: list[GameLog]) -> None:
        start_time = self.store.get_value(self.environment_name, SCORE_START_KEY, 0.0)
        self.running_score = Tally().add_results(
            *(
                round(2 * log.score - 1)
                for log in reversed(logs)
                if log.score is not None and log.updated > start_time and not log.has_opening
            )
        )
        """Player 1's results, without those of games from a given position."""

    def apply_move(self, move: Any) -> None:
        self.spectator.observe_move(self.game, move)
        super().apply_move(move)
        self.move_values = {}

    def advance_game(self) -> None:
        super().advance_game()
        self.jobs.cancel_queries()
        if self.game.is_terminal:
            self._finish_with_score(self.game.get_score(self.human_index))
        else:
            learner = cast(BoardLearner[Any], self.agent.learner)
            query = partial(learner.get_move_values, self.game.copy_with_moves())
            self.jobs.submit_query(query, self._set_move_values)

    def _set_move_values(self, values: dict[int, float]) -> None:
        self.move_values = values

    def _finish_with_score(self, score: float) -> None:
        self.jobs.cancel_queries()
        self.move_values = {}
        self.finish_game(None, score)
        self._count_running_score(self._list_finished_logs())
        query = partial(self.spectator.describe_finished_game, self.game.copy_with_moves())
        self.jobs.submit_query(query, self._set_final_remark)

    def _set_final_remark(self, remark: str) -> None:
        self.final_remark = remark

    def _create_resignation_menu(self) -> Request:
        def end_game(score: float) -> None:
            self.log.abandoned = score != DRAW
            self._finish_with_score(score)

        side = self.get_side(self.game.current_player)
        resignations = [
            MenuOption(f"{name} resigns", "", partial(end_game, score))
            for name, score in zip(SIDE_NAMES, (LOSS, WIN), strict=True)
        ]
        options = [
            MenuOption("Play on", "", lambda: None),
            resignations[side],
            resignations[1 - side],
            MenuOption("Agree a draw", "", partial(end_game, DRAW)),
        ]
        return MenuRequest("End this game?", lambda: options)

    def _create_score_reset_menu(self) -> Request:
        def reset_score() -> None:
            self.store.set_value(self.environment_name, SCORE_START_KEY, time.time())
            self.running_score = Tally()

        options = [
            MenuOption("Keep the score", "", lambda: None),
            MenuOption("Start from 0–0", "the games stay saved", reset_score),
        ]
        return MenuRequest("A new score?", lambda: options)

    def get_commands(self) -> Iterator[Command]:
        for command in super().get_commands():
            if command.keys == "u":
                yield command._replace(help_text="take the last move back")
            elif self.log.finished:
                label = "rematch" * bool(command.label)
                yield command._replace(label=label, help_text="a rematch, with the sides swapped")
            elif command.keys == "n":
                yield Command(
                    "n", "resign", self._create_resignation_menu, "resign, or agree a draw"
                )
            else:
                yield command
        if self.log.finished:
            open_review = partial(
                create_review_request, self.log.moves, self.human_index, is_two_player=True
            )
            yield Command("r", "review", open_review, "review the moves of both players")
        else:
            open_menu = partial(sharing.create_two_player_games_menu, self)
            yield Command("r", "", open_menu, "review a past game")
        yield from sharing.iter_sharing_commands(self, self.game)
        yield Command("m", "rival", partial(OpenRequest, mode=DUEL_MODE), "play your rival")
        if self.running_score.game_count:
            yield Command("x", "", self._create_score_reset_menu, "start the score from 0–0")
        yield menus.create_board_command(self)

    def get_status(self) -> str:
        return "two players" + " · from a position" * self.log.has_opening

    def build_scene(self) -> BoardViewModel:
        game, drop_fraction = self.drop_animation.get_current_frame()
        return BoardViewModel(
            game,
            self.human_index,
            values=self.move_values if self.should_show_values and game is self.game else {},
            drop_fraction=drop_fraction,
            cursor_side=self.get_side(self.game.current_player),
        )
