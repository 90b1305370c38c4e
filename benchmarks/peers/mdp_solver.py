"""mdpsolver's modified policy iteration."""

import mdpsolver


def time_solver(
    rewards: list[list[float]],
    probabilities: list[list[list[float]]],
    next_states: list[list[list[int]]],
    gamma: float,
    tolerance: float,
    repeat_count: int,
) -> float:
    """Return the shortest serial or parallel run time in seconds, as reported by mdpsolver."""
    durations = []
    for parallel in (False, True) * repeat_count:
        model = mdpsolver.model()
        model.mdp(
            discount=gamma, rewards=rewards, tranMatProbs=probabilities, tranMatColumns=next_states
        )
        model.solve(algorithm="mpi", tolerance=tolerance, parallel=parallel)
        durations.append(model.getRuntime() / 1000)
    return min(durations)
