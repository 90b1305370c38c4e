import pytest

from tuirl.agents.budget import Budget
from tuirl.night import scheduler as scheduler_module
from tuirl.night import trainers
from tuirl.night.control import create_agent_request, create_rivals_request, read_night
from tuirl.night.scheduler import NightScheduler, select_next_turn
from tuirl.night.state import Night, NightRequest, NightRun
from tuirl.repository import operations

CORNER_TRAP_MOVES = [0, 4, 8, 2, 6, 3, 7]


@pytest.fixture
def short_turns(monkeypatch):
    for name in ("FIRST_TURN_SECONDS", "MIN_TURN_SECONDS", "MAX_TURN_SECONDS"):
        monkeypatch.setattr(scheduler_module, name, 0.1)


def get_stop_reasons(night):
    return {run.save_name: run.stop_reason for run in night.runs}


@pytest.mark.parametrize("seconds", [3, 60, 8 * 3600])
def test_turns_serve_every_run_first_and_favor_recent_games(seconds):
    night = Night(0, seconds, [NightRun(name, name, name, "nim") for name in "abc"])
    order = []
    while (turn := select_next_turn(night, night.runs))[1] > 1e-9:
        turn[0].seconds += turn[1]
        order.append(turn[0].name)
    assert order[:3] == ["a", "b", "c"]
    assert night.seconds == pytest.approx(seconds)
    if seconds > 15:
        fractions = [run.seconds / seconds for run in night.runs]
        assert fractions == pytest.approx([6 / 11, 3 / 11, 2 / 11], abs=0.05)


def test_request_extends_a_running_night_from_now():
    night = Night(0, 100, [NightRun("a", "a", "a", "nim", seconds=30)])
    night.apply_request(NightRequest([NightRun("a", "a", "a", "nim", Budget(5))]))
    night.apply_request(NightRequest([NightRun("b", "b", "b", "nim", Budget(5))]))
    assert ([run.name for run in night.runs], night.remaining_seconds) == (["b", "a"], 75)
    night.apply_request(NightRequest([NightRun("b", "b", "b", "nim")], 200))
    assert night.remaining_seconds == 200


def test_night_gives_a_solved_rivals_time_to_the_others(
    run_cli, save_rival, save_agent, repository, short_turns
):
    save_rival("Pip", "tictactoe", alpha=0)
    save_rival("Wren", "maze")
    save_agent("Unplayed")
    result = run_cli("train --for 2s --json")
    solved, unsolved = result.json["runs"]
    assert (solved["agent"], solved["world"], solved["stop_reason"]) == ("Wren", "maze", "solved")
    assert (unsolved["agent"], unsolved["stop_reason"]) == ("Pip", "budget")
    assert solved["seconds"] + unsolved["seconds"] >= 2
    assert "Wren in maze: solved after" in result.stderr
    assert repository.load("Wren").solved
    header = repository.read_entry("Pip").header
    assert (header.run.finished, header.run.steps) == (True, header.steps)
    assert repository.read_entry("Unplayed").header.run is None
    assert run_cli("train --for 0.1s --json").json["runs"][0]["seconds"] == 0


def test_night_stops_on_a_rival_that_does_not_gain(
    player, save_rival, repository, monkeypatch, short_turns
):
    monkeypatch.setattr(trainers, "MIN_EXACT_PLATEAU_SECONDS", 0)
    monkeypatch.setattr(trainers, "MEASUREMENT_TIME_FRACTION", 1)
    save_rival("Wren", "maze:4x3", alpha=0)
    night = NightScheduler(player).run(create_rivals_request(player, 60))
    assert "stopped gaining" in repository.messages[-1]
    assert get_stop_reasons(night) == {"Wren": "plateau"}
    assert "stopped gaining" in repository.read_entry("Wren").header.run.stall_reason


def test_night_skips_locked_and_deleted_rivals(player, save_rival, repository):
    for name in ("Locked", "Deleted", "Pip"):
        save_rival(name, "nim")
    request = create_rivals_request(player, 60)
    operations.delete_agent(repository, "Deleted")
    with repository.acquire_lock("Locked", "training"):
        night = NightScheduler(player).run(request)
    assert get_stop_reasons(night) == {"Pip": "solved", "Deleted": "error", "Locked": "busy"}


def test_episode_budget_is_trained_in_full(player, save_agent, repository):
    save_agent("Ada", "nim")
    night = NightScheduler(player).run(create_agent_request(player, "Ada", Budget(episodes=10**5)))
    assert get_stop_reasons(night) == {"Ada": "budget"}
    assert repository.read_entry("Ada").header.episodes == 10**5


def test_resume_finishes_an_interrupted_night_in_the_same_run_logs(
    run_cli, player, save_rival, repository, short_turns
):
    save_rival("Bolt", "blackjack", alpha=0)
    agent = save_rival("Pip", "tictactoe")
    player.store.enqueue_game(agent.id, CORNER_TRAP_MOVES, 1)
    agent.learn_from(CORNER_TRAP_MOVES, 1)  # The run starts after the queued game.
    initial_summary = agent.evaluator.compute_summary()
    scheduler = NightScheduler(player)
    scheduler.on_poll = lambda: (
        all(run.seconds for run in scheduler.night.runs) and scheduler.stop()
    )
    started_at = scheduler.run(create_rivals_request(player, 2)).started_at
    assert read_night(repository.directory).status == "interrupted"
    assert "To finish it: tuirl resume" in run_cli("status").stdout

    result = run_cli("resume --json").json
    assert [run["stop_reason"] for run in result["runs"]] == ["solved", "budget"]
    for name, initial_step_count in (("Pip", len(CORNER_TRAP_MOVES)), ("Bolt", 0)):
        header = repository.read_entry(name).header
        assert header.run.started_at == started_at
        assert header.run.steps == header.steps - initial_step_count
    log = repository.read_entry("Pip").header.run
    assert (log.before, log.after.solved) == (initial_summary, True)
    assert [bool(win.answer) for win in log.reviewed_wins] == [True]


def test_failure_to_keep_the_machine_awake_is_not_an_error(
    run_cli, save_rival, monkeypatch, recwarn
):
    monkeypatch.setenv("WAKEPY_FORCE_FAILURE", "1")
    save_rival("Pip", "nim")
    assert run_cli("train --for 1m --json").json["runs"][0]["stop_reason"] == "solved"
    assert not [warning for warning in recwarn if "wakepy" in str(warning.message).lower()]
