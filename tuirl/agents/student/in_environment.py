"""Hosts a `Student` in a Gymnasium environment with discrete observations and no transition
table.
"""

from tuirl.agents.student.in_mdp import MdpStudent
from tuirl.array_types import Bools
from tuirl.learners.gymnasium.learner import SampledLearner


class SampledStudent(SampledLearner, MdpStudent):
    def get_legal_mask(self) -> Bools:
        """Return the legal-action mask, which is filled in as states are visited."""
        return self.arrays["legal"] if len(self.arrays["legal"]) else super().get_legal_mask()

    def synchronize_environment(self) -> None:
        with self._guard_calls():
            super().synchronize_environment()
