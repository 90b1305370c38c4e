"""Dungeon selection: the menu, and the default size of the next dungeon."""

from collections.abc import Iterator
from functools import partial

from numpy.random import Generator

from tuirl.environments.base import Environment
from tuirl.environments.dungeon.coop.environment import CoopDungeon, create_daily_dungeon
from tuirl.environments.dungeon.dungeon import Dungeon, create_two_doors
from tuirl.environments.dungeon.generator import SIZES, generate_daily_dungeon, generate_dungeon
from tuirl.errors import UsageError
from tuirl.gameplay.commands import Command, MenuOption, MenuRequest, OpenRequest, PromptRequest
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.profile.store import GameLog, PlayerStore

RANDOM_SEED_COUNT = 100_000
"""The exclusive upper bound of random seeds, which keeps them short enough to share."""
PROMOTION_THRESHOLD = 0.7
"""The fraction of optimal gold on a first visit at which the next size becomes the default."""


def get_first_visit_key(size: str) -> str:
    """Return the best-score key for first visits to dungeons of `size`.

    Only first visits are comparable across dungeons, because a player remembers the layout
    afterwards.
    """
    return f"first {size}"


def list_expedition_logs(store: PlayerStore) -> list[GameLog]:
    """Return the logs in `store` of games in generated dungeons, newest first."""
    logs = [*store.list_games(mode="race"), *store.list_games(mode="together")]
    dungeon_logs = [log for log in logs if log.world.partition(":")[0] == "dungeon"]
    return sorted(dungeon_logs, key=lambda log: -log.updated)


def select_dungeon_size(store: PlayerStore, min_size: str = "") -> str:
    best_scores, sizes = store.get_best_scores(), [*SIZES]
    candidate_sizes = sizes[sizes.index(min_size) if min_size in sizes else 0 :]
    return next(
        (
            size
            for size in candidate_sizes
            if best_scores.get(get_first_visit_key(size), 0) < PROMOTION_THRESHOLD
        ),
        sizes[-1],
    )


def generate_random_dungeon(size: str, rng: Generator) -> Dungeon:
    return generate_dungeon(int(rng.integers(RANDOM_SEED_COUNT)), size)


def parse_seed(text: str) -> Dungeon:
    seed, *size = text.lower().replace(":", " ").replace("dungeon", "").split() or [""]
    if not (seed.isdecimal() and len(seed) <= 18 and size in ([], *([name] for name in SIZES))):
        raise UsageError(
            f"{text!r} is not a seed; give up to 18 digits, then small, medium or large if you like"
        )
    return generate_dungeon(seed, *size)


def get_menu_commands(controller: GameController) -> Iterator[Command]:
    open_menu = partial(MenuRequest, "Dungeons", partial(list_dungeon_options, controller))
    label = "dungeons" * (
        controller.log.finished or not (controller.log.moves or controller.is_watch_mode)
    )
    yield Command("b", label, open_menu, "co-op, the tutorial, or a race by size, seed or date")


def list_dungeon_options(
    controller: GameController, *, includes_coop: bool = True
) -> list[MenuOption]:
    """Return an option per kind of dungeon, with a random co-op run if `includes_coop`."""
    open_dungeon = partial(OpenRequest, mode="watch" if controller.is_watch_mode else "play")
    prompt_for_seed = partial(
        PromptRequest,
        "Dungeon by seed",
        "A number, and a size if you like: 42, or 42 large.",
        "",
        lambda text: open_dungeon(parse_seed(text)),
    )
    daily_detail = "The same for everyone, until midnight UTC"
    choices: list[tuple[str, str, Environment]] = [
        ("A co-op run", "Three floors, with your companion", CoopDungeon()),
        ("Today's co-op run", daily_detail, create_daily_dungeon()),
        ("Two doors", "The tutorial: 100 coins now, or something later?", create_two_doors()),
        *(
            (
                f"A {name} race",
                f"{size.depth} rooms deep, {size.life_count} lives",
                generate_random_dungeon(name, controller.rng),
            )
            for name, size in SIZES.items()
        ),
        ("Today's race", daily_detail, generate_daily_dungeon()),
    ]
    return [
        *(
            MenuOption(label, detail, partial(open_dungeon, environment))
            for label, detail, environment in choices[not includes_coop :]
        ),
        MenuOption("By seed…", "Race in a dungeon again, or in a friend's", prompt_for_seed),
    ]
