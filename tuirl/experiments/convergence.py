"""Find the sweep count at which all planners of an experiment have converged."""

from collections.abc import Generator, Iterator

import numpy as np

from tuirl.agents.agent import Agent
from tuirl.experiments.experiment import Experiment
from tuirl.solvers.mdp.chain import is_discounted

MAX_DISCOUNTED_SWEEPS = 1_000_000
MAX_UNDISCOUNTED_SWEEPS = 100_000
"""Lower, because with gamma 1 the values can oscillate indefinitely."""


def count_required_sweeps(experiment: Experiment) -> Generator[None, None, int]:
    """Return the slowest planner's sweep count, or the last evaluation point if that is larger.

    Yields after each sweep, so that the caller can cancel.
    """
    sweep_count, seeds = int(experiment.evaluation_points[-1]), experiment.seeds
    has_environment_per_seed = (
        experiment.environment.resolve_for_seed(seeds[0]) is not experiment.environment
    )
    for seed in seeds if has_environment_per_seed else seeds[:1]:
        environment = experiment.environment.resolve_for_seed(seed)
        for config in experiment.run_configs:
            agent, start = experiment.create_agent(config, seed, environment), 0
            if experiment.change:
                yield from _run_planner(agent, experiment.change.at)
                agent, start = experiment.apply_change(agent), experiment.change.at
            initial_steps = agent.steps
            yield from _run_planner(agent, _get_sweep_limit(agent))
            sweep_count = max(sweep_count, start + agent.steps - initial_steps)
    return sweep_count


def _run_planner(agent: Agent, max_sweeps: int) -> Iterator[None]:
    planner = agent.learner
    for _ in range(max_sweeps):
        if planner.has_converged:
            return
        planner.run(1, 1)
        yield


def _get_sweep_limit(agent: Agent) -> int:
    """Return the maximum sweep count for `agent`: 0 if the optimal values are unbounded and cannot
    converge.
    """
    if is_discounted(agent.settings["gamma"]):
        return MAX_DISCOUNTED_SWEEPS
    solution = agent.evaluator.solution
    return MAX_UNDISCOUNTED_SWEEPS if solution and np.isfinite(solution.values).all() else 0
