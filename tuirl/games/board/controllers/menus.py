"""Menus of the two-player games: difficulty level, board, trophies and past games."""

import re
from collections.abc import Iterator
from functools import partial

from tuirl import registry
from tuirl.agents.budget import Budget
from tuirl.environments.base import resolve_environment
from tuirl.errors import UsageError
from tuirl.formatting import format_quantity, format_timestamp
from tuirl.gameplay.commands import (
    PUZZLES_KEY,
    Command,
    MenuOption,
    MenuRequest,
    NotifyRequest,
    OpenRequest,
    PromptRequest,
    Request,
    ScreenRequest,
    TrainRequest,
)
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.shared_games import SHARED_KEY
from tuirl.games.board.controllers.player_stats import DUEL_MODE, PlayerStats
from tuirl.games.board.controllers.post_game import PostGameTrainer
from tuirl.games.board.controllers.tricks import list_tricks
from tuirl.learners.board.player_model.model import count_remembered_games
from tuirl.registry.board_screens import PUZZLE_SCREEN_REFERENCE
from tuirl.registry.large_boards import MAX_SIDE_LENGTH

RESULT_LABELS = {1: "you won", 0: "a draw", -1: "you lost", None: "a retry"}
MAX_PAST_GAMES = 100
GHOST_MODE, GHOST_NAME = "ghost", "your ghost"
GHOST_KEY = "@"
TRAINING_DURATIONS_SECONDS = {"1 minute": 60, "5 minutes": 300, "8 hours": 8 * 3600}


def iter_duel_commands(controller: GameController, trainer: PostGameTrainer) -> Iterator[Command]:
    is_unbeatable = trainer.opponent.losing_line_count == 0
    if list_tricks(trainer.stats.environment):
        open_trophy_menu = partial(create_trophy_menu, trainer.stats)
        yield Command(
            "c", "trophies" * controller.log.finished, open_trophy_menu, "your collection of tricks"
        )
    open_level_menu = partial(_create_level_menu, trainer)
    yield Command("m", "level" * (not is_unbeatable), open_level_menu, "choose how strong it plays")
    if not trainer.opponent.is_exact:
        yield Command("z", "", _create_training_menu, "let it study in the background")
    yield Command(
        "x", "start again" * is_unbeatable, _create_restart_menu, "start again with a blank rival"
    )
    yield create_puzzles_command()
    yield create_ghost_command(controller)
    yield create_board_command(controller)


def create_puzzles_command(label: str = "") -> Command:
    open_puzzles = partial(ScreenRequest, PUZZLE_SCREEN_REFERENCE)
    return Command(PUZZLES_KEY, label, open_puzzles, "solve puzzles from your games")


def create_ghost_command(controller: GameController) -> Command:
    def create_menu() -> Request:
        name, learner = controller.agent_name, controller.agent.board_learner
        if not (learner and (game_count := count_remembered_games(learner))):
            return NotifyRequest(f"You have no ghost yet. Finish a game with {name} first.")
        options = [
            MenuOption("Play your ghost", "unrated", partial(OpenRequest, mode=GHOST_MODE)),
            MenuOption(
                f"Watch {name} play it",
                "",
                partial(OpenRequest, mode="watch", setup={"ghost": True}),
            ),
        ]
        intro = f"It moves as {name} expects you to, after {format_quantity(game_count, 'game')}."
        return MenuRequest("Your ghost", lambda: options, intro)

    label = "ghost" * controller.log.finished
    help_text = "play your ghost, or watch your rival play it"
    return Command.from_character(GHOST_KEY, label, create_menu, help_text)


def create_board_command(controller: GameController) -> Command:
    mode = "watch" if controller.is_watch_mode else controller.name

    def parse_board_size(text: str) -> Request:
        size = "".join(text.lower().split())
        if not re.fullmatch(r"\d+x\d+:\d+", size):
            raise UsageError(f"{text!r} is not a size and a line length, as in 6x6:4")
        return OpenRequest(resolve_environment(f"tictactoe:{size}"), mode)

    def list_board_options() -> list[MenuOption]:
        intro = "Width x height : the length of a winning line."
        prompt_for_size = partial(PromptRequest, "Another size", intro, "6x6:4", parse_board_size)
        return [
            MenuOption(
                resolve_environment(name).title,
                description,
                partial(OpenRequest, name, mode),
                name == controller.environment_name,
            )
            for name, description in registry.BOARDS.items()
        ] + [
            MenuOption(
                "Another size…", f"up to {MAX_SIDE_LENGTH}x{MAX_SIDE_LENGTH}", prompt_for_size
            )
        ]

    return Command(
        "b", "", partial(MenuRequest, "Choose a board", list_board_options), "choose another board"
    )


def _create_level_menu(trainer: PostGameTrainer) -> Request:
    if options := trainer.opponent.get_level_options(trainer):
        return MenuRequest("How strong?", lambda: options)
    return NotifyRequest("This rival has no other level. Press x to start again with a blank one.")


def _create_training_menu() -> Request:
    options = [
        MenuOption(f"For {label}", "", partial(TrainRequest, Budget(seconds)))
        for label, seconds in TRAINING_DURATIONS_SECONDS.items()
    ]
    intro = (
        "It studies in the background, even after you quit, and stops early if it stops gaining."
    )
    return MenuRequest("Let it study", lambda: options, intro)


def _create_restart_menu() -> Request:
    options = [
        MenuOption("Keep this rival", "", lambda: None),
        MenuOption(
            "Start again",
            "a blank rival and a new score; this one stays saved",
            partial(OpenRequest, should_create_agent=True),
        ),
    ]
    return MenuRequest("Start again?", lambda: options)


def create_trophy_menu(stats: PlayerStats) -> Request:
    """Return the trophy menu.

    Selecting a trophy opens a review of the first game that earned it.
    """
    trophies, tricks, options = stats.trophies, list_tricks(stats.environment), []
    for trick in tricks:
        if wins := trophies.get(trick):
            first_game = wins[0].game
            open_review = partial(
                OpenRequest,
                mode="review",
                setup={"moves": first_game.moves, "seat": first_game.winner},
            )
            options.append(
                MenuOption(f"★ {trick.name} ×{len(wins)}: {trick.description}", "", open_review)
            )
        else:
            options.append(MenuOption(f"· {trick.name}: {trick.description}", "", lambda: None))
    intro = (
        "You have beaten this rival in "
        f"{format_quantity(stats.distinct_win_count, 'distinct way')}."
    )
    return MenuRequest(f"Trophy book: {len(trophies)} of {len(tricks)}", lambda: options, intro)


def create_past_games_menu(controller: GameController) -> Request:
    logs = controller.store.list_games(
        MAX_PAST_GAMES, world=controller.environment_name, mode=DUEL_MODE, finished=True
    )
    options = [
        MenuOption(
            f"{format_timestamp(log.updated)}  {log.agent}: "
            + ("from a position, " if SHARED_KEY in log.setup else f"{RESULT_LABELS[log.result]}, ")
            + format_quantity(len(log.moves), "move"),
            "",
            partial(
                OpenRequest, mode="review", setup={"moves": log.moves, "seat": log.setup["seat"]}
            ),
        )
        for log in logs
    ]
    return (
        MenuRequest("Past games", lambda: options)
        if logs
        else NotifyRequest("No game is finished here yet.")
    )
