"""The model-free learners for sampled environments, with the same update rules as in MDPs."""

from tuirl.learners.gymnasium.learner import SampledLearner
from tuirl.learners.tabular.double_q import DoubleQ
from tuirl.learners.tabular.expected_sarsa import ExpectedSarsa
from tuirl.learners.tabular.monte_carlo import MonteCarlo
from tuirl.learners.tabular.n_step_sarsa import NStepSarsa
from tuirl.learners.tabular.q_learning import QLearning
from tuirl.learners.tabular.sarsa import Sarsa


class SampledQLearning(SampledLearner, QLearning): ...


class SampledSarsa(SampledLearner, Sarsa): ...


class SampledExpectedSarsa(SampledLearner, ExpectedSarsa): ...


class SampledDoubleQ(SampledLearner, DoubleQ): ...


class SampledNStepSarsa(SampledLearner, NStepSarsa): ...


class SampledMonteCarlo(SampledLearner, MonteCarlo): ...
