"""A learner's greedy policy and action values, as arrays for display and export."""

from dataclasses import dataclass

import numpy as np

from tuirl.array_types import Bools, Floats
from tuirl.environments.finite.mdp import MdpEnvironment


@dataclass(frozen=True, eq=False)
class PolicyTable:
    """Arrays indexed by the states and actions of `environment`."""

    environment: MdpEnvironment
    greedy_mask: Bools
    q: Floats | None
    """None if the learner keeps no values. Entries of illegal actions are undefined."""

    def compute_state_values(self) -> Floats:
        """Return the greedy action value of each state; NaN if `q` is None."""
        q = np.nan if self.q is None else self.q
        values: Floats = np.where(self.greedy_mask, q, -np.inf).max(axis=1)
        return values

    def compute_masked_q(self) -> Floats | None:
        """Return `q` with -inf for illegal actions, so that its argmax is the greedy policy."""
        return None if self.q is None else np.where(self.environment.mdp.legal, self.q, -np.inf)
