import numpy as np
import pytest

from tuirl.environments.dungeon.coop.floor import CLAWS, GLINT, ROOM_COUNT, Floor
from tuirl.environments.dungeon.coop.rules import (
    CLEARED,
    HIDDEN,
    KNOWN,
    SUSPECTED,
    UNTESTED,
    get_twist_evidence,
    take_step,
)
from tuirl.environments.dungeon.coop.run import TOOL_PRICES, Run

LEFT_EDGE, RIGHT_EDGE = (1, 3, 6, 10, 15, 21), (2, 5, 9, 14, 20, 27)
SOOT, RUST = 0, 1


@pytest.fixture
def run(monkeypatch):
    """A run with coins, a hoard and the key on the left, and a trap and the vault on the right."""
    floor = Floor(*np.zeros((6, ROOM_COUNT), np.int64), 6, 20, GLINT, SOOT, 0)
    floor.gold[[1, 3, 2, 20]] = 10, 80, -30, 120
    floor.is_coins[1], floor.omens[[2, 3]], floor.stains[[2, 3]] = 1, GLINT, (0b11, 0b10)
    monkeypatch.setattr("tuirl.environments.dungeon.coop.run.generate_floor", lambda *_: floor)
    return Run(0)


def play_life(run, player_door, companion_door):
    steps = [
        take_step(run.floor, run.shared_map, player_door, companion_door, False) for _ in range(6)
    ]
    return [[*gold] for gold in zip(*steps, strict=True)]


def test_looting_removes_coins_halves_hoards_and_leaves_traps(run):
    assert play_life(run, 0, 1) == [[10, 80, 0, 0, 0, 0], [-30, 0, 0, 0, 120, 0]]
    assert play_life(run, 0, 1) == [[0, 40, 0, 0, 0, 0], [-30, 0, 0, 0, 60, 0]]
    assert (run.gold, run.party["lives"]) == (250, 1)


def test_shared_room_counts_once_and_key_lasts_one_life(run):
    assert play_life(run, 0, 0) == [[10, 80, 0, 0, 0, 0], [0] * 6]
    assert play_life(run, 1, 1) == [[-30, 0, 0, 0, 0, 0], [0] * 6]
    assert play_life(run, 1, 0)[0][4] == 120
    assert run.is_floor_over


def test_map_holds_only_observed_gold_and_signs(run):
    assert np.flatnonzero(run.shared_map.found_gold).tolist() == [1, 20]
    assert (run.shared_map.status[10:20] == HIDDEN).all()
    play_life(run, 0, 0)
    assert (run.shared_map.status[[*LEFT_EDGE]] == KNOWN).all()
    assert run.shared_map.status[RIGHT_EDGE[-1]] == HIDDEN


def test_twist_evidence_narrows_to_one_stain(run):
    def get_evidence(omen):
        return [
            get_twist_evidence(run.floor.omens, run.shared_map, omen, stain)
            for stain in (SOOT, RUST)
        ]

    assert get_evidence(GLINT) == [UNTESTED, UNTESTED]
    play_life(run, 1, 1)
    assert get_evidence(GLINT) == [SUSPECTED, SUSPECTED]
    play_life(run, 0, 0)
    assert (get_evidence(GLINT), get_evidence(CLAWS)) == ([SUSPECTED, CLEARED], [UNTESTED] * 2)


def test_tools_are_bought_between_floors_and_take_effect(run):
    run.party["gold"] = 1000
    assert not run.can_buy("lens")
    run.party["lives"] = 0
    for tool in TOOL_PRICES:
        run.buy_tool(tool)
    assert (run.can_buy("lens"), run.can_buy("life")) == (True, False)
    run.descend()
    assert (run.gold, run.party["lives"]) == (855, 4)
    run.use_lens()
    assert (run.shared_map.found_gold[2], run.gold, run.tools["lens"]) == (-30, 855, 0)
    take_step(run.floor, run.shared_map, 0, 0, False)
    run.save_undo_state()
    take_step(run.floor, run.shared_map, 0, 1, True)
    assert (run.gold, run.party["orders"]) == (945, 2)
    run.use_rope()
    assert (run.gold, run.party["orders"], run.party["player_room"]) == (865, 3, 1)
    assert (run.shared_map.get_gold(3), run.can_undo) == (80, False)


@pytest.mark.parametrize(("gold", "is_won"), [(1299, False), (1300, True)])
def test_run_is_won_with_goal_after_last_floor(run, gold, is_won):
    run.party["gold"] = gold
    run.enter_floor(2)
    assert not run.is_won
    run.party["lives"] = 0
    assert (run.is_over, run.is_won) == (True, is_won)
