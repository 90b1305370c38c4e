import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuirl import Agent
from tuirl.learners.base import NO_LIMIT
from tuirl.learners.tabular.prioritized_sweeping import PriorityQueue


@pytest.mark.parametrize(
    ("planning_steps", "expected_values"), [(0, [0, 0, 10]), (1, [0, 9, 10]), (2, [8.1, 9, 10])]
)
def test_prioritized_sweeping_propagates_value_change_to_predecessors(
    create_zeroed_learner, observe_step, planning_steps, expected_values
):
    learner = create_zeroed_learner("prioritized-sweeping", planning_steps=planning_steps)
    observe_step(learner, 0, 1, 0, 1)
    observe_step(learner, 1, 1, 0, 2)
    observe_step(learner, 2, 1, 10, 3, terminated=True)
    assert learner.q[:3, 1] == pytest.approx(expected_values)


def test_prioritized_sweeping_tracks_changed_next_state(create_zeroed_learner, observe_step):
    learner = create_zeroed_learner("prioritized-sweeping")
    observe_step(learner, 0, 1, 0, 1)
    observe_step(learner, 0, 1, 0, 2)
    observe_step(learner, 1, 1, 50, 3, terminated=True)
    observe_step(learner, 2, 1, 10, 3, terminated=True)
    assert learner.q[0, 1] == 9


@given(st.lists(st.integers(1, 1000), min_size=1, max_size=40))
def test_priority_queue_returns_items_in_descending_priority(priorities):
    queue, popped_items = PriorityQueue(np.zeros(2 * len(priorities))), []
    for item, priority in enumerate(priorities):
        queue.increase_priority(item, priority)
    while queue.tree[1]:
        popped_items.append(queue.get_top_item())
        queue.remove_item(popped_items[-1])
    assert [priorities[item] for item in popped_items] == sorted(priorities, reverse=True)


def test_prioritized_sweeping_needs_fewer_steps_than_dyna_after_first_episode():
    def count_steps_after_first_episode(name, seed, **overrides):
        settings = {"epsilon": 0.1, "initial_value": 0, "start": "start", "step_limit": 9999}
        learner = Agent.create(
            "maze:dyna", name, seed, planning_steps=5, **settings, **overrides
        ).learner
        learner.run(NO_LIMIT, 1)
        first_episode_steps = learner.steps
        learner.run(NO_LIMIT, 3)
        return learner.steps - first_episode_steps

    sweeping_steps = sum(
        count_steps_after_first_episode("prioritized-sweeping", seed) for seed in range(30)
    )
    dyna_steps = sum(count_steps_after_first_episode("dyna-q", seed, alpha=1) for seed in range(30))
    assert sweeping_steps < dyna_steps / 2
