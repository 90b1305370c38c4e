"""Controllers for an expedition: several lives in one dungeon, scored by total gold.

In race mode the agent plays in parallel with the same random numbers and learns only from its own
transitions. In the tutorial the human chooses; the agent advises and learns from those choices.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from tuirl.environments.base import resolve_environment
from tuirl.environments.dungeon.coop.environment import CoopDungeon
from tuirl.environments.dungeon.dungeon import AnyDungeon, Dungeon
from tuirl.environments.finite.mdp import Transition
from tuirl.gameplay.commands import (
    Command,
    MenuOption,
    MenuRequest,
    OpenRequest,
    Request,
    ShareRequest,
)
from tuirl.gameplay.profile.store import GameLog
from tuirl.gameplay.race import BOTH, EpisodeRunner, RaceController
from tuirl.games.dungeon.controllers import menus, retracing
from tuirl.games.dungeon.controllers.advice import Advice, DoorPolicyView
from tuirl.games.dungeon.controllers.floor_plan import DungeonMap, collect_edges
from tuirl.games.dungeon.controllers.learner_adapters import LearnerAdapter, create_adapter
from tuirl.games.dungeon.controllers.routes import Route
from tuirl.games.dungeon.controllers.view_models import (
    MapViewModel,
    RevealViewModel,
    RoomViewModel,
    build_reveal_view_model,
    build_room_view_model,
)
from tuirl.learners.base import ActionChoice
from tuirl.learners.tabular.learner import MdpLearner
from tuirl.solvers.mdp.dp import solve_mdp

SPARKLINE_BARS = "▁▂▃▄▅▆▇█"
MAX_EXPLORATION_EPISODES = 100
"""The episode count after which an agent acts greedily in a race."""


class ExpeditionController(RaceController):
    name, title, game_noun = "race", "Race", "expedition"
    description = "Same lives and luck; each learns alone."
    view = "games.dungeon.views.expedition:ExpeditionView"
    is_advice_always_shown = False
    """Whether advice is always displayed, rather than on request as a hint."""

    def start(self, **setup: Any) -> None:
        if isinstance(self.session.environment, AnyDungeon):
            mode_logs = (
                log for log in menus.list_expedition_logs(self.store) if log.mode == self.name
            )
            latest_log = next((log for log in mode_logs if log.agent_id == self.agent.id), None)
            new_dungeon = menus.generate_random_dungeon(
                menus.select_dungeon_size(self.store), self.rng
            )
            self.session.environment = (
                resolve_environment(latest_log.world)
                if latest_log and not latest_log.finished
                else new_dungeon
            )
        self.adapter.enter_dungeon(self.environment)
        super().start(**setup)

    def learn_from_log(self, log: GameLog, start_index: int) -> None:
        self.adapter.enter_dungeon(self.environment)
        super().learn_from_log(log, start_index)

    def reset(self) -> None:
        super().reset()
        self.episode_count = self.environment.lives
        self.should_show_values, self.last_update = self.is_advice_always_shown, None
        self.is_hint_shown = self.is_revealed = self.is_map_flipped = False
        self.optimal_route = Route(frozenset(), 0)
        """The optimal route, computed when the expedition ends."""
        self.previous_best_scores = self.store.get_best_scores(self.environment_name)
        """The human's best scores from before this expedition."""
        earlier_logs = [
            log
            for log in self.store.list_games(world=self.environment_name)
            if log.seed != self.log.seed
        ]
        self.is_first_visit = not (earlier_logs or self.previous_best_scores)
        self.best_first_visit_score = self.store.get_best_scores().get(
            menus.get_first_visit_key(self.environment.size)
        )
        self._is_learner_synchronized = False

    @property
    def environment(self) -> Dungeon:
        return cast(Dungeon, self.session.environment)

    @property
    def adapter(self) -> LearnerAdapter[MdpLearner]:
        return create_adapter(self.agent)

    @property
    def learner(self) -> MdpLearner:
        return self.adapter.learner

    @property
    def is_race(self) -> bool:
        """Whether this is a race in a generated dungeon, which another race follows."""
        return self.is_competitive and bool(self.environment.size)

    @property
    def next_game_label(self) -> str:
        return "new dungeon" if self.is_race else "a co-op run"

    @property
    def remaining_life_count(self) -> int:
        return (
            self.episode_count
            - len(self.human_runner.episodes)
            + (not self.human_runner.is_terminated)
        )

    @property
    def explored_map(self) -> DungeonMap:
        return DungeonMap.from_transitions(self.environment, _get_transitions(self.human_runner))

    @property
    def has_head_start(self) -> bool:
        """Whether the learner has steps in this dungeon from before this expedition."""
        return self.learner.steps > len(_get_transitions(self.rival_runner))

    @property
    def score_fraction(self) -> float:
        """The human's gold as a fraction of the gold from taking `optimal_route` in every life."""
        return self.human_runner.total_reward / max(1, self.optimal_route.gold * self.episode_count)

    def create_policy_view(self) -> DoorPolicyView:
        return self.adapter.view_class(self.learner)

    def get_advice(self) -> Advice | None:
        is_requested = self.is_hint_shown or self.is_advice_always_shown
        return (
            self.create_policy_view().get_advice(self.human_runner.state) if is_requested else None
        )

    def open_door(self, door: int) -> None:
        """Move the human through `door`. Do nothing between lives or after an error."""
        if not (self.human_runner.is_terminated or self.error_message):
            self.is_hint_shown = False
            self.move_human(door % len(self.environment.get_room(self.human_runner.state).doors))

    def follow_best_route(self, goal_room: int | None) -> None:
        """Move the human along the best explored route to `goal_room`, or to a terminal room if
        None.
        """
        self.start_next_episode()
        while (
            not self.error_message
            and (door := retracing.get_next_door(self, goal_room)) is not None
        ):
            self.open_door(door)

    def handle_direction(self, direction: str) -> Request:
        """Open the door in `direction`.

        Arrow keys never start a life, so key repeat uses at most one.
        """
        if (
            direction in ("left", "right")
            or len(self.environment.get_room(self.human_runner.state).doors) == 1
        ):
            self.open_door(int(direction == "right"))
        return None

    def get_hint_callback(self) -> Callable[[], None] | None:
        has_choice = len(self.environment.get_room(self.human_runner.state).doors) == 2
        show_hint = partial(setattr, self, "is_hint_shown", True)
        return (
            show_hint
            if has_choice and not (self.is_advice_always_shown or self.is_hint_shown)
            else None
        )

    def get_commands(self) -> Iterator[Command]:
        if self.log.finished:
            yield from self._get_finished_commands()
        elif not self.error_message:
            door_count = len(self.environment.get_room(self.human_runner.state).doors)
            if door_count:
                description = "open a door (or 1, 2, a click)"
                yield Command("1", "door", partial(self.open_door, 0), description, "←→")
                yield Command("2", "", partial(self.open_door, 1))
            if door_count == 1:
                yield Command("enter,space", "go on", partial(self.open_door, 0))
            if self.is_between_episodes and not self.is_over:
                yield Command(
                    "enter,space", "next life", self.start_next_episode, allows_repeat=False
                )
            yield from retracing.get_replay_commands(self, self.follow_best_route)
        for command in super().get_commands():
            is_first_hint = command.keys == "g" and self.log.rated
            yield (
                command._replace(run=partial(_confirm_hint, command)) if is_first_hint else command
            )
        yield from menus.get_menu_commands(self)

    def select_rival_action(self) -> ActionChoice:
        return self.learner.choose_action(
            self.rival_runner.state, should_explore=self.agent.episodes < MAX_EXPLORATION_EPISODES
        )

    def learn_from_step(
        self, runner: EpisodeRunner, step: Transition, *, is_exploratory: bool
    ) -> None:
        super().learn_from_step(runner, step, is_exploratory=is_exploratory)
        if runner is self.rival_runner and step.terminated:
            self.session.save()

    def advance_game(self) -> None:
        if not self._is_learner_synchronized:
            rival = self.rival_runner
            life_count = self.episode_count - len(rival.episodes) + (not rival.is_terminated)
            self.adapter.synchronize_expedition(_get_transitions(rival), max(1, life_count))
        self._is_learner_synchronized = True
        super().advance_game()

    def prepare_to_close(self) -> None:
        self.adapter.run_episode_cleanup(super().prepare_to_close)

    def conclude_race(self) -> None:
        self.submit_learning(
            lambda: solve_mdp(self.environment.mdp, gamma=1).optimal_mask, self._record_score
        )

    def build_scene(self) -> RoomViewModel | RevealViewModel:
        if self.is_revealed:
            routes = {
                "Your best life": Route.from_best_episode(
                    self.environment, self.human_runner.episodes
                )
            }
            routes |= self._get_agent_route() | {"The best route": self.optimal_route}
            return build_reveal_view_model(self.environment, routes, is_flipped=self.is_map_flipped)
        map_model = MapViewModel(
            self.explored_map, collect_edges(self.environment, self.human_runner.steps)
        )
        arrival = (
            self.human_runner.steps[-1] if self.human_runner.steps else self.human_runner.state
        )
        view = self.create_policy_view()
        return build_room_view_model(
            view, map_model, arrival, self.get_advice(), should_show_values=self.should_show_values
        )

    def format_share_text(self) -> str:
        """Return a one-line result for sharing that does not disclose the route."""
        optimal_gold = max(1, self.optimal_route.gold)
        heights = np.clip(
            np.array(self.human_runner.returns) / optimal_gold * len(SPARKLINE_BARS),
            0,
            len(SPARKLINE_BARS) - 1,
        )
        has_used_hints = not self.log.rated
        notes = {
            "together": self.is_advice_always_shown,
            "with hints": has_used_hints,
            "a repeat": not self.is_first_visit,
        }
        return (
            f"tuirl {self.environment.title} "
            f"{''.join(SPARKLINE_BARS[int(height)] for height in heights)} "
            f"{self.human_runner.total_reward:,.0f} gold, {self.score_fraction:.0%} of the best"
            + "".join(f", {note}" for note, applies in notes.items() if applies)
            + f" (tuirl play {self.environment_name})"
        )

    def start_game_after_resignation(self) -> Request:
        return self._restart_expedition()

    def _restart_expedition(self) -> Request:
        """Replay this dungeon. A stored guided expedition in a generated one restarts as a race."""
        if self.environment.size and not self.is_competitive:
            return OpenRequest(mode=ExpeditionController.name)
        self.start_next_game()
        return None

    def _get_agent_route(self) -> dict[str, Route]:
        route = Route.from_best_episode(self.environment, self.rival_runner.episodes)
        return {f"{self.agent_name[:12]}'s best life": route}

    def _record_score(self, optimal_policy: Any) -> None:
        self.optimal_route, gold = (
            Route.from_policy(self.environment, optimal_policy),
            self.human_runner.total_reward,
        )
        scores = {self.name: gold}
        if self.is_competitive and self.is_first_visit and self.environment.size:
            scores[menus.get_first_visit_key(self.environment.size)] = self.score_fraction
        self.finish_game(
            int(np.sign(gold - self.rival_runner.total_reward)) if self.is_competitive else None,
            gold,
            scores,
        )

    def _get_finished_commands(self) -> Iterator[Command]:
        def open_next_dungeon() -> Request:
            size = menus.select_dungeon_size(self.store, self.environment.size)
            return OpenRequest(
                menus.generate_random_dungeon(size, self.rng) if self.is_race else CoopDungeon(),
                "play",
            )

        if self.is_revealed:
            yield Command("enter", self.next_game_label, open_next_dungeon, allows_repeat=False)
            flip_map = partial(setattr, self, "is_map_flipped", not self.is_map_flipped)
            yield Command("f", "flip map", flip_map, "flip between the routes and the whole map")
        else:
            reveal_map = partial(setattr, self, "is_revealed", True)
            yield Command(
                "enter,space", "reveal", reveal_map, "reveal the map", allows_repeat=False
            )
        yield Command("n", "", open_next_dungeon, "go on to a new dungeon")
        yield Command("r", "again", self._restart_expedition, "the same dungeon again")
        if self.environment.size:
            yield Command(
                "y",
                "share",
                partial(ShareRequest, self.format_share_text()),
                "copy a line to paste",
            )


class GuidedController(ExpeditionController):
    """The tutorial. It also opens stored expeditions of the former Together mode."""

    name, title, description = (
        "together",
        "Tutorial",
        "You choose; it advises, and learns from you.",
    )
    is_advice_always_shown, is_competitive = True, False

    def reset(self) -> None:
        super().reset()
        self.rival_runner = self.human_runner

    def apply_move(self, move: Sequence[str | int]) -> None:
        if move[0] == BOTH:
            self.human_runner.start_episode()
        else:
            super().apply_move(move)

    def _get_agent_route(self) -> dict[str, Route]:
        route = Route.from_policy(self.environment, self.learner.get_policy())
        return {f"{self.agent_name[:12]}'s pick now": route}


def _confirm_hint(hint_command: Command) -> Request:
    options = [
        MenuOption("Take the hint", "this race then sets no best", hint_command.run),
        MenuOption("Play on", "", lambda: None),
    ]
    return MenuRequest("A hint?", lambda: options)


def _get_transitions(runner: EpisodeRunner) -> list[Transition]:
    return [step for episode in runner.episodes for step in episode]
