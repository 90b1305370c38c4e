"""The game plug-in interface: controllers, rival name, home screen and morning report."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from numpy.random import default_rng

from tuirl import registry
from tuirl.agents.agent import Agent
from tuirl.agents.serialization.header import SaveHeader
from tuirl.environments.base import Environment, resolve_environment
from tuirl.errors import UsageError, wrap_exception
from tuirl.gameplay.commands import OpenRequest
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.preview import MDP_RENDERER, Preview, create_text_preview
from tuirl.gameplay.profile.backlog import get_unlearned_entries, mark_learned
from tuirl.gameplay.profile.player import AgentInfo, PlayerProfile
from tuirl.gameplay.profile.store import BacklogEntry, GameLog
from tuirl.gameplay.session import Session
lazy from tuirl.environments.finite.mdp import MdpEnvironment
lazy from tuirl.gameplay.policy_view import MdpPreviewModel, PolicyView
lazy from tuirl.learners.board.player_model.habits import Habit
lazy from tuirl.learners.tabular.learner import MdpLearner
lazy from tuirl.training.report import describe_strength_change

type ModeOption = tuple[type[GameController], OpenRequest]
"""A mode's controller class, and the request that opens it."""


class MenuAction(NamedTuple):
    """A menu item that opens a game."""

    label: str
    """Short text, such as `Level 3: Hedges` or `Today's puzzle ✓`."""
    request: OpenRequest
    detail: str = ""
    """One sentence, shown while the item is selected."""


class HomeRow(NamedTuple):
    """A game's row on the home screen."""

    progress: str
    """The rival's name and the user's progress, in at most 50 columns."""
    actions: Sequence[MenuAction]
    """The default action, followed by the others."""
    is_recommended: bool = False
    """Whether home selects this row initially."""


class RefutedWin(NamedTuple):
    """A past win of the user's that no longer works, as the morning report shows it."""

    game_number: int
    """The game's number in the agent's replay buffer, which identifies this win."""
    game_label: str
    """The game's name on the screen, such as `game 12`."""
    preview: Preview
    text: str
    """The old move and the new one, in words."""
    move_lines: list[str]
    """One line for each move of the game, up to and including the old move."""
    goal: str
    """The goal of the retry, as an imperative phrase."""
    request: OpenRequest
    """Opens the retry."""
    outcomes: list[bool]
    """Whether each finished retry met the goal, oldest first."""


class HabitReport(NamedTuple):
    """A habit of the user's, with its example as the profile shows it."""

    habit: Habit
    preview: Preview
    diagram: list[str]
    """The example as lines of plain text."""


class GamePlugin[E: Environment = Environment]:
    """Base class of games.

    Register a subclass for the environment type `E` in a registry module's `GAMES`. The plugins of
    one module share a rival name.
    """

    default_rival_name: ClassVar[str]
    """The rival's name, unless another agent already has it."""
    controller_classes: ClassVar[tuple[type[GameController], ...]]

    def get_controller_classes(self, environment: E) -> Sequence[type[GameController]]:
        """Return the controller classes for `environment`.

        The first interactive one is the default for `play`, and the first watch mode for `watch`.
        """
        return self.controller_classes

    def list_modes(self, environment: E) -> list[ModeOption]:
        """Return the entries of the mode menu in `environment`."""
        return [
            (controller_class, OpenRequest(mode=controller_class.name))
            for controller_class in self.get_controller_classes(environment)
        ]

    def get_agent_environment(self, environment: E) -> Environment:
        """Return the environment of the agent that plays as the rival in `environment`."""
        return environment

    def get_play_environment(self, agent_environment: E, player: PlayerProfile) -> Environment:
        """Return the environment to open for an agent that was selected without one."""
        return agent_environment

    def is_tutorial(self, environment_name: str) -> bool:
        """Return whether `environment_name` only introduces the game."""
        return False

    def learn_backlog(self, player: PlayerProfile, agent: Agent) -> None:
        """Train `agent` on the queued games that it has not learned. The caller saves it."""
        for entry in get_unlearned_entries(player.store, agent):
            try:
                self.learn_entry(player, agent, entry)
            # An entry that raises is not retried, as it would block the queue.
            except Exception as error:
                player.repository.notify(f"A game could not be learned: {wrap_exception(error)}")
            mark_learned(player.store, agent, entry)

    def learn_entry(self, player: PlayerProfile, agent: Agent, entry: BacklogEntry) -> None:
        """Train `agent` on one queued game. By default the game's controller replays its log."""
        log = GameLog(None, agent_id=agent.id, agent="", **entry.moves["log"])
        session = Session(player, agent, "", None)
        if log.world != agent.world.name:
            session.set_environment(resolve_environment(log.world))
        plugin = load_plugin(session.environment.type_name)
        controller_class = plugin.select_controller_class(session.environment, log.mode)
        controller = controller_class(session, default_rng(log.seed))
        try:
            controller.learn_from_log(log, entry.moves["start"])
        finally:
            controller.jobs.close()

    def build_home_row(self, player: PlayerProfile, environment_name: str) -> HomeRow:
        """Return the home screen row for `environment_name`. Called off the event loop."""
        rival = next(iter(player.list_rivals(environment_name)), None)
        if rival is None:
            return HomeRow("", [MenuAction("Play", OpenRequest(environment_name, "play"))])
        progress = f"{rival.name} · you {player.store.get_tally(world=environment_name)}"
        return HomeRow(progress, [MenuAction("Play again", OpenRequest(environment_name, "play"))])

    def list_habits(self, player: PlayerProfile, environment: E) -> Sequence[HabitReport]:
        """Return the user's significant habits in `environment`. Called off the event loop."""
        return ()

    def build_preview(self, player: PlayerProfile, environment: E, request: OpenRequest) -> Preview:
        """Return the position for the home screen's action `request`, which opens `environment`.

        This and the following methods are called off the event loop.
        """
        if not isinstance(environment, MdpEnvironment):
            return create_text_preview([environment.title], "")
        if rival := self.find_rival(player, environment):
            return self._build_policy_preview(player, rival)
        return Preview(MDP_RENDERER, MdpPreviewModel(environment), "its states")

    def build_position_preview(self, environment: E, moves: list[int], caption: str) -> Preview:
        """Return the position after `moves`, as the player to move sees it."""
        return create_text_preview([environment.title], caption)

    def describe_rival(self, player: PlayerProfile, environment: E) -> str:
        """Return one or two sentences on the rival in `environment`."""
        if not (rival := self.find_rival(player, environment)):
            return f"Your rival {self.get_rival_name(player)} knows only the rules."
        tally = player.store.get_tally(agent_id=rival.header.id)
        return f"Your rival is {rival.name}" + f": you {tally}" * bool(tally.game_count) + "."

    def describe_next_goal(
        self, player: PlayerProfile, environment: E, request: OpenRequest
    ) -> str:
        """Return the user's next goal in the game that `request` opens, as an imperative phrase."""
        has_won = player.store.count_games(world=environment.name, result=1)
        return f"beat {self.get_rival_name(player)}{' again' * bool(has_won)}"

    def build_agent_preview(self, player: PlayerProfile, info: AgentInfo) -> Preview:
        """Return the picture for the morning report on `info`, if it has no refuted win."""
        return self._build_policy_preview(player, info)

    def describe_training_result(self, player: PlayerProfile, info: AgentInfo) -> str:
        """Return a sentence on what the latest training run of `info` measurably changed."""
        return describe_strength_change(info.header)

    def get_game_labels(self, player: PlayerProfile, header: SaveHeader) -> dict[int, str]:
        """Return the screen name of each refuted win in `header`, by replay buffer number."""
        return {}

    def list_refuted_wins(self, player: PlayerProfile, info: AgentInfo) -> Sequence[RefutedWin]:
        """Return the wins that the latest training run of `info` found to be refuted."""
        return ()

    def find_rival(self, player: PlayerProfile, environment: E) -> AgentInfo | None:
        """Return the agent that the user last played in `environment`, or None."""
        return next(iter(player.list_rivals(self.get_agent_environment(environment).name)), None)

    def _build_policy_preview(self, player: PlayerProfile, info: AgentInfo) -> Preview:
        learner = player.repository.load(info.entry.name).learner
        if not isinstance(learner, MdpLearner):
            return create_text_preview([info.name, info.header.world], "")
        model = MdpPreviewModel(learner.environment, PolicyView(learner))
        return Preview(MDP_RENDERER, model, f"what {info.name} would do")

    def get_rival_name(self, player: PlayerProfile) -> str:
        path_prefix = f"{type(self).__module__.removeprefix('tuirl.')}:"
        environment_types = (
            environment_type
            for environment_type in registry.ENVIRONMENT_TYPES
            if registry.get_plugin_path(environment_type).startswith(path_prefix)
        )
        return player.get_rival_name(tuple(environment_types), self.default_rival_name)

    def select_controller_class(self, environment: E, mode: str) -> type[GameController]:
        """Return the controller class for `mode`, or a watch mode if `environment` is not
        playable.
        """
        controller_classes = self.get_controller_classes(environment)
        name_matches = [
            controller_class
            for controller_class in controller_classes
            if controller_class.name == mode
        ]
        category_matches = [
            controller_class
            for controller_class in controller_classes
            if controller_class.is_watch_mode == (mode == "watch")
        ]
        if not controller_classes:
            raise UsageError(f"{environment.name} has no screen; use train, eval and compare")
        return [*name_matches, *category_matches, *controller_classes][0]


def load_plugin(environment_type: str) -> GamePlugin:
    plugin: GamePlugin = registry.import_object(registry.get_plugin_path(environment_type))()
    return plugin
