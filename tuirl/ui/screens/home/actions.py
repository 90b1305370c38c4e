"""The entries of the home screen's menu."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

from tuirl.formatting import format_quantity
from tuirl.gameplay.commands import OpenRequest
from tuirl.registry.board_screens import PUZZLE_SCREEN_REFERENCE
from tuirl.registry.user_games import GAME_LOADING_MESSAGE, USER_GAMES_TITLE
from tuirl.ui.screens.home.menu import MenuRow
lazy from tuirl.gameplay.profile.player import PlayerProfile
lazy from tuirl.gameplay.profile.store import TWO_PLAYER_MODE
lazy from tuirl.ui.screens.home import overview
lazy from tuirl.ui.screens.host import ScreenHost

# A dataclass evaluates its annotations, which would import numpy; an alias defers that.
type PreviewLoader = Callable[[PlayerProfile], list[str]]

LAB_ART = [
    "│             ╭──────── A",
    "│        ╭────╯   ╭──── B",
    "│     ╭──╯   ╭────╯",
    "│   ╭─╯ ╭────╯",
    "│ ╭─╯╭──╯",
    "│╭╯──╯",
    "└────────────────────────",
]


@dataclass(frozen=True)
class MenuEntry(ABC):
    title: str
    description: str

    @property
    def environment_names(self) -> list[str]:
        """The names of the environments that this entry opens initially."""
        return []

    def build_menu_row(self, model: overview.HomeModel | None) -> MenuRow:
        """Return the entry's row. `model` is None until the saves have been read."""
        return MenuRow(self.title, self.description)

    @abstractmethod
    def load_details(
        self, player: PlayerProfile, model: overview.HomeModel, column: int
    ) -> overview.SelectionDetails:
        """Return the details of the action in `column`. Called on a worker thread."""

    @abstractmethod
    async def open_target(self, host: ScreenHost, get_request: Callable[[], OpenRequest]) -> None:
        """Open the entry's game or screen. `get_request` returns the selected action's request."""


@dataclass(frozen=True)
class GameEntry(MenuEntry):
    initial_environments: dict[str, str]
    """Maps the name of each initial environment to its type.

    Several are shown in one row, by name.
    """

    @property
    def environment_names(self) -> list[str]:
        return [*self.initial_environments]

    def build_menu_row(self, model: overview.HomeModel | None) -> MenuRow:
        if not model:
            # The description is for an unplayed game, which is unknown until the saves are read.
            return MenuRow(self.title, "", [])
        row = model.rows[self.title]
        labels = [action.label for action in row.actions]
        two_player_count = sum(action.request.mode == TWO_PLAYER_MODE for action in row.actions)
        return MenuRow(self.title, row.progress or self.description, labels, two_player_count)

    def load_details(
        self, player: PlayerProfile, model: overview.HomeModel, column: int
    ) -> overview.SelectionDetails:
        request = model.rows[self.title].actions[column].request
        return overview.load_game_details(player, request, self.environment_names[0])

    async def open_target(self, host: ScreenHost, get_request: Callable[[], OpenRequest]) -> None:
        await host.open_game(get_request)


class UserGamesEntry(MenuEntry):
    """The game files that the user has named in a command. Only opening one runs it."""

    def build_menu_row(self, model: overview.HomeModel | None) -> MenuRow:
        actions = model.rows[self.title].actions if model else []
        return MenuRow(self.title, self.description, [action.label for action in actions])

    def load_details(
        self, player: PlayerProfile, model: overview.HomeModel, column: int
    ) -> overview.SelectionDetails:
        return overview.load_game_file_details(player, model.game_paths[column])

    async def open_target(self, host: ScreenHost, get_request: Callable[[], OpenRequest]) -> None:
        def create_request() -> OpenRequest:
            request = get_request()
            environment = host.repository.game_files.open_environment(str(request.environment))
            return replace(request, environment=environment)

        host.show_message(GAME_LOADING_MESSAGE)
        await host.open_game(create_request)


@dataclass(frozen=True)
class ScreenEntry(MenuEntry):
    screen_reference: str
    load_preview_lines: PreviewLoader = lambda _: []

    def load_details(
        self, player: PlayerProfile, model: overview.HomeModel, column: int
    ) -> overview.SelectionDetails:
        return overview.create_text_details(
            self.title, self.description, self.load_preview_lines(player)
        )

    async def open_target(self, host: ScreenHost, get_request: Callable[[], OpenRequest]) -> None:
        await host.open_screen(self.screen_reference)


class MorningEntry(ScreenEntry):
    def build_menu_row(self, model: overview.HomeModel | None) -> MenuRow:
        if morning := model and model.morning:
            return MenuRow(self.title, f"{format_quantity(morning.unread_count, 'page')} to read")
        return super().build_menu_row(model)

    def load_details(
        self, player: PlayerProfile, model: overview.HomeModel, column: int
    ) -> overview.SelectionDetails:
        if model.morning:
            return overview.load_morning_details(player, model.morning)
        return super().load_details(player, model, column)


class PuzzlesEntry(ScreenEntry):
    def build_menu_row(self, model: overview.HomeModel | None) -> MenuRow:
        if count := model and model.due_puzzle_count:
            return MenuRow(self.title, f"{count} from your games to solve")
        return super().build_menu_row(model)

    def load_details(
        self, player: PlayerProfile, model: overview.HomeModel, column: int
    ) -> overview.SelectionDetails:
        return overview.load_puzzle_details(player, self.title, self.description)


GAME_ENTRIES = [
    GameEntry(
        "Tic-tac-toe",
        "Beat it while you can.",
        {"tictactoe": "board"},
    ),
    GameEntry(
        "The dungeon",
        "Two doors. Coins now, or a hoard later?",
        {"two-doors": "dungeon"},
    ),
    GameEntry(
        "Slippery maze",
        "Race it, trap it, teach it, bribe it.",
        {"maze": "maze"},
    ),
    GameEntry(
        "Four in a row",
        "Each time you beat it, it comes back stronger.",
        {"four-in-a-row": "board"},
    ),
    GameEntry(
        "Ultimate",
        "Nine boards. Your cell picks the next one.",
        {"ultimate": "ultimate"},
    ),
    GameEntry(
        "Gomoku",
        "Five in a row, learned from nothing.",
        {"gomoku": "board"},
    ),
    GameEntry(
        "More",
        "Two old games from the textbooks.",
        {"nim": "nim", "blackjack": "blackjack"},
    ),
]
GAME_ENVIRONMENTS = {entry.title: entry.initial_environments for entry in GAME_ENTRIES}
USER_GAMES_ENTRY = UserGamesEntry(USER_GAMES_TITLE, "From your own files.")
MORNING_ENTRY = MorningEntry(
    "Morning report", "What training changed for you.", "ui.screens.morning:MorningScreen"
)
"""The first entry of the menu while the report has unread pages."""
PUZZLES_ENTRY = PuzzlesEntry("Puzzles", "Forced wins from your own games.", PUZZLE_SCREEN_REFERENCE)
# The lambdas defer the import of `overview` until after the first frame.
PROFILE_ENTRY = ScreenEntry(
    "Profile",
    "Your ratings, streak and record.",
    "ui.screens.profile:ProfileScreen",
    lambda player: overview.load_profile_lines(player),
)
LAB_ENTRY = ScreenEntry(
    "Lab",
    "Lessons and experiments: the methods side by side.",
    "ui.screens.lab.screen:LabScreen",
    lambda _: LAB_ART,
)
AGENTS_ENTRY = ScreenEntry(
    "Agents",
    "Train, copy, rename, import and export.",
    "ui.screens.agents.screen:AgentsScreen",
    lambda player: overview.load_agent_lines(player),
)
SCREEN_ENTRIES = [PUZZLES_ENTRY, PROFILE_ENTRY, LAB_ENTRY, AGENTS_ENTRY]
