import numpy as np
import pytest

from tuirl import Agent
from tuirl.learners.base import NO_LIMIT
from tuirl.solvers.mdp.chain import MarkovRewardProcess
from tuirl.solvers.mdp.dp import solve_mdp


def test_q_learning_target_uses_max_next_value(create_zeroed_learner, observe_step):
    learner = create_zeroed_learner("q-learning", alpha=0.25, epsilon=1)
    learner.q[0], learner.q[1] = [0, 2, 0, 0], [1, 5, -3, 2]
    expected = learner.q.copy()
    update = observe_step(learner, 0, 1, -1, 1)
    expected[0, 1] = 2.375
    assert learner.q.tolist() == expected.tolist()
    assert update.substituted_formula == "0.75·2 + 0.25·(-1 + 0.9·5)"
    assert (update.old_value, update.new_value, update.visit_count) == (2, 2.375, 1)


@pytest.mark.parametrize(
    "name", ["q-learning", "sarsa", "expected-sarsa", "dyna-q", "n-step-sarsa", "monte-carlo"]
)
def test_terminal_transition_does_not_bootstrap(create_zeroed_learner, observe_step, name):
    learner = create_zeroed_learner(name, alpha=1)
    learner.q[1] = 100
    observe_step(learner, 0, 1, 3, 1, terminated=True)
    assert learner.q[0, 1] == 3


def test_step_size_decays_with_per_entry_visit_count(create_zeroed_learner, observe_step):
    learner = create_zeroed_learner("q-learning", alpha=1, alpha_half_life=1)
    for reward in (1, 2, 6):
        observe_step(learner, 0, 1, reward, 1, terminated=True)
    observe_step(learner, 0, 2, 7, 1, terminated=True)
    assert learner.q[0].tolist() == [0, 3, 7, 0]


def test_q_learning_converges_to_optimal_action_values():
    agent = Agent.create("maze:4x3", seed=1, gamma=0.9)
    optimal_q, decision_state_mask = (
        solve_mdp(agent.world.mdp, 0.9).q,
        agent.world.mdp.decision_state_mask,
    )
    agent.train(steps=3_000_000)
    assert agent.q[decision_state_mask] == pytest.approx(optimal_q[decision_state_mask], abs=0.02)


def test_article_preset_reaches_goal_on_95_of_100_seeds():
    def can_reach_goal(seed, step_count):
        learner = Agent.create("maze:walls", seed=seed, preset="article").learner
        learner.run(step_count, NO_LIMIT)
        return (
            MarkovRewardProcess(learner.environment.mdp, learner.get_policy())
            .evaluate_episode(200)
            .termination_probability
            >= 0.9
        )

    assert np.sum([can_reach_goal(seed, 50_000) for seed in range(100)]) >= 95
    assert not any(can_reach_goal(seed, 0) for seed in range(10))
