"""Games against the ghost: the agent's model of the human, played as an opponent."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, cast

from numpy.random import Generator

from tuirl.gameplay.commands import Command, OpenRequest
from tuirl.gameplay.participants import AgentParticipant, Human, Participant
from tuirl.gameplay.profile.store import Tally
from tuirl.gameplay.session import Session
from tuirl.games.board.controllers import menus, sharing
from tuirl.games.board.controllers.player_stats import DUEL_MODE
from tuirl.games.board.controllers.scene import BoardViewModel
from tuirl.games.board.controllers.turns import TurnController
from tuirl.learners.board.base import BoardLearner
from tuirl.learners.board.player_model.model import predict_move, sample_move


class GhostController(TurnController):
    """Controller for unrated games, which the agent does not learn from."""

    name, title, description = menus.GHOST_MODE, "Ghost", "You against your rival's model of you."
    view = "games.board.views.ghost:GhostView"
    is_competitive = False

    def __init__(self, session: Session, rng: Generator) -> None:
        super().__init__(session, rng)
        self.learner = cast(BoardLearner[Any], self.agent.learner)
        self.results = Tally()
        """The human's results since this mode was opened."""

    def get_default_setup(self) -> dict[str, Any]:
        return {"seat": self.results.game_count % 2}

    def create_participants(self) -> Sequence[Participant]:
        ghost = AgentParticipant(None, partial(sample_move, self.learner, self.rng))
        return (ghost, Human()) if self.log.setup["seat"] else (Human(), ghost)

    def reset(self) -> None:
        super().reset()
        self.log.rated = False
        self.ghost_probabilities: dict[int, float] = {}
        """The probabilities from which the ghost's latest move was sampled."""

    def advance_game(self) -> None:
        super().advance_game()
        game, learner = self.game.copy_with_moves(), self.learner
        if game.is_terminal:
            self.results = self.results.add_results(round(2 * game.get_score(self.human_index) - 1))
            self.finish_game(None)
        elif policy := self.get_participant(len(game.moves)).policy:
            self.jobs.submit_query(
                lambda: (policy(game), predict_move(learner, game)), self._play_ghost_move
            )

    def _play_ghost_move(self, result: tuple[int, dict[int, float]]) -> None:
        move, self.ghost_probabilities = result
        self.play_move(move)

    def get_commands(self) -> Iterator[Command]:
        yield from super().get_commands()
        open_duel = partial(OpenRequest, mode=DUEL_MODE)
        yield Command("m", "rival", open_duel, "go back to playing your rival")
        yield menus.create_ghost_command(self)
        yield from sharing.iter_sharing_commands(self, self.game)

    def get_status(self) -> str:
        return "unrated"

    def build_scene(self) -> BoardViewModel:
        game, drop_fraction = self.drop_animation.get_current_frame()
        has_values = self.should_show_values and self.is_human_turn and game is self.game
        values = self.learner.get_move_values(game) if has_values else {}
        return BoardViewModel(game, self.human_index, values=values, drop_fraction=drop_fraction)
