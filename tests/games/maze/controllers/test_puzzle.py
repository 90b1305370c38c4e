import pytest

from tuirl.gameplay.profile.store import GameLog
from tuirl.games.maze.plugin import MazePlugin
from tuirl.games.maze.puzzles import progress
from tuirl.games.maze.puzzles.book import load_puzzles
from tuirl.games.maze.puzzles.judge import Judge
from tuirl.games.maze.puzzles.puzzle import Piece
from tuirl.games.maze.views.puzzle import describe_failure


@pytest.fixture
def open_puzzle(open_controller):
    return lambda key: open_controller(
        progress.HOST_ENVIRONMENT, progress.MODE, setup={"puzzle": key}
    )


@pytest.fixture
def run_attempt(press_key):
    def place_pieces_and_run(controller, pieces):
        for piece_type, controller.cursor in pieces:
            controller.toggle_piece(piece_type)
        press_key(controller, "enter")
        controller.wait()
        while controller.get_tick_interval():
            controller.tick()
        return controller

    return place_pieces_and_run


@pytest.mark.parametrize(("extra_states", "expected_stars"), [([], 3), ([6], 2), ([6, 13], 1)])
def test_star_count_decreases_with_extra_pieces(
    open_puzzle, run_attempt, player, extra_states, expected_stars
):
    controller = open_puzzle("herding")
    run_attempt(
        controller,
        [*controller.puzzle.solution, *(Piece("wall", state) for state in extra_states)],
    )
    assert player.store.get_best_scores(progress.STORE_SCOPE) == {"herding": expected_stars}


def test_hint_reveals_piece_and_awards_no_stars(open_puzzle, run_attempt, press_key, player):
    controller = open_puzzle("fork")
    press_key(controller, "g")
    assert controller.hinted_pieces == controller.puzzle.solution[:1]
    assert run_attempt(controller, controller.puzzle.solution).log.finished
    assert player.store.get_best_scores(progress.STORE_SCOPE) == {}


def test_attempt_is_deterministic(open_puzzle, run_attempt):
    controller = open_puzzle("thin-ice")
    first_episodes = run_attempt(controller, [Piece("up", 1)]).current_attempt.runner.episodes
    assert run_attempt(controller, []).current_attempt.runner.episodes == first_episodes
    assert (controller.attempt_count, controller.log.finished) == (2, False)


def test_describe_failure_reports_reward_loop(open_puzzle, run_attempt):
    controller = run_attempt(open_puzzle("breadcrumbs"), [Piece("coin", 28), Piece("coin", 29)])
    assert describe_failure(controller.current_attempt) == "It circles a coin, and never leaves."


def test_toggle_piece_rejects_invalid_placement(open_puzzle):
    controller = open_puzzle("roadblock")
    error_messages = []
    for controller.cursor in (0, 1, 9, 2, 3, 4):
        controller.toggle_piece("wall")
        error_messages.append(controller.rejection_message)
    assert [bool(message) for message in error_messages] == [True, False, True, False, False, True]
    assert "cut off the goal" in error_messages[2]


def test_puzzle_resumes_with_pieces_and_attempt_count(open_puzzle, run_attempt):
    run_attempt(open_puzzle("thin-ice"), [Piece("up", 1)])
    resumed = open_puzzle("thin-ice")
    assert (resumed.pieces, resumed.attempt_count, resumed.is_running) == ([("up", 1)], 1, False)
    assert open_puzzle("fork").pieces == []


def test_daily_share_text_includes_streak(open_puzzle, run_attempt, press_key, player, monkeypatch):
    for day in ("2027-01-03", "2027-01-04"):
        controller = open_puzzle(day)
        run_attempt(controller, controller.puzzle.solution)
    share_text = press_key(controller, "y").line
    assert share_text.startswith(f"tuirl puzzle 2027-01-04 ({controller.puzzle.kind}) ★★★ ")
    assert share_text.endswith("on try 1, 2 days running")
    monkeypatch.setattr(progress, "get_daily_key", lambda: "2027-01-04")
    actions = MazePlugin().build_home_row(player, "maze").actions
    assert "Today's puzzle ✓" in [action.label for action in actions]


def test_home_row_offers_next_puzzle(open_puzzle, run_attempt, player):
    controller = open_puzzle("roadblock")
    run_attempt(controller, controller.puzzle.solution)
    home_row = MazePlugin().build_home_row(player, "maze")
    assert home_row.progress == "Wren · races ★0/24 · puzzles ★3/141"
    assert "Puzzle 2" in [action.label for action in home_row.actions]
    assert controller.session.agent.steps == 0


def test_solved_puzzle_is_not_counted_as_win(open_puzzle, run_attempt, player):
    controller = open_puzzle("toll")
    assert run_attempt(controller, controller.puzzle.solution).log.finished
    assert controller.log.result is None
    agent_id = controller.session.agent.id
    for mode in ("puzzle", "race"):  # Version 0.3 stored a solved puzzle with result 1.
        player.store.save_game(
            GameLog(None, "maze", mode, agent_id, "Wren", 0, {}, finished=True, result=1)
        )
    assert player.store.get_tally(agent_id=agent_id).won == 1


def test_stored_game_opens_without_pieces_that_no_longer_fit(open_puzzle, player):
    controller = open_puzzle("herding")
    controller.record_move(["hint"])
    log = controller.log
    log.moves = [["put", "wall", 44], ["put", "wall", 8], ["take", "wall", 8], ["put", "wall", 5]]
    log.moves += [["try"], ["failed"]]
    player.store.save_game(log)
    controller = open_puzzle("herding")
    assert (controller.pieces, controller.attempt_count) == ([("wall", 5)], 1)


def test_failing_role_is_shown_and_key_switches_role(open_puzzle, run_attempt, press_key):
    controller = run_attempt(open_puzzle("two-pupils"), [Piece("right", 7), Piece("right", 9)])
    assert [attempt.is_solved for attempt in controller.attempts] == [True, False]
    assert (controller.log.finished, controller.agent_name) == (False, "Bit")
    press_key(controller, "r")
    assert controller.agent_name == "Ada"


def test_second_start_piece_replaces_first(open_puzzle):
    controller = open_puzzle("sleepwalker")
    for piece_type, controller.cursor in [("start", 3), ("fine", 4), ("start", 5)]:
        controller.toggle_piece(piece_type)
    assert controller.pieces == [("fine", 4), ("start", 5)]


def test_practised_policy_stays_visible_until_early_piece_changes(open_puzzle, run_attempt):
    controller = run_attempt(open_puzzle("sleepwalker"), [])
    route_lengths = []
    for piece_type, controller.cursor in [("start", 6), ("fine", 4)]:
        controller.toggle_piece(piece_type)
        route_lengths.append(len(controller.build_scene().route))
    assert route_lengths == [6, 1]


def test_editing_discards_pending_verdict(open_puzzle, press_key):
    controller = open_puzzle("toll")
    piece_type, controller.cursor = controller.puzzle.solution[0]
    controller.toggle_piece(piece_type)
    press_key(controller, "enter")
    press_key(controller, "u")
    controller.wait()
    assert (controller.is_running, controller.log.finished) == (False, False)


def test_ending_follows_last_unsolved_puzzle_and_omits_solved_daily(
    open_puzzle, run_attempt, press_key, player, monkeypatch
):
    monkeypatch.setattr(progress, "get_daily_key", lambda: "2027-01-04")
    for key in {*load_puzzles(), "2027-01-04"} - {"toll"}:
        player.store.add_score(progress.STORE_SCOPE, key, 2 if key == "fork" else 3)
    controller = open_puzzle("toll")
    ending = press_key(run_attempt(controller, controller.puzzle.solution), "enter")
    assert ending.title == "The end of the book"
    assert "47 of 47 solved, 46 at par: ★140/141" in ending.intro
    keys = [option.run().setup["puzzle"] for option in ending.get_options()]
    assert keys == ["fork", "2027-01-03"]


@pytest.mark.parametrize("key", ["open-field", "honey", "planner"])
def test_playback_reproduces_headless_attempt(open_puzzle, run_attempt, key):
    """Playback trains in chunks, on an agent that was first trained without compilation."""
    controller = open_puzzle(key)
    shown = run_attempt(controller, controller.puzzle.solution).current_attempt
    headless = Judge(controller.puzzle).create_attempt(controller.pieces, shown.agent.seed)
    assert headless.run_to_completion()
    assert (headless.learner.q == shown.learner.q).all()
