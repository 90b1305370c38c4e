"""Runs an experiment plan on a background thread."""

import threading
from collections.abc import Iterator

from tuirl.agents.agent import Agent
from tuirl.experiments.compare import Comparison
from tuirl.experiments.plan import ExperimentPlan
from tuirl.solvers.mdp.chain import MarkovRewardProcess
from tuirl.training.task import BackgroundTask

MIN_ROUTE_VISITS = 0.1
"""A state is on a policy's route if its expected visit count per episode is at least this value."""
MAX_ROUTE_STEPS = 500
MAX_RENDERED_STATES = 3000
"""The state count of the largest environment whose policy could fit on a screen."""

_experiment_lock = threading.Lock()
"""Serializes experiments, so that skipping through the lessons compiles only for the last one."""


class ExperimentTask(BackgroundTask):
    def __init__(self, plan: ExperimentPlan, first_seed: int = 0) -> None:
        super().__init__(self._run_comparison)
        self.plan, self.first_seed = plan, first_seed
        self.comparison: Comparison | None = None
        self.routes: dict[str, list[str]] = {}
        """For each curve label, the rendered greedy policy of the first seed's agent."""

    def stop(self) -> None:
        super().stop()
        if self.comparison:
            self.comparison.stop()

    def _run_comparison(self) -> Iterator[None]:
        with _experiment_lock:
            yield
            self.comparison = comparison = Comparison(self.plan.create_experiment(self.first_seed))
            yield
            # Unlike worker processes, threads end with the program even on an abrupt exit.
            for _ in comparison.run(allow_processes=False):
                if not self.routes:
                    results_by_label = {
                        result.config.curve_label: result for result in comparison.results()
                    }
                    self.routes = {
                        label: _format_route(result.first_agent)
                        for label, result in results_by_label.items()
                    }
                yield


def _format_route(agent: Agent) -> list[str]:
    table = agent.learner.get_mdp_policy()
    if not table or table.environment.mdp.state_count > MAX_RENDERED_STATES:
        return [agent.evaluator.compute_summary().summary]
    mdp, policy = table.environment.mdp, table.greedy_mask
    if len(mdp.start_distribution.states) == 1:
        off_route_mask = (
            MarkovRewardProcess(mdp, policy).compute_expected_visits(mdp.start, MAX_ROUTE_STEPS)
            < MIN_ROUTE_VISITS
        )
        policy[off_route_mask] = mdp.legal[off_route_mask]
    return table.environment.format_policy(policy) or ["It has no preference."]
