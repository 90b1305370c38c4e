"""`tuirl.solve`: exact solutions of environments, as data, text or notebook HTML."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.base import open_environment
from tuirl.environments.board.two_player import DRAW, LOSS, WIN, TwoPlayerGame
from tuirl.environments.finite.mdp import Mdp, MdpEnvironment
from tuirl.errors import UsageError
from tuirl.evaluation.returns import explain_unbounded_return, get_policy_warning, to_json_number
from tuirl.formatting import format_quantity, format_return
from tuirl.interchange.value_files import save_values
from tuirl.registry import FAMILIES, SETTINGS, import_object
from tuirl.settings import Setting
from tuirl.solvers.games.minimax import compute_minimax_values, compute_opening_values
from tuirl.solvers.mdp import dp
from tuirl.solvers.mdp.chain import MarkovRewardProcess
from tuirl.solvers.mdp.routes import GoalPaths
lazy from tuirl.environments.finite.notebook import render_policy_html

SWEEPS_SETTING = Setting("sweeps", int, 0, "", max_value=100_000)
MAX_SWEEP_STAGES = 12
CONVERGENCE_KEYWORDS = ("all", "inf", "∞")


@dataclass(frozen=True, eq=False, repr=False)
class MdpSolutionReport:
    """State values, with the Q table and greedy policy derived by one-step lookahead."""

    world: MdpEnvironment
    solution: dp.Solution
    seconds: float
    policy_label: str = ""
    """The label of the evaluated policy; empty for optimal values."""
    sweeps: int | None = None
    earlier: tuple[MdpSolutionReport, ...] = field(default=())
    """The results for smaller sweep counts, if several were requested."""

    @property
    def gamma(self) -> float:
        return self.solution.gamma

    @property
    def values(self) -> Floats:
        return self.solution.values

    @property
    def q(self) -> Floats:
        return self.solution.q

    @property
    def best(self) -> Bools:
        return self.solution.optimal_mask

    @property
    def policy(self) -> Ints:
        return self.solution.policy

    @property
    def start_value(self) -> float:
        return self.solution.start_value

    @property
    def stage_label(self) -> str:
        return "exact" if self.sweeps is None else f"after {format_quantity(self.sweeps, 'sweep')}"

    @property
    def subject(self) -> str:
        return f"{self.world.name} at gamma {self.gamma:g}" + f", {self.policy_label}" * bool(
            self.policy_label
        )

    @property
    def title(self) -> str:
        stage_text = f", {self.stage_label}" * (self.sweeps is not None)
        verb = "is" if np.isinf(self.start_value) else "is worth"
        return f"{self.subject}{stage_text}: the start {verb} {format_return(self.start_value)}"

    @property
    def _is_optimal(self) -> bool:
        return self.sweeps is None and not self.policy_label

    def get_warning(self) -> str | None:
        is_bounded = np.isfinite(self.start_value)
        return (
            get_policy_warning(self.world, self.solution)
            if self._is_optimal and is_bounded
            else None
        )

    def to_dict(self) -> dict[str, Any]:
        fields = {
            "world": self.world.name,
            "gamma": self.gamma,
            "start_value": to_json_number(self.start_value),
            "unbounded": bool(np.isinf(self.start_value)),
            "seconds": self.seconds,
            "policy": self.world.format_policy(self.best),
            "loiters": self.get_warning() is not None,
        }
        if self.earlier or not self._is_optimal:
            fields |= {
                "sweeps": self.sweeps,
                "values": [to_json_number(value) for value in self.values],
            }
            fields["earlier"] = [report.to_dict() for report in self.earlier]
        return fields

    def format_lines(self) -> list[str]:
        if self._is_optimal and (explanation := explain_unbounded_return(self.solution)):
            return [self.title, explanation]
        lines = [line for report in self.earlier for line in (*report.format_lines(), "")] + [
            self.title
        ]
        policy_lines = self.world.format_policy(self.best)
        if self.earlier or not self._is_optimal or not policy_lines:
            lines += ["", *self.world.format_values(self.values)]
        return lines + ["", *policy_lines] * bool(policy_lines)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write V, Q and the policy to `path` as .csv or .npz, or a figure as .png, .svg or
        .pdf.
        """
        stages = {
            report.stage_label: (report.values, report.best) for report in (*self.earlier, self)
        }
        title = self.subject if self.earlier else self.title
        save_values(Path(path), self.world, title, stages, self.q, self.policy)

    def __repr__(self) -> str:
        return f"<{self.title}>"

    def _repr_html_(self) -> str:
        return render_policy_html(self.title, self.world, self.values, self.q, self.best)


@dataclass(frozen=True, repr=False)
class GameSolutionReport:
    """The minimax solution of an enumerable game. A win is 1, a draw 0.5 and a loss 0."""

    world: TwoPlayerGame
    first_moves: dict[int, float]
    seconds: float

    @cached_property
    def values(self) -> Floats:
        """The minimax value of each position for the player who has just moved."""
        return compute_minimax_values(self.world)

    @property
    def start_value(self) -> float:
        return max(self.first_moves.values())

    def get_warning(self) -> None:
        return None

    def to_dict(self) -> dict[str, Any]:
        return {
            "world": self.world.name,
            "start_value": self.start_value,
            "seconds": self.seconds,
            "first_moves": [*self.first_moves.values()],
        }

    def format_lines(self) -> list[str]:
        environment, value, result_names = (
            self.world,
            self.start_value,
            {WIN: "win", DRAW: "draw", LOSS: "loss"},
        )
        player_text = " for the first player" * (value != DRAW)
        return [
            f"{environment.name} is a {result_names[value]}{player_text} with perfect play: "
            f"the start is worth {value:g}",
            "",
            "Where each first move leads:",
            *(
                f"{environment.format_move(move)}: {result_names[result]}"
                for move, result in self.first_moves.items()
            ),
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        raise UsageError(
            f"{self.world.name} is a two-player game; only an MDP has V and Q to write"
        )

    def __repr__(self) -> str:
        return f"<{self.format_lines()[0]}>"


def solve(
    world: object,
    gamma: float | str | None = None,
    *,
    sweeps: int | str | Iterable[int | str] | None = None,
    policy: Any = None,
) -> MdpSolutionReport | GameSolutionReport:
    """Return the optimal values of `world`, or those of `policy` ("random", or one action per
    state).

    With `sweeps`, return the values after that many sweeps from zero. Given several counts, which
    may end in "all", the result is for the largest and its `earlier` holds the others.
    """
    environment = open_environment(world)
    family = FAMILIES[environment.family]
    if not family.solver_path:
        raise UsageError(f"{environment.name} {family.unsolvable_reason}")
    report: MdpSolutionReport | GameSolutionReport = import_object(family.solver_path)(
        environment, gamma, sweeps, policy
    )
    return report


def solve_game(
    environment: TwoPlayerGame, gamma: object, sweeps: object, policy: object
) -> GameSolutionReport:
    """Solve the enumerable `environment`. The other options of `solve` must be None."""
    if gamma is not None:
        raise UsageError(f"{environment.name} has no discount, so --gamma does not apply")
    if sweeps is not None or policy is not None:
        raise UsageError(
            f"{environment.name} is a two-player game; sweeps and a policy are for an MDP"
        )
    start_time = time.perf_counter()
    return GameSolutionReport(
        environment, compute_opening_values(environment), time.perf_counter() - start_time
    )


def solve_mdp(
    environment: MdpEnvironment, requested_gamma: object, sweeps: object, requested_policy: object
) -> MdpSolutionReport:
    """Solve `environment` with the unparsed options of `solve`."""
    mdp = environment.mdp
    gamma = SETTINGS["gamma"].parse(
        environment.gamma if requested_gamma is None else requested_gamma
    )
    sweep_counts = _parse_sweep_counts(sweeps)
    policy, policy_label = _parse_policy(mdp, requested_policy)
    if policy is None and None in sweep_counts:
        dp.warm_up_solver(mdp)
    start_time, values, completed_sweeps = time.perf_counter(), np.zeros(mdp.state_count), 0
    reports: list[MdpSolutionReport] = []
    for sweep_count in sweep_counts:
        if sweep_count is not None:
            for _ in range(sweep_count - completed_sweeps):
                values = dp.apply_bellman_backup(mdp, values, gamma, policy)
            completed_sweeps = sweep_count
        elif policy is not None:
            values = MarkovRewardProcess(mdp, policy).compute_values(gamma)
        is_optimal = sweep_count is None and policy is None
        solution = (
            dp.solve_mdp(mdp, gamma)
            if is_optimal
            else dp.Solution(mdp, gamma, values, GoalPaths(mdp))
        )
        earlier = tuple(reports) if sweep_count == sweep_counts[-1] else ()
        reports.append(
            MdpSolutionReport(
                environment,
                solution,
                time.perf_counter() - start_time,
                policy_label,
                sweep_count,
                earlier,
            )
        )
    return reports[-1]


def _parse_sweep_counts(sweeps: Any) -> list[int | None]:
    """Return the counts in `sweeps` in ascending order; a final None means until convergence."""
    parsed = sweeps.split(",") if isinstance(sweeps, str) else sweeps
    items = [*parsed] if isinstance(parsed, Iterable) else [parsed]
    if not 0 < len(items) <= MAX_SWEEP_STAGES:
        raise UsageError(f"give 1 to {MAX_SWEEP_STAGES} counts of sweeps, not {len(items):,}")
    numbers = [
        item for item in items if item is not None and str(item).strip() not in CONVERGENCE_KEYWORDS
    ]
    return [*sorted({SWEEPS_SETTING.parse(item) for item in numbers}), *[None] * (numbers != items)]


def _parse_policy(mdp: Mdp, policy: Any) -> tuple[Bools | None, str]:
    if policy is None or isinstance(policy, str):
        name = Setting("policy", str, "", "", choices=("optimal", "random")).parse(
            policy or "optimal"
        )
        return (mdp.legal, "random policy") if name == "random" else (None, "")
    actions = np.asarray(policy, object)
    if actions.shape != (mdp.state_count,):
        raise UsageError(
            f"a policy needs an action for each of {format_quantity(mdp.state_count, 'state')}"
        )
    policy_mask = (actions[:, None] == np.arange(mdp.action_count)) & mdp.legal
    if not (has_legal_action := policy_mask.any(axis=1)).all():
        state = int(has_legal_action.argmin())
        raise UsageError(f"the policy's action {actions[state]!r} is not legal in state {state}")
    return policy_mask, "given policy"
