from tuirl import Agent
from tuirl.array_types import Floats
from tuirl.jit.decorators import jitable
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.tabular.q_learning import QLearning, QLearningRule
from tuirl.learners.tabular.update_rule import Backup


class ImmediateRewardRule(QLearningRule):
    total_reward: Floats

    @jitable
    def learn_transition(self, transition, exploration, rng):
        self.total_reward[0] += transition.reward
        old_value = self.q.get_value(transition.state, transition.action)
        self.q.add_to_value(transition.state, transition.action, transition.reward - old_value)
        return Backup(transition.state, transition.action, old_value, 1.0, transition.reward, 0.0)


class ImmediateRewardLearner(QLearning):
    def create_arrays(self):
        arrays = super().create_arrays()
        return arrays | {"total": self.total_reward.copy()}

    def create_one_step_rule(self):
        return ImmediateRewardRule(*self.get_base_rule_fields(), self.arrays["total"])


def create_immediate_reward_learner():
    template = Agent.create("maze:4x3", seed=1).learner
    return ImmediateRewardLearner(template.environment, template.settings, template.rng)


def test_rule_subclass_with_extra_field_runs_compiled():
    learner = create_immediate_reward_learner()
    learner.run(1000, NO_LIMIT)
    assert learner.arrays["total"][0] == learner.total_reward[0] != 0


def test_rule_subclass_does_not_inherit_formula(observe_step):
    update = observe_step(create_immediate_reward_learner(), 0, 1, 3, 1)
    assert "max" not in update.formula
    assert update.substituted_formula == "target 3, α 1"
