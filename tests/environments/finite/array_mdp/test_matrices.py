import io
import zipfile

import numpy as np
import pytest
from scipy import sparse

import tuirl
from tuirl import Agent, UsageError
from tuirl.environments.base import resolve_environment

# pymdptoolbox's three-state forest, whose documentation gives these values at gamma 0.9.
P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0], [1, 0, 0], [1, 0, 0]]])
R = np.array([[0, 0], [0, 1], [4, 2]])
EXPECTED_VALUES = [26.244, 29.484, 33.484]
TRANSITION_REWARDS = np.repeat(R.T[:, :, None], 3, axis=2)


def replace_element(array, index, value):
    array = array.astype(float)
    array[index] = value
    return array


@pytest.mark.parametrize(
    "arguments",
    [
        (P, R),
        (P.tolist(), R.tolist()),
        (P.astype(np.float32), R),
        (tuple(map(sparse.csr_matrix, P)), sparse.csr_matrix(R)),
        (np.array([*map(sparse.coo_array, P)], object), R),
        (P, TRANSITION_REWARDS),
        (list(P), [*map(sparse.csc_matrix, TRANSITION_REWARDS)]),
        (P, [0, 0, 4]),
    ],
)
def test_mdp_input_formats_give_equal_values(arguments):
    assert tuirl.solve(tuirl.mdp(*arguments), gamma=0.9).values == pytest.approx(
        EXPECTED_VALUES, abs=1e-5
    )


def test_mdp_copies_input_arrays():
    matrices, rewards = [*map(sparse.csr_array, P)], R.astype(float)
    environment = tuirl.mdp(matrices, rewards, gamma=0.9)
    matrices[0].data[:], rewards[:] = 0, 0
    assert tuirl.solve(environment).values == pytest.approx(EXPECTED_VALUES)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (None, [1 / 3] * 3),
        (2, [0, 0, 1]),
        ([0, 2], [0.5, 0, 0.5]),
        ([0, 1, 2], [1 / 3] * 3),
        ([0, 1, 0], [0, 1, 0]),
        ([True, True, False], [0.5, 0.5, 0]),
        ([0.25, 0, 0.75], [0.25, 0, 0.75]),
    ],
)
def test_start_accepts_states_or_probabilities(start, expected):
    assert tuirl.mdp(P, R, start=start).mdp.start == pytest.approx(expected)


@pytest.mark.parametrize("terminal", [2, [2], {2}, [False, False, True], [0, 0, 1]])
def test_terminal_state_has_zero_value_and_needs_no_transitions(terminal):
    environment = tuirl.mdp(
        replace_element(P, np.s_[:, 2], 0), [[-1, -9], [-1, -9], [7, 7]], terminal=terminal
    )
    assert tuirl.solve(environment, 1).values == pytest.approx([-190 / 81, -100 / 81, 0])


def test_absorbing_state_without_reward_is_terminal():
    environment = tuirl.mdp([[[0, 1], [0, 1]]], [5, 0])
    assert environment.mdp.get_outcomes(0, 0) == [(1, 1, 5, True)]
    assert environment.mdp.start.tolist() == [1, 0]


def test_illegal_action_is_never_optimal():
    legal = [[True, True], [False, True], [True, True]]
    environment = tuirl.mdp(
        replace_element(P, (0, 1), np.nan), replace_element(R, (1, 0), 1e99), legal=legal
    )
    solution = tuirl.solve(environment, 0.9)
    assert (solution.policy.tolist(), solution.q[1, 0]) == ([0, 1, 0], -np.inf)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"P": replace_element(P, (1, 2, 0), 0.7)}, "state 2, action 1 add up to 0.7,"),
        ({"P": replace_element(P, (1, 2, 0), 0)}, "state 2, action 1 add up to 0, not 1; mark"),
        ({"P": replace_element(P, (0, 1), (1.1, -0.1, 0))}, "-0.1 in state 1, action 0"),
        (
            {"P": replace_element(P, (0, 1, 0), np.nan), "action_names": ["wait", "cut"]},
            "1, action wait",
        ),
        ({"P": P.transpose(1, 0, 2)}, "P.transpose(1, 0, 2)"),
        ({"P": P[0]}, "a matrix for each action"),
        ({"P": [P[0], np.eye(2)]}, "P[1] has shape (2, 2), not (3, 3)"),
        ({"P": []}, "no actions"),
        ({"P": "abc"}, "real numbers"),
        ({"P": P * 1j}, "real numbers"),
        ({"P": [sparse.coo_array((10**9, 10**9))]}, "1,000,000,000 states; the limit is 2,000,000"),
        ({"R": R.T}, "give R.T"),
        ({"R": None}, "real numbers"),
        ({"R": replace_element(R, (2, 1), np.inf)}, "reward in state 2, action 1 is inf"),
        (
            {"R": replace_element(TRANSITION_REWARDS, (0, 1, 2), np.nan)},
            "reward in state 1, action 0 is nan",
        ),
        ({"start": 3}, "start names state 3; they are 0 to 2"),
        ({"start": [0.5, 0.2, 0.1]}, "add up to 1"),
        ({"start": [0.5, 0.5]}, "2 probabilities for 3 states"),
        ({"start": 1, "terminal": 1}, "terminal state"),
        ({"terminal": [0, 1, 2]}, "all are terminal"),
        ({"legal": [[1, 1], [0, 0], [1, 1]]}, "state 1 has no legal action"),
        ({"legal": [1, 1]}, "by state and action"),
        ({"state_names": ["a", "b"]}, "2 state names for 3 states"),
        ({"action_names": ["\x1b[2J", "b"]}, "printable"),
        ({"gamma": 2}, "from 0 to 1"),
    ],
)
def test_mdp_validation_error_identifies_invalid_input(overrides, message):
    with pytest.raises(UsageError) as exception_info:
        tuirl.mdp(**{"P": P, "R": R} | overrides)
    assert message in str(exception_info.value)


def build_restart_corridor(state_count):
    """Return a corridor whose last state gives a reward and has a transition to every state."""
    forward_transitions = sparse.eye_array(state_count, k=1, format="lil")
    forward_transitions[-1] = 1 / state_count
    rewards = np.zeros((state_count, 2))
    rewards[-1, 0] = 1
    return tuirl.mdp(
        [
            forward_transitions,
            sparse.eye_array(state_count, k=-1) + _build_corner_matrix(state_count),
        ],
        rewards,
        gamma=0.9,
    )


def _build_corner_matrix(state_count):
    return sparse.coo_array(([1.0], ([0], [0])), shape=(state_count, state_count))


def test_one_dense_row_keeps_mdp_sparse():
    environment = build_restart_corridor(20_000)
    assert environment.mdp.probability.size < 60_000
    last_value = 1 / (1 - 0.9 * 10 / 20_000)
    assert tuirl.solve(environment).values[-2:] == pytest.approx([0.9 * last_value, last_value])


def test_array_environment_agent_resumes_from_save(tmp_path):
    environment = build_restart_corridor(12)
    assert environment.mdp.offsets is not None
    agent = Agent.create(environment, seed=1)
    assert not agent.solved
    agent.train(steps=300)
    agent.save(tmp_path / "a.npz")
    resumed = Agent.load(tmp_path / "a.npz")
    for trained_agent in (agent, resumed):
        trained_agent.train(steps=20_000)
    assert resumed.world == environment != build_restart_corridor(13)
    assert resumed.solved
    assert np.array_equal(resumed.q, agent.q)


def test_npz_accepts_dense_and_coordinate_formats(tmp_path):
    action, state, next_state = indices = np.nonzero(P)
    entries = {"action": action, "state": state, "successor": next_state, "P": P[indices]}
    duplicated = {name: np.repeat(array, 2) for name, array in entries.items()}
    perturbed_rewards = np.repeat(TRANSITION_REWARDS[indices], 2) + np.resize(
        [1, -1], 2 * len(state)
    )
    variants = [
        {"P": P, "R": R},
        entries | {"R": R},
        duplicated | {"P": duplicated["P"] / 2, "R": perturbed_rewards},
    ]
    for arrays in variants:
        np.savez(tmp_path / "f.npz", **arrays, gamma=0.9, start=0, state_names=["a", "b", "c"], V=0)
        environment = resolve_environment(tmp_path / "f.npz")
        assert tuirl.solve(environment).values == pytest.approx(EXPECTED_VALUES)
        assert environment.parse_summary == (
            "f.npz: 3 states (0 terminal), 2 actions; episodes start in state a; ignored: V"
        )


def test_invalid_npz_is_rejected_before_loading(tmp_path):
    def get_error_message():
        with pytest.raises(UsageError) as exception_info:
            resolve_environment(path)
        return str(exception_info.value)

    path = tmp_path / "f.npz"
    np.savez(path, P=np.array([*map(sparse.csr_array, P)], object), R=R)
    assert "P is pickled" in get_error_message()
    np.savez(path, P, R)
    assert "contains arr_0, arr_1" in get_error_message()
    path.write_bytes(path.read_bytes()[:100])
    assert "not a valid .npz" in get_error_message()
    Agent.create("forest").save(path)
    assert "a saved agent" in get_error_message()
    header = io.BytesIO()
    header_fields = {"descr": "<f8", "fortran_order": False, "shape": (2, 10**5, 10**5)}
    np.lib.format.write_array_header_1_0(header, header_fields)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("P.npy", header.getvalue())
        archive.writestr("R.npy", b"")
    assert "149.0 GiB, and the limit is 2" in get_error_message()


def build_pit_environment(rewards=(-1, -100, -1, 100)):
    """From state 0, action 0 enters the pit (1), and action 1 leads through 2 to the goal (3)."""
    transitions = np.eye(4)[[[1, 1, 3, 3], [2, 1, 3, 3]]]
    return tuirl.mdp(transitions, rewards, terminal=[1, 3], start=0, gamma=1)


@pytest.mark.parametrize(
    ("gamma", "expected"), [(1, [98, -100, 99, 100]), (0.5, [23.5, -100, 49, 100])]
)
def test_state_rewards_apply_in_terminal_states(gamma, expected):
    solution = tuirl.solve(build_pit_environment(), gamma)
    assert solution.values == pytest.approx(expected)
    assert solution.policy[0] == 1


def test_terminal_state_without_reward_terminates_on_entry():
    mdp = build_pit_environment([-1, 0, -1, 100]).mdp
    assert [mdp.get_outcomes(state, 0)[0].terminated for state in (0, 2, 3)] == [True, False, True]


def test_terminal_rewards_are_learned_and_saved(tmp_path):
    agent = Agent.create(build_pit_environment(), seed=1)
    agent.train(steps=5000)
    agent.save(tmp_path / "agent.npz")
    loaded = Agent.load(tmp_path / "agent.npz")
    assert loaded.q[0, 1] == pytest.approx(98, abs=0.5)
    assert tuirl.solve(loaded.world).start_value == pytest.approx(98)


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalking-v1"])
def test_gymnasium_p_dict_matches_environment_values(name):
    table = pytest.importorskip("gymnasium").make(name).unwrapped.P
    expected = tuirl.solve(f"gym:{name}", 0.9).values
    assert tuirl.solve(tuirl.mdp(table), 0.9).values == pytest.approx(expected)


def test_p_dict_terminates_by_outcome_and_may_omit_actions():
    table = {
        0: {0: [(0.5, 1, 2, True), (0.5, 1, 0, False)], 1: [(1, 2, 1, False)]},
        1: {1: [(1, 2, 10, False)]},
        2: {},
    }
    environment = tuirl.mdp(table, start=0)
    assert tuirl.solve(environment, 1).values == pytest.approx([6, 10, 0])
    assert environment.mdp.legal[1].tolist() == [False, True]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([{}], "P has no actions"),
        ([{"low": {0: []}}], "P has the key 'low'"),
        ([{0: {"wait": []}}], r"P\[0\] has the key 'wait'"),
        ([{0: {0: [(1, 0, 1)]}}], r"\(probability, successor, reward, terminated\)"),
        ([{0: {0: [(1, 5, 1, False)]}}], r"P\[0\]\[0\] has successor 5"),
        ([{0: {0: [(0.5, 0, 1, False)]}}], "add up to 0.5"),
        ([{0: {0: [(1, 0, 1, False)]}}, [1]], "R must be omitted"),
    ],
)
def test_mdp_rejects_invalid_p_dict(arguments, message):
    with pytest.raises(UsageError, match=message):
        tuirl.mdp(*arguments)
