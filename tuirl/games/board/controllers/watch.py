"""Watch mode for two-player games: self-play training, or games against another player."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.random import Generator

from tuirl.environments.board.positions import enumerate_positions
from tuirl.environments.board.two_player import GameState, TwoPlayerGame
from tuirl.errors import UsageError
from tuirl.gameplay.commands import Command, MenuOption, MenuRequest, OpenRequest
from tuirl.gameplay.menus import describe_entry
from tuirl.gameplay.participants import AgentParticipant, Participant, Policy
from tuirl.gameplay.profile.store import Tally
from tuirl.gameplay.session import Session
from tuirl.gameplay.watch import WatchController
from tuirl.games.board.controllers import menus
from tuirl.games.board.controllers.opponents.base import create_opponent
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.learners.base import UpdateDescription
from tuirl.learners.board.base import BoardLearner
from tuirl.learners.board.player_model.model import count_remembered_games, sample_move
from tuirl.solvers.games.opponents import get_baseline_policy


class BoardWatchController(WatchController):
    """Controller in which the agent plays without the human.

    If the setup has `guest` (a save name) or `fixed` (a fixed player's name), both sides play
    greedily and neither learns. With `ghost`, the agent plays its model of the human.
    Otherwise the agent trains by self-play with exploration.
    """

    view = "games.board.views.watch:BoardWatchView"

    def __init__(self, session: Session, rng: Generator) -> None:
        super().__init__(session, rng)
        self.environment = cast(TwoPlayerGame, self.agent.world)
        self.opponent = create_opponent(self)
        self.results = Tally()
        """The agent's results against a guest, or the first player's results in self-play."""
        self._cached_move_values: dict[int, float] | None = None
        self._guest: Participant | None = None
        self._game_index = 0

    @property
    def learner(self) -> BoardLearner[Any]:
        return cast(BoardLearner[Any], self.agent.learner)

    @property
    def can_train(self) -> bool:
        return super().can_train and not self.guest_name

    @property
    def guest_name(self) -> str:
        if "ghost" in self.log.setup:
            return menus.GHOST_NAME
        return str(self.log.setup.get("guest") or self.log.setup.get("fixed") or "")

    @property
    def agent_index(self) -> int:
        """The watched agent's player index, which alternates between games against a guest."""
        return self._game_index % 2 if self.guest_name else 0

    def create_participants(self) -> Sequence[Participant]:
        session = self.session

        def list_best_moves(game: GameState[Any]) -> list[int]:
            return cast(BoardLearner[Any], session.agent.learner).get_best_moves(game)

        agent = AgentParticipant(session, _create_policy(list_best_moves, self.rng))
        other = self._guest or agent
        return (other, agent) if self.agent_index else (agent, other)

    def reset(self) -> None:
        self._guest = None
        try:
            self._guest = self._load_guest() if self.guest_name else None
        finally:  # The view also needs a game if the guest cannot be loaded.
            self._start_game()

    def _load_guest(self) -> Participant:
        list_moves: Callable[[GameState[Any]], list[int]]
        if "ghost" in self.log.setup:
            return AgentParticipant(None, partial(sample_move, self.learner, self.rng))
        if "fixed" in self.log.setup:
            list_moves = partial(_get_fixed_player_moves, self.guest_name)
        else:
            guest = self.session.repository.load(self.guest_name)
            if guest.world != self.environment:
                raise UsageError(f"{self.guest_name} plays on another board")
            list_moves = cast(BoardLearner[Any], guest.learner).get_best_moves
        return AgentParticipant(None, _create_policy(list_moves, self.rng))

    def train_one_step(self) -> None:
        game = self.game
        if game.is_terminal:
            return self._start_game()
        if not self.can_train:
            self._play_greedy_move()
        else:
            self._play_move(*self.learner.choose_move(game, explore=True))
            if game.is_terminal and self.opponent.is_ready:
                self.jobs.submit_learning(
                    partial(self.learner.learn_from_game, game, None, self.exploratory_plies),
                    self._record_update,
                )
        if game.is_terminal:
            self.results = self.results.add_results(round(2 * game.get_score(self.agent_index) - 1))
        return None

    def advance_demo(self) -> None:
        if self.game.is_terminal:
            self._start_game()
        else:
            self._play_greedy_move()

    def get_commands(self) -> Iterator[Command]:
        yield from super().get_commands()
        open_menu = partial(
            MenuRequest, f"{self.agent_name} plays against", self._list_guest_options
        )
        yield Command("m", "opponent", open_menu, "choose whom it plays against")
        yield menus.create_ghost_command(self)
        yield menus.create_board_command(self)

    def build_scene(self) -> BoardViewModel:
        if self.should_show_values and self._cached_move_values is None:
            self._cached_move_values = (
                {} if self.game.is_terminal else self.learner.get_move_values(self.game)
            )
        return BoardViewModel(
            self.game,
            self.agent_index,
            values=(self.should_show_values and self._cached_move_values) or {},
        )

    def _play_greedy_move(self) -> None:
        game = self.game
        if len(game.moves) < self.opponent.random_opening_plies:
            self._play_move(int(self.rng.choice(game.get_legal_actions())), is_random=True)
        elif policy := self.get_participant(len(game.moves)).policy:
            self._play_move(policy(game), is_random=False)

    def _play_move(self, move: int, is_random: bool) -> None:
        if is_random:
            self.exploratory_plies.append(len(self.game.moves))
        self.game.apply_action(move)
        self._cached_move_values = None

    def _start_game(self) -> None:
        self.game = GameState(self.environment)
        self._game_index = self.results.game_count
        self.participants = self.create_participants()
        self.exploratory_plies: list[int] = []
        self._cached_move_values = None

    def _record_update(self, update: UpdateDescription | None) -> None:
        self.last_update = update

    def _list_guest_options(self) -> list[MenuOption]:
        def create_open_action(**setup: object) -> Callable[[], OpenRequest]:
            return partial(OpenRequest, mode=self.name, setup=setup)

        options = [MenuOption("Itself", "it explores and learns", create_open_action())]
        if count_remembered_games(self.learner):
            options.append(
                MenuOption("Your ghost", "its model of you", create_open_action(ghost=True))
            )
        for agent_info in self.session.player.list_agents(self.environment_name):
            if agent_info.header.id != self.agent.id:
                name = agent_info.entry.name
                options.append(
                    MenuOption(
                        name, describe_entry(agent_info.entry), create_open_action(guest=name)
                    )
                )
        for name, summary in self.opponent.fixed_player_descriptions.items():
            options.append(MenuOption(f"A {name} player", summary, create_open_action(fixed=name)))
        return options


def _create_policy(list_moves: Callable[[GameState[Any]], list[int]], rng: Generator) -> Policy:
    """Return a policy that selects uniformly from the result of `list_moves`."""
    return lambda game: int(rng.choice(list_moves(game)))


def _get_fixed_player_moves(player_name: str, game: GameState[Any]) -> list[int]:
    position = enumerate_positions(game.environment).get_position_index(game.moves)
    return np.flatnonzero(get_baseline_policy(game.environment, player_name)[position]).tolist()
