"""The interface through which the expedition screens use a learner, and its implementations."""

from collections.abc import Callable, Iterable
from typing import ClassVar

from tuirl.agents.agent import Agent
from tuirl.environments.dungeon.dungeon import Dungeon
from tuirl.environments.finite.mdp import Transition
from tuirl.games.dungeon.controllers.advice import (
    DoorPolicyView,
    ExplorerPolicyView,
    SignPolicyView,
)
from tuirl.learners.dungeon.companion import Companion
from tuirl.learners.dungeon.explorer import Explorer
from tuirl.learners.dungeon.sign_reader import SignExplorer
from tuirl.learners.dungeon.sign_regression import SignRegression
from tuirl.learners.tabular.learner import MdpLearner
from tuirl.registry import import_object
from tuirl.registry.dungeons import DEFAULT_LEARNER_ADAPTER, LEARNER_ADAPTERS


class LearnerAdapter[L: MdpLearner]:
    """Adapts any MDP learner. `LEARNER_ADAPTERS` names the subclasses for dungeon learners."""

    view_class: ClassVar[type[DoorPolicyView]] = DoorPolicyView

    def __init__(self, learner: L) -> None:
        self._learner = learner

    @property
    def learner(self) -> L:
        """The learner that acts in the current dungeon."""
        return self._learner

    def enter_dungeon(self, dungeon: Dungeon) -> None:
        """Make `dungeon` the current one. By default a learner has only one dungeon."""

    def synchronize_expedition(self, steps: Iterable[Transition], remaining_lives: int) -> None:
        """Bring the learner up to date with its `steps` in an opened expedition."""

    def run_episode_cleanup(self, clean_up: Callable[[], None]) -> None:
        """Call `clean_up`, which ends an interrupted episode, if the learner needs it."""
        clean_up()

    def is_value_stale(self, state: int, door: int, episodes: Iterable[list[Transition]]) -> bool:
        """Return whether every return of the other door in `episodes` exceeds `door`'s value."""
        learner = self.learner
        if not learner.can_learn_from_transitions:
            return False
        gamma = learner.settings["gamma"]
        returns = [
            sum(gamma**delay * later.reward for delay, later in enumerate(episode[depth:]))
            for episode in episodes
            for depth, step in enumerate(episode)
            if step.state == state and step.action != door
        ]
        return bool(returns) and bool(min(returns) > learner.q[state, door] + 1)

    def compute_sign_regression(self) -> SignRegression | None:
        """Return what the learner has learned about signs, or None if it does not read them."""
        return None


class ExplorerAdapter[L: Explorer](LearnerAdapter[L]):
    view_class: ClassVar[type[DoorPolicyView]] = ExplorerPolicyView

    def synchronize_expedition(self, steps: Iterable[Transition], remaining_lives: int) -> None:
        explorer = self.learner
        # Replay transitions that the learner lacks: it may have entered another dungeon since, or
        # not been saved.
        for step in steps:
            if not explorer.arrays["times"][step.state, step.action, step.outcome]:
                explorer.observe_transition(step)
        explorer.set_remaining_lives(remaining_lives)

    def run_episode_cleanup(self, clean_up: Callable[[], None]) -> None:
        """Skip `clean_up`: an explorer has no per-episode state, and would count a life twice."""

    def is_value_stale(self, state: int, door: int, episodes: Iterable[list[Transition]]) -> bool:
        """Return False, because an explorer replans after every transition."""
        return False


class CompanionAdapter(ExplorerAdapter[SignExplorer]):
    view_class = SignPolicyView

    def __init__(self, companion: Companion) -> None:
        self._companion = companion

    @property
    def learner(self) -> SignExplorer:
        return self._companion.explorer

    def enter_dungeon(self, dungeon: Dungeon) -> None:
        self._companion.enter_dungeon(dungeon)

    def compute_sign_regression(self) -> SignRegression:
        return self._companion.compute_combined_regression()


def create_adapter(agent: Agent) -> LearnerAdapter[MdpLearner]:
    adapter_path = LEARNER_ADAPTERS.get(agent.entry.import_path, DEFAULT_LEARNER_ADAPTER)
    adapter: LearnerAdapter[MdpLearner] = import_object(adapter_path)(agent.learner)
    return adapter
