"""Pins every key that is stored in a file or printed by `--json`.

Many keys are Python field names, so renaming a field would change a format silently. Each test
reads the written file or the command's output. Keys may be added; the pinned ones must remain.
"""

import json
import sqlite3
import tomllib
from contextlib import closing
from importlib.resources import files
from pathlib import Path

import msgspec
import numpy as np
import pytest

from tuirl import Agent, mdp
from tuirl.games.maze.puzzles.book import find_puzzle, load_puzzles

ENVIRONMENT_KEYS = {
    (
        "maze:4x3",
        "maze",
    ): "cliff discount exits goal kind name obstacle pit prizes rows slip step wind",
    ("blackjack", "blackjack"): "kind name",
    ("gambler", "gambler"): "heads kind name",
    ("bandit:1", "bandit"): "drawn kind means name",
    ("random-walk", "random-walk"): "kind left name states",
    ("gridworld", "gridworld"): "kind name",
    ("max-bias", "max-bias"): "kind name",
    ("forest:4", "forest"): "kind name states",
    ("arrays", "arrays"): (
        "actions discount first kind legal name probability reward start states successor terminal"
    ),
    ("dungeon:7:small", "dungeon"): (
        "kind lives name rooms rooms.doors rooms.doors.coins rooms.doors.leads rooms.gold "
        "rooms.key rooms.lane rooms.locked rooms.name rooms.scene seed size"
    ),
    ("dungeon:any", "dungeons"): "kind name",
    ("dungeon:coop", "coop"): "kind name seed",
    ("tictactoe", "board"): "drops height kind line name width",
    ("nim", "nim"): "heaps kind name",
    ("gym:FrozenLake-v1", "gym"): "actions kind limit name outcomes rows scenery start",
    ("gym:Blackjack-v1", "sampled"): (
        "action_names actions actions.dimensions actions.parts actions.scalar dimension_names "
        "kind masked module name observations observations.dimensions observations.parts "
        "observations.scalar remakeable step_limit survey"
    ),
    ("gym:MountainCar-v0", "sampled"): (
        "action_names actions actions.dimensions actions.parts actions.scalar dimension_names "
        "kind masked module name observations observations.dimensions observations.parts "
        "observations.scalar remakeable step_limit survey"
    ),
}
LEARNER_KEYS = {
    ("maze:4x3", "q-learning"): (
        "clock earned place q traces trail trail_end visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value preset sampling "
            "start step_limit temperature temperature_half_life trace_decay"
        ),
    ),
    ("maze:4x3", "sarsa"): (
        "clock earned intent place q traces trail trail_end visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value preset sampling "
            "start step_limit temperature temperature_half_life trace_decay"
        ),
    ),
    ("maze:4x3", "expected-sarsa"): (
        "clock earned place q traces trail trail_end visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value preset sampling "
            "start step_limit temperature temperature_half_life trace_decay"
        ),
    ),
    ("maze:4x3", "double-q"): (
        "clock earned first place q second visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value preset sampling "
            "start step_limit temperature temperature_half_life"
        ),
    ),
    ("maze:4x3", "n-step-sarsa"): (
        "clock earned intent moves place q rewards span visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value n_steps preset start "
            "step_limit temperature temperature_half_life"
        ),
    ),
    ("maze:4x3", "monte-carlo"): (
        "clock earned moves place q repeats rewards span visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value preset returns start "
            "step_limit temperature temperature_half_life"
        ),
    ),
    ("maze:4x3", "dyna-q"): (
        "clock diary earned ends last_tried place q reward seen successor times visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life bonus confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value planning_steps "
            "preset start step_limit temperature temperature_half_life"
        ),
    ),
    ("maze:4x3", "prioritized-sweeping"): (
        ("agenda clock earned ends first_cause next_cause place q reward successor times visits"),
        (
            "confidence epsilon epsilon_decay epsilon_floor epsilon_half_life exploration gamma "
            "initial_value planning_steps start step_limit temperature temperature_half_life "
            "threshold"
        ),
    ),
    ("maze:4x3", "evolution"): (
        "champion clock contest earned fitness genes place progress tally visits",
        "cooling gamma mutations population search start step_limit temperature trials",
    ),
    ("maze:4x3", "value-iteration"): ("clock earned progress q", "gamma tolerance"),
    ("maze:4x3", "policy-iteration"): (
        "clock earned policy progress q since",
        "evaluation_sweeps gamma tolerance",
    ),
    ("dungeon:7:small", "explorer"): (
        "clock earned ends lives_left place q reward successor times visits",
        "epsilon epsilon_half_life gamma optimism start step_limit",
    ),
    ("dungeon:any", "companion"): (
        (
            "clock dungeon earned lore_finds lore_gold lore_products lore_seen notes_clock "
            "notes_ends notes_lives_left notes_place notes_q notes_reward notes_successor "
            "notes_times notes_visits"
        ),
        "optimism",
    ),
    ("dungeon:coop", "teammate"): (
        (
            "clock depth_gold depth_scales earned habit_weights human_habit_weights "
            "human_sign_counts pair_scores run_party run_rooms run_scores run_seed sign_scores "
            "trust vault_rates"
        ),
        "habit_rate",
    ),
    ("tictactoe", "rival"): (
        (
            "clock earned length non_greedy promise remembered_half_points remembered_lengths "
            "remembered_moves remembered_played remembered_seats samples trail value visits"
        ),
        "alpha alpha_half_life epsilon epsilon_half_life imagined_games",
    ),
    ("nim", "td"): (
        (
            "clock earned length non_greedy remembered_half_points remembered_lengths "
            "remembered_moves remembered_played remembered_seats trail value visits"
        ),
        (
            "alpha alpha_half_life draw_value epsilon epsilon_half_life learn_from_exploring "
            "opponent symmetries"
        ),
    ),
    ("nim", "evolution"): (
        "champion clock contest earned fitness genes length non_greedy progress trail",
        "cooling mutations opponent population search temperature trials",
    ),
    ("four-in-a-row", "n-tuple"): (
        (
            "careless clock crossing_errors crossing_weights earned errors filled hoped length "
            "policy_errors policy_weights remembered_half_points remembered_lengths "
            "remembered_moves remembered_played remembered_seats scrambled scripted weights"
        ),
        (
            "alpha epsilon epsilon_half_life imagined_games lookahead random_starts "
            "remembered_starts trace_decay"
        ),
    ),
    ("gomoku:7x7", "n-tuple"): (
        (
            "careless clock crossing_errors crossing_weights earned errors filled hoped length "
            "policy_errors policy_weights remembered_half_points remembered_lengths "
            "remembered_moves remembered_played remembered_seats scrambled scripted weights"
        ),
        (
            "alpha epsilon epsilon_half_life imagined_games lookahead random_starts "
            "remembered_starts trace_decay"
        ),
    ),
    ("gym:Blackjack-v1", "q-learning"): (
        "clock earned journal journal_end legal place q traces trail trail_end visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value start step_limit "
            "temperature temperature_half_life trace_decay"
        ),
    ),
    ("gym:Blackjack-v1", "sarsa"): (
        "clock earned intent journal journal_end legal place q traces trail trail_end visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value start step_limit "
            "temperature temperature_half_life trace_decay"
        ),
    ),
    ("gym:Blackjack-v1", "expected-sarsa"): (
        "clock earned journal journal_end legal place q traces trail trail_end visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value start step_limit "
            "temperature temperature_half_life trace_decay"
        ),
    ),
    ("gym:Blackjack-v1", "double-q"): (
        "clock earned first journal journal_end legal place q second visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value start step_limit "
            "temperature temperature_half_life"
        ),
    ),
    ("gym:Blackjack-v1", "n-step-sarsa"): (
        "clock earned intent journal journal_end legal moves place q rewards span visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value n_steps start "
            "step_limit temperature temperature_half_life"
        ),
    ),
    ("gym:Blackjack-v1", "monte-carlo"): (
        "clock earned journal journal_end legal moves place q repeats rewards span visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value returns start "
            "step_limit temperature temperature_half_life"
        ),
    ),
    ("gym:MountainCar-v0", "q-learning"): (
        "clock earned journal journal_end legal place q traces trail trail_end visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life bins confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value start step_limit "
            "temperature temperature_half_life tiles tilings trace_decay"
        ),
    ),
    ("gym:MountainCar-v0", "sarsa"): (
        "clock earned intent journal journal_end legal place q traces trail trail_end visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life bins confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value start step_limit "
            "temperature temperature_half_life tiles tilings trace_decay"
        ),
    ),
    ("gym:MountainCar-v0", "expected-sarsa"): (
        "clock earned journal journal_end legal place q traces trail trail_end visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life bins confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value start step_limit "
            "temperature temperature_half_life tiles tilings trace_decay"
        ),
    ),
    ("gym:MountainCar-v0", "double-q"): (
        "clock earned first journal journal_end legal place q second visits",
        (
            "alpha alpha_decay alpha_floor alpha_half_life bins confidence epsilon epsilon_decay "
            "epsilon_floor epsilon_half_life exploration gamma initial_value start step_limit "
            "temperature temperature_half_life tiles tilings"
        ),
    ),
}
"""By environment and learner: the array names, and the setting names."""
HEADER_KEYS = {
    "training run": (
        "episodes id kind learner measure random_state record run run.after run.after.best "
        "run.after.clipped run.after.score run.after.solved run.after.summary run.before "
        "run.before.best run.before.clipped run.before.score run.before.solved "
        "run.before.summary run.began run.budget run.budget.episodes run.budget.seconds "
        "run.budget.steps run.budget.until_solved run.episodes run.findings run.finished "
        "run.last_step run.old_wins run.seconds run.stalled run.steps run.updated saved "
        "seconds seed settings steps strength strength.best strength.clipped strength.score "
        "strength.solved strength.summary student world"
    ),
}
EVALUATED_ENVIRONMENTS = {
    "small": "nim",
    "large": "tictactoe:4x4:3",
    "dungeon": "dungeon:7:small",
    "companion": "dungeon:any",
    "sampled": "gym:CartPole-v1",
}
JSON_KEYS = {
    "agents": (
        "agents agents.agent agents.episodes agents.holder agents.id agents.learner "
        "agents.record agents.record.drawn agents.record.lost agents.record.won agents.save "
        "agents.saved agents.score agents.seconds agents.seed agents.settings agents.solved "
        "agents.steps agents.strength agents.world deleted problems saves"
    ),
    "status": (
        "runs runs.agent runs.began runs.budget runs.budget.episodes runs.budget.seconds "
        "runs.budget.steps runs.budget.until_solved runs.episodes runs.fraction runs.holder "
        "runs.seconds runs.solved runs.stalled runs.state runs.steps runs.strength "
        "runs.updated runs.world"
    ),
    "agents show Pip": (
        "agent episodes history history.episodes history.score history.seconds history.solved "
        "history.steps holder id learner record record.drawn record.lost record.won save "
        "saved score seconds seed settings solved steps strength world"
    ),
    "eval Pip": (
        "agent ends_within_limit episodes gamma learner optimal_value policy random_value "
        "return_within_limit score score_clipped solved start_value step_limit steps strength "
        "unbounded world"
    ),
    "train maze:4x3 --steps 200 --seed 1 --agent Moss": (
        "after after.best after.clipped after.score after.solved after.summary agent before "
        "before.best before.clipped before.score before.solved before.summary episodes "
        "findings interrupted learner old_wins old_wins_summary save seconds settings solved "
        "solved_at stalled steps world"
    ),
    "resume Pip --steps 100": (
        "after after.best after.clipped after.score after.solved after.summary agent before "
        "before.best before.clipped before.score before.solved before.summary episodes "
        "findings interrupted learner old_wins old_wins_summary save seconds settings solved "
        "solved_at stalled steps world"
    ),
    "solve maze:4x3": "gamma loiters policy seconds start_value unbounded world",
    "worlds": (
        "learners learners.name learners.settings learners.summary worlds worlds.learners "
        "worlds.name worlds.summary"
    ),
    "games": (
        "games games.abandoned games.agent games.finished games.mode games.moves games.number "
        "games.rated games.result games.score games.seed games.setup games.updated "
        "games.world"
    ),
    "compare maze:4x3 --learners q-learning,sarsa --seeds 2 --steps 200": (
        "across at first_seed learners learners.also learners.clipped learners.final "
        "learners.label learners.learner learners.mean learners.optimum learners.planned "
        "learners.sd learners.seconds learners.settings learners.solved measure seconds seeds "
        "then then_at unit world"
    ),
    "check learner.py --like q-learning": (
        "files files.file files.matches files.mismatch files.mismatch.expected "
        "files.mismatch.found files.mismatch.hint files.mismatch.lines files.mismatch.what "
        "like matches"
    ),
    "match random perfect --world nim": (
        "games standings standings.against standings.against.perfect standings.against.random "
        "standings.drawn standings.forfeit standings.high standings.lost standings.low "
        "standings.name standings.score standings.won world"
    ),
    "agents copy Pip Twin": "agent save",
    "agents export Pip Pip.npz": "agent file",
    "agents import Pip.npz Imported": "agent save",
    "agents delete Pip": "agent",
    "agents restore Pip": "agent save",
    "agents rename Pip Renamed": "agent save",
    "agents empty-trash": "bytes removed",
    "eval small": (
        "agent as_first as_first.losing_lines as_first.perfect as_first.perfect.loses "
        "as_first.perfect.wins as_first.random as_first.random.loses as_first.random.wins "
        "as_first.short-sighted as_first.short-sighted.loses as_first.short-sighted.wins "
        "as_second as_second.losing_lines as_second.perfect as_second.perfect.loses "
        "as_second.perfect.wins as_second.random as_second.random.loses as_second.random.wins "
        "as_second.short-sighted as_second.short-sighted.loses as_second.short-sighted.wins "
        "episodes learner losing_lines score score_clipped solved steps strength world"
    ),
    "eval large": (
        "agent episodes ladder ladder.depth ladder.games ladder.points ladder.rating learner "
        "margin rating score score_clipped solved steps strength world"
    ),
    "eval dungeon": (
        "agent ends_within_limit episodes gamma learner optimal_value policy random_value "
        "return_within_limit score score_clipped solved start_value step_limit steps strength "
        "unbounded world"
    ),
    "eval companion": (
        "agent dungeons episodes first_visit_share interval learner score score_clipped "
        "solved steps strength world"
    ),
    "eval sampled": (
        "agent deviation episodes exact interval learner mean_return sampled_episodes score "
        "score_clipped solved step_limit steps strength world"
    ),
}
PUZZLE_KEYS = {
    "book": (
        "aim aim.ending aim.moves aim.needed aim.runs experience fact kind learner map "
        "practice rewards rules rules.cliff rules.goal rules.obstacle rules.pit rules.slip "
        "rules.step seed settings settings.alpha settings.epsilon settings.gamma "
        "settings.initial_value settings.planning_steps settings.start settings.step_limit "
        "solution task tiles title trust"
    ),
}


LEARNER_SOURCE = """
import tuirl

class Learner(tuirl.Student):
    def learn(self, state, action, reward, successor, ended):
        self.q[state, action] += 0.5 * self.alpha * reward
"""


def collect_keys(value, prefix=""):
    """Return the dotted path of every key in the JSON `value`. List indexes are omitted."""
    if isinstance(value, list | tuple):
        return {key for item in value for key in collect_keys(item, prefix)}
    if isinstance(value, dict):
        nested = (collect_keys(item, f"{prefix}{key}.") for key, item in value.items())
        return {f"{prefix}{key}" for key in value}.union(*nested)
    return set()


def assert_keys_present(expected, actual):
    """Assert that each of the space-separated keys in `expected` is in `actual`."""
    assert expected.split()
    assert set(expected.split()) - set(actual) == set()


def read_save(path):
    """Return the header, the environment definition and the array names of the save at `path`."""
    with np.load(path) as save:
        header, definition = (json.loads(save[name].item()) for name in ("header", "world"))
        members = {name.removesuffix(".values") for name in save}
    return header, definition, {name for name in members if not name.endswith((".shape", ".mask"))}


def save_untrained_agent(directory, environment, learner=None):
    if environment == "arrays":
        environment = mdp(np.array([[[0.5, 0.5], [0.0, 1.0]]]), np.array([[1.0], [0.0]]))
    Agent.create(environment, learner, seed=1).save(directory / "agent.npz")
    return read_save(directory / "agent.npz")


@pytest.mark.parametrize(("environment_name", "environment_type"), ENVIRONMENT_KEYS)
def test_environment_definition_has_pinned_keys(environment_name, environment_type, tmp_path):
    header, definition, members = save_untrained_agent(tmp_path, environment_name)
    assert header["kind"] == definition["kind"] == environment_type
    arrays = {name.removeprefix("world.") for name in members if name.startswith("world.")}
    assert_keys_present(
        ENVIRONMENT_KEYS[environment_name, environment_type], collect_keys(definition) | arrays
    )


@pytest.mark.parametrize(("environment_name", "learner"), LEARNER_KEYS)
def test_learner_save_has_pinned_array_and_setting_names(environment_name, learner, tmp_path):
    header, _, members = save_untrained_agent(tmp_path, environment_name, learner)
    array_names, setting_names = LEARNER_KEYS[environment_name, learner]
    assert header["learner"] == learner
    assert_keys_present(array_names, members)
    assert_keys_present(setting_names, header["settings"])


def test_header_has_pinned_keys_after_training(run_cli, saves_directory):
    assert run_cli("train maze:4x3 --steps 200 --seed 1 --agent Pip").exit_code == 0
    header, _, members = read_save(saves_directory / "Pip.npz")
    assert_keys_present("format header world history", members)
    assert_keys_present(HEADER_KEYS["training run"], collect_keys(header))


def test_old_win_keys_round_trip(run_cli, saves_directory, tmp_path):
    expected = [{"game": 1, "answer": {"opening": [4], "was": 1, "now": 0}, "words": "text"}]
    assert run_cli("train maze:4x3 --steps 200 --seed 1 --agent Pip").exit_code == 0
    header, _, _ = read_save(saves_directory / "Pip.npz")
    header["run"]["old_wins"] = expected
    with np.load(saves_directory / "Pip.npz") as save:
        np.savez(tmp_path / "edited.npz", **dict(save, header=np.bytes_(json.dumps(header))))
    Agent.load(tmp_path / "edited.npz").save(tmp_path / "saved.npz")
    assert read_save(tmp_path / "saved.npz")[0]["run"]["old_wins"] == expected


def test_format_1_record_has_pinned_keys(tmp_path):
    Agent.load(Path(__file__).parent / "fixtures/save-directory/Pip.npz").save(tmp_path / "Pip.npz")
    header, _, _ = read_save(tmp_path / "Pip.npz")
    assert_keys_present("won drawn lost recent bests tricks think played", header["record"])


@pytest.mark.parametrize("command", JSON_KEYS)
def test_json_output_has_pinned_keys(
    command, run_cli, save_agent, open_controller, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("learner.py").write_text(LEARNER_SOURCE)
    if "Pip" in command or command in ("agents", "status"):
        assert run_cli("train maze:4x3 --steps 200 --seed 1 --agent Pip").exit_code == 0
    if command.startswith("eval ") and command != "eval Pip":
        save_agent(command.split()[1], EVALUATED_ENVIRONMENTS[command.split()[1]])
    if command == "games":
        open_controller("maze:4x3", "teach").record_move(["you", 0])
        open_controller.close()
    if command.startswith("agents import"):
        assert run_cli("agents export Pip Pip.npz").exit_code == 0
    if command in ("agents restore Pip", "agents empty-trash"):
        save_agent("Old" if "trash" in command else "Other")
        assert run_cli(f"agents delete {'Old' if 'trash' in command else 'Pip'}").exit_code == 0
    assert_keys_present(
        JSON_KEYS[command], collect_keys(json.loads(run_cli(f"{command} --json").stdout))
    )


def test_puzzle_files_have_pinned_keys():
    """A renamed optional field would be ignored in the file, so check the parsed puzzles too."""
    data = files("tuirl.games.maze.puzzles") / "data"
    paths = [path for path in data.iterdir() if path.name[0].isdigit()]
    stored = [tomllib.loads(path.read_text("utf-8")) for path in paths]
    parsed = msgspec.to_builtins([*load_puzzles().values(), find_puzzle("2027-01-31")])
    assert_keys_present(PUZZLE_KEYS["book"], collect_keys(stored))
    assert_keys_present(PUZZLE_KEYS["book"], collect_keys(parsed))


def query_player_database(saves, query):
    with closing(sqlite3.connect(saves / "player.sqlite")) as connection:
        return connection.execute(query).fetchall()


async def test_player_database_has_pinned_keys_after_board_game(
    run_app, saves_directory, wait_until
):
    def read_rows(query):
        return query_player_database(saves_directory, query)

    async with run_app("tictactoe") as pilot:
        log = pilot.app.screen.controller.log
        for key in "123456789":
            await wait_until(lambda: log.finished or len(log.moves) % 2 == 0)
            await pilot.press(key)
            if log.finished:
                break
        await wait_until(lambda: log.finished)
    expected_columns = {
        "games": "number world mode agent_id agent seed setup moves rated finished abandoned "
        "result score updated",
        "backlog": "id agent_id moves seat",
        "bests": "world name score",
        "notes": "subject name value",
        "roles": "agent_id rival purpose source",
        "earlier": "agent_id world won drawn lost recent played",
    }
    for table, expected in expected_columns.items():
        assert_keys_present(expected, [row[1] for row in read_rows(f"pragma table_info({table})")])
    [(environment_name, mode, setup)] = read_rows("select world, mode, setup from games")
    assert (environment_name, mode) == ("tictactoe", "duel")
    assert_keys_present("seat game generation", json.loads(setup))
    notes = {name: json.loads(value) for name, value in read_rows("select name, value from notes")}
    assert_keys_present("rating", notes)
    assert [type(item) for item in notes["rating"]] == [float, int]


@pytest.mark.parametrize(
    ("environment_name", "mode", "keys", "expected_mode", "expected_setup", "expected_tags"),
    [
        ("dungeon:7:small", "play", "left", "race", {}, {"you", "rival"}),
        ("maze:level:1", "play", "right", "race", {}, {"you"}),
        ("maze:level:1", "teach", "right", "teach", {}, {"you"}),
        ("maze:fog:2", "play", "right", "race", {"head_start": 0, "is_repeat": False}, {"you"}),
        ("maze:fog:2", "teach", "right", "teach", {}, {"you"}),
        ("blackjack", "play", "1", "race", {}, {"you"}),
        (
            *("maze:level:1", "puzzle", "right space space g enter", "puzzle"),
            {"puzzle": "roadblock"},
            {"put", "take", "hint", "try"},
        ),
    ],
)
async def test_game_log_stores_pinned_modes_and_move_tags(
    environment_name,
    mode,
    keys,
    expected_mode,
    expected_setup,
    expected_tags,
    run_app,
    saves_directory,
):
    async with run_app(environment_name, mode) as pilot:
        await pilot.press(*keys.split())
    [(mode, setup, moves)] = query_player_database(
        saves_directory, "select mode, setup, moves from games"
    )
    assert mode == expected_mode
    assert json.loads(setup).items() >= expected_setup.items()
    assert {move[0] for move in json.loads(moves)} >= expected_tags
