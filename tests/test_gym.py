import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from tuirl import UsageError
from tuirl.environments.base import resolve_environment
from tuirl.gym import get_environment_id
from tuirl.solvers.mdp.dp import solve_mdp

MAZE_NAMES = ["maze", "maze:walls", "maze:4x3", "maze:cliff", "maze:windy", "maze:dyna"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("world", ["two-doors", "dungeon", *MAZE_NAMES])
def test_registered_environment_passes_check_env(world):
    check_env(gymnasium.make(get_environment_id(world)).unwrapped)


@pytest.mark.parametrize("world", ["dungeon", "maze"])
def test_transition_table_matches_source_mdp(world):
    names = (world, f"gym:{get_environment_id(world)}")
    expected_value, round_trip_value = (
        solve_mdp(resolve_environment(name).mdp, 0.9).start_value for name in names
    )
    assert round_trip_value == pytest.approx(expected_value)


def test_cliff_environment_steps_and_renders():
    env = gymnasium.make("tuirl/MazeCliff-v0", render_mode="ansi")
    assert env.reset(seed=0)[0] == 36
    assert env.step(1)[:3] == (36, -100, False)
    assert env.step(0)[:3] == (24, -1, False)
    assert env.render().splitlines()[2:] == ["@...........", "SCCCCCCCCCCG"]
    assert [env.step(action)[2] for action in [1] * 11 + [2]] == [False] * 11 + [True]


def test_env_accepts_any_maze_and_rejects_boards_and_invalid_actions():
    env = gymnasium.make("tuirl/Maze-v0", world="maze:9x5:1").unwrapped
    assert env.observation_space.n == 45
    with pytest.raises(UsageError, match="from 0 to 3, not 4"):
        env.step(4)
    with pytest.raises(UsageError, match="not an MDP"):
        gymnasium.make("tuirl/Maze-v0", world="tictactoe")


def test_action_masks_match_legal_actions_and_round_trip():
    env = gymnasium.make("tuirl/Maze-v0", world="gambler")
    legal_mask = resolve_environment("gambler").mdp.legal
    env.action_space.seed(0)
    state, info = env.reset(seed=0)
    terminated = False
    while not terminated:
        assert not legal_mask[state].all() or state == 50
        assert info["action_mask"].tolist() == legal_mask[state].tolist()
        assert env.unwrapped.action_masks().tolist() == legal_mask[state].tolist()
        state, _, terminated, _, info = env.step(env.action_space.sample(info["action_mask"]))
    round_trip_mdp = resolve_environment(env).mdp
    assert (round_trip_mdp.legal == legal_mask)[round_trip_mdp.decision_state_mask].all()
