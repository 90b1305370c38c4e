"""Benchmark `solve` against quantecon and mdpsolver on families of sparse MDPs and on grids.

`python -m benchmarks.solve --families` measures only the structured families, and needs no
mdpsolver; family names select among them. `--shuffle` permutes their states and `--large` makes
them ten times as large. `--million` adds a random MDP of a million states, for which mdpsolver
needs minutes and many gigabytes. `--cpu` measures CPU time, for a loaded machine.
"""

import multiprocessing
import signal
import sys
import time
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from quantecon.markov import DiscreteDP
from scipy.sparse import csr_matrix, vstack

import tuirl
from benchmarks.mdp_families import FAMILIES, MdpMatrices, create_random
from benchmarks.peers import call_peer
from benchmarks.table import ResultRow, print_table
from tuirl.array_types import Floats
from tuirl.environments.finite.mdp import Mdp, MdpEnvironment
from tuirl.environments.maze.maze import Maze
from tuirl.solvers.mdp import dp
from tuirl.solvers.mdp.chain import MarkovRewardProcess

TOLERANCE = 1e-6
GAMMA = 0.99
FAMILY_GAMMAS = (0.9, 0.99, 0.999, 0.9999)
PEER_METHODS = ("modified_policy_iteration", "policy_iteration", "value_iteration")
PEER_TIMEOUT_RATIO = 3
"""A peer method is stopped at this multiple of tuirl's time; some would run for hours."""
TIMER = time.process_time if "--cpu" in sys.argv else time.perf_counter


def measure_min_seconds(
    create_model: Callable[[], Any], function: Callable[[Any], Any], run_count: int
) -> tuple[float, Any]:
    """Return the minimum seconds and the result of `function`.

    Calls to `create_model` are not timed.
    """
    durations = []
    for _ in range(run_count):
        model = create_model()
        start_time = TIMER()
        result = function(model)
        durations.append(TIMER() - start_time)
    return min(durations), result


def create_open_grid(side_length: int) -> Maze:
    rows = [
        "S" + "." * (side_length - 1),
        *["." * side_length] * (side_length - 2),
        "." * (side_length - 1) + "G",
    ]
    return Maze(f"open {side_length}x{side_length}", tuple(rows))


def time_tuirl(
    environment: MdpEnvironment, gamma: float, run_count: int
) -> tuple[float, dp.Solution]:
    def solve_with_policy(mdp: Mdp) -> dp.Solution:
        solution = dp.solve_mdp(mdp, gamma)
        _ = solution.policy  # The peers' times also include policy extraction.
        return solution

    dp.warm_up_solver(environment.mdp)
    return measure_min_seconds(lambda: replace(environment).mdp, solve_with_policy, run_count)


def time_quantecon(mdp: Mdp, gamma: float, run_count: int) -> tuple[float, Any]:
    """Time quantecon's sparse state-action formulation.

    A maze's goal is absorbing, with reward 0.
    """
    pairs = np.arange(mdp.state_count * mdp.action_count)
    # COO construction merges and sorts the entries, which saves many iterations on grids.
    entries = mdp.probability.ravel(), (mdp.repeat_per_outcome(pairs), mdp.next_state.ravel())
    transition_matrix = csr_matrix(entries, shape=(len(pairs), mdp.state_count))
    rewards = (mdp.probability * mdp.reward).sum(axis=2).ravel()
    problem = DiscreteDP(rewards, transition_matrix, gamma, *np.divmod(pairs, mdp.action_count))

    def solve_problem(problem: DiscreteDP) -> Any:
        return problem.solve("modified_policy_iteration", epsilon=TOLERANCE, max_iter=10_000).v

    return measure_min_seconds(
        lambda: problem, solve_problem, max(2, run_count)
    )  # The first run compiles.


def time_mdpsolver(mdp: Mdp, gamma: float, run_count: int) -> float:
    """Return the lower self-reported time of mdpsolver's serial and parallel modified policy
    iteration.
    """
    tables = (array.tolist() for array in (mdp.expected_reward, mdp.probability, mdp.next_state))
    return call_peer("mdp_solver:time_solver", *tables, gamma, TOLERANCE, min(run_count, 3))


def measure_random_mdp(state_count: int) -> Iterator[ResultRow]:
    environment, run_count = (
        tuirl.mdp(*create_random(state_count)),
        max(1, min(15, 200_000 // state_count)),
    )
    tuirl_seconds, solution = time_tuirl(environment, GAMMA, max(2, run_count))
    quantecon_seconds, values = time_quantecon(environment.mdp, GAMMA, run_count)
    mdpsolver_seconds, max_difference = (
        time_mdpsolver(environment.mdp, GAMMA, run_count),
        np.abs(values - solution.values).max(),
    )
    peer_seconds = min(quantecon_seconds, mdpsolver_seconds)
    yield ResultRow(
        f"`solve`, random, {state_count:,} states",
        f"{tuirl_seconds:.3g} s; quantecon {quantecon_seconds:.3g} "
        f"s, mdpsolver {mdpsolver_seconds:.3g} s; "
        f"{peer_seconds / tuirl_seconds:.1f} times as fast; values {max_difference:.0e} apart",
    )
    policy = solution.optimal_mask
    evaluation_seconds, _ = measure_min_seconds(
        lambda: environment.mdp,
        lambda mdp: MarkovRewardProcess(mdp, policy).compute_start_value(GAMMA),
        run_count,
    )
    measured = (
        f"{evaluation_seconds:.3g} s; {peer_seconds / evaluation_seconds:.1f} "
        "times as fast as the quicker peer solves"
    )
    yield ResultRow(f"judging a policy, random, {state_count:,} states", measured)


def measure_grid(side_length: int, gamma: float) -> ResultRow:
    tuirl_seconds, solution = time_tuirl(create_open_grid(side_length), gamma, 3)
    peer_seconds, values = time_quantecon(solution.mdp, gamma, 2)
    max_difference = np.abs(values - solution.values).max()
    return ResultRow(
        f"`solve`, open {side_length}x{side_length}, gamma {gamma}",
        f"{tuirl_seconds:.3g} s; quantecon {peer_seconds:.3g} s; "
        f"{peer_seconds / tuirl_seconds:.1f} times as fast; "
        f"values {max_difference:.0e} apart",
    )


def measure_with_timeout(function: Callable[[], object], timeout_seconds: float) -> float:
    """Return the CPU seconds of `function`, or infinity if it exceeds `timeout_seconds`.

    It runs in a child process, because a sparse LU factorization cannot be interrupted.
    """
    context = multiprocessing.get_context("fork")
    seconds = context.RawValue("d", np.inf)

    def run_function() -> None:
        signal.setitimer(signal.ITIMER_PROF, timeout_seconds)  # The signal ends the process.
        start_time = time.thread_time()
        function()
        seconds.value = time.thread_time() - start_time

    process = context.Process(target=run_function)
    process.start()
    process.join()
    if process.exitcode not in (0, -signal.SIGPROF):
        sys.exit(f"the peer failed with exit code {process.exitcode}")
    return float(seconds.value)


def measure_family(name: str, matrices: MdpMatrices) -> Iterator[ResultRow]:
    """Compare `tuirl.solve` with the fastest of `PEER_METHODS` at each gamma.

    quantecon gets its native input, sorted by state and action, and that conversion is not timed.
    """
    state_count, action_count = matrices.rewards.shape
    pairs = np.arange(state_count * action_count)
    pair_rows = pairs.reshape(action_count, state_count).T.ravel()
    transition_matrix = csr_matrix(vstack(matrices.transitions, format="csr")[pair_rows])
    rewards, pair_indices = matrices.rewards.ravel(), np.divmod(pairs, action_count)

    def solve_with_tuirl(gamma: float, environment: MdpEnvironment) -> Floats:
        report = tuirl.solve(environment, gamma)
        _ = report.policy
        return report.values

    def solve_with_peer(method: str, problem: DiscreteDP) -> Floats:
        return problem.solve(method, epsilon=TOLERANCE, max_iter=10**7).v

    def compute_error_bound(values: Floats, gamma: float) -> float:
        q = (rewards + gamma * (transition_matrix @ values)).reshape(state_count, -1)
        return np.abs(q.max(axis=1) - values).max() / (1 - gamma)

    # Compile the peer before forking.
    problem = DiscreteDP(rewards, transition_matrix, 0.01, *pair_indices)
    for method in ("modified_policy_iteration", "value_iteration"):
        solve_with_peer(method, problem)
    build_seconds, environment = measure_min_seconds(
        lambda: matrices, lambda matrices: tuirl.mdp(*matrices), 3
    )
    for gamma in FAMILY_GAMMAS:
        seconds, values = measure_min_seconds(
            lambda: replace(environment), partial(solve_with_tuirl, gamma), 2
        )
        total_seconds, error_bound = build_seconds + seconds, compute_error_bound(values, gamma)
        problem = DiscreteDP(rewards, transition_matrix, gamma, *pair_indices)
        peer_seconds, best_method = PEER_TIMEOUT_RATIO * total_seconds, None
        for method in PEER_METHODS:
            duration = measure_with_timeout(partial(solve_with_peer, method, problem), peer_seconds)
            if duration < peer_seconds:
                peer_seconds, best_method = duration, method
        peer_text, qualifier = "every method timed out", "over "
        if best_method:  # Repeat it without the page faults of a forked process.
            duration, peer_values = measure_min_seconds(
                partial(copy, problem), partial(solve_with_peer, best_method), 2
            )
            peer_seconds, qualifier = min(peer_seconds, duration), ""
            peer_error_bound = compute_error_bound(peer_values, gamma)
            peer_text = (
                f"{best_method.replace('_', ' ')} {1000 * peer_seconds:.0f} ms, "
                f"error {peer_error_bound:.0e}"
            )
        yield ResultRow(
            f"`solve`, {name}, {state_count:,} states, gamma {gamma}",
            f"{1000 * seconds:.0f} ms, error {error_bound:.0e}; quantecon: {peer_text}; "
            f"{qualifier}{peer_seconds / seconds:.1f} times as fast, "
            f"{qualifier}{peer_seconds / total_seconds:.1f} with `tuirl.mdp`",
        )


def run_benchmark() -> Iterator[ResultRow]:
    for name in [name for name in FAMILIES if name in sys.argv] or FAMILIES:
        create_matrices, state_count = FAMILIES[name]
        matrices = create_matrices(state_count * (10 if "--large" in sys.argv else 1))
        yield from measure_family(
            name, matrices.shuffle_states() if "--shuffle" in sys.argv else matrices
        )
    if "--families" in sys.argv:
        return
    for state_count in (2_000, 20_000, 100_000, *[1_000_000] * ("--million" in sys.argv)):
        yield from measure_random_mdp(state_count)
    for side_length in (100, 300):
        for gamma in sorted({0.99, create_open_grid(side_length).gamma}):
            yield measure_grid(side_length, gamma)


if __name__ == "__main__":
    print_table(run_benchmark())
