"""The commands that copy a game, open one from text, and start a game between two people."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from tuirl.environments.board.two_player import LOSS, WIN, GameState
from tuirl.formatting import format_quantity, format_timestamp
from tuirl.gameplay.commands import (
    Command,
    MenuOption,
    MenuRequest,
    NotifyRequest,
    OpenRequest,
    PromptRequest,
    Request,
    ShareRequest,
)
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.profile.store import TWO_PLAYER_MODE, GameLog
from tuirl.gameplay.shared_games import create_review_request, format_shared_line, read_pasted_game

SIDE_NAMES = ("Player 1", "Player 2")
COPY_KEY, FRIEND_KEY = "#", "+"
MAX_LISTED_GAMES = 100


def iter_sharing_commands(
    controller: GameController, game: GameState[Any], friend_label: str = ""
) -> Iterator[Command]:
    if game.moves:
        is_two_player = controller.name == TWO_PLAYER_MODE
        format_line = partial(format_shared_line, game, is_two_player=is_two_player)
        yield Command.from_character(
            COPY_KEY,
            "copy",
            lambda: ShareRequest(format_line(), should_show=True),
            "copy the game as one line of text",
        )
    help_text = "two players on one keyboard, or open a game from text"
    yield Command.from_character(
        FRIEND_KEY, friend_label, partial(_create_friend_menu, controller), help_text
    )


def describe_two_player_result(log: GameLog) -> str:
    """Return the result of the finished `log`, such as `Player 1 wins`."""
    if log.score not in (WIN, LOSS):
        return "A draw"
    return f"{SIDE_NAMES[log.score == LOSS]} wins" + " by resignation" * log.abandoned


def create_two_player_games_menu(controller: GameController) -> Request:
    logs = controller.store.list_games(
        MAX_LISTED_GAMES, world=controller.environment_name, mode=TWO_PLAYER_MODE, finished=True
    )
    options = [
        MenuOption(
            f"{format_timestamp(log.updated)}  {describe_two_player_result(log)}, "
            + format_quantity(len(log.moves), "move"),
            "",
            partial(create_review_request, log.moves, log.setup["seat"], is_two_player=True),
        )
        for log in logs
    ]
    if not options:
        return NotifyRequest("No game between two players is finished here yet.")
    return MenuRequest("Past games of two players", lambda: options)


def _create_friend_menu(controller: GameController) -> Request:
    intro = "Type or paste its moves, or a copied line. A finished game opens in review."
    create_prompt = partial(
        PromptRequest, "Open a game", intro, "", partial(read_pasted_game, controller)
    )

    def list_options() -> list[MenuOption]:
        logs = controller.store.list_games(
            MAX_LISTED_GAMES, world=controller.environment_name, finished=False
        )
        resume_options = [
            MenuOption(
                f"Continue with {'two players' if log.mode == TWO_PLAYER_MODE else log.agent}"
                f" at move {len(log.moves) + 1}",
                f"begun from a position, {format_timestamp(log.updated)}",
                partial(OpenRequest, mode=log.mode, setup=log.setup),
            )
            for log in logs
            if log.has_opening
            and log.number != controller.log.number
            and (log.mode == TWO_PLAYER_MODE or log.agent_id == controller.agent.id)
        ]
        return [
            MenuOption(
                "Two players",
                f"on this keyboard, while {controller.agent_name} looks on",
                partial(OpenRequest, mode=TWO_PLAYER_MODE),
            ),
            MenuOption("Open a game from text…", "unrated", create_prompt),
            *resume_options,
        ]

    return MenuRequest("With a friend", list_options, "A game in progress stays saved.")
