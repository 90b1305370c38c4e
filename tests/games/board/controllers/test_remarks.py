"""Check every remark of whole sessions against independent rules and the agent's own values."""

import re
from functools import cache, lru_cache
from itertools import pairwise
from random import Random

import pytest

from benchmarks.remarks import choose_fallible_move, play_session
from benchmarks.rivals import choose_casual_move
from tests.games.board.controllers.reference_rules import RULES
from tuirl import Agent
from tuirl.environments.board.two_player import GameState
from tuirl.games.board.controllers.analysis import MoveAnalysis
from tuirl.games.board.controllers.learning_result import LearningResult, learn_from_game
from tuirl.games.board.controllers.move_remarks import (
    MoveDescriber,
    MoveRemarkType,
    SelectionMethod,
)
from tuirl.games.board.controllers.opponents.base import Hint
from tuirl.games.board.controllers.remarks import (
    Remark,
    RemarkType,
    create_greeting,
    describe_hint,
    select_remark,
)
from tuirl.games.board.controllers.result_remarks import ResultDescriber, ResultRemarkType

RESULT_VALUES = {"a loss": 0, "a draw": 0.5, "a win": 1}


def parse_numbers(rules, text):
    return [int(token) for token in re.findall(r"\b\d+\b", re.sub(rules.move_pattern, "", text))]


def name_moves(rules, moves):
    return tuple(rules.move_names[move] for move in moves)


def get_values(rules, agent, moves):
    """Return the agent's value of each move after `moves`, by name."""
    return compute_values(rules, agent, agent.steps, moves)


@lru_cache(maxsize=8)
def compute_values(rules, agent, step_count, moves):
    """`step_count` is part of the cache key only."""
    game = GameState(agent.world, map(rules.move_names.index, moves))
    values = agent.learner.get_move_values(game)
    return {rules.move_names[move]: value for move, value in values.items()}


def list_best_moves(rules, agent, moves):
    return name_moves(rules, agent.best_moves([*map(rules.move_names.index, moves)]))


def is_preferred(values, move):
    return all(value <= values[move] - 0.0199 for other, value in values.items() if other != move)


def is_move_remark_true(remark, rules, agent, moves, human_wins):
    """Return whether `remark` is true after `moves`, which end with the move of `agent`."""
    text, before, move = remark.text, moves[:-1], moves[-1]
    named, numbers = rules.parse_moves(text), parse_numbers(rules, text)
    agent_index, human_index = len(before) % 2, len(moves) % 2
    threats, wins = rules.list_wins(before, human_index), rules.list_wins(moves)
    agent_threats = rules.list_wins(moves, agent_index) if rules.has_lines else []
    values, reply_values = get_values(rules, agent, before), get_values(rules, agent, moves)
    other_values = [value for other, value in values.items() if other != move]
    exact_values = rules.solve_moves(moves) if rules.is_small else {}
    human_values = get_values(rules, agent, before[:-1])
    human_exact_values = rules.solve_moves(before[:-1]) if rules.is_small else {}

    def get_earlier_game():
        """Return the named game from the position that is equivalent to `before`."""
        game = human_wins[numbers[0]]
        return next(
            game[: ply + 1] for ply in range(len(game)) if rules.is_equivalent(game[:ply], before)
        )

    def count_threats(position, player_index):
        is_threat = position and rules.list_wins(position, player_index)
        return 1 + count_threats(position[:-2], player_index) if is_threat else 0

    def has_line(position, player_index, cell=None):
        return any(
            len(line & rules.get_pieces(position, player_index)) == numbers[0]
            and rules.is_line_named(line, text)
            and (cell is None or cell in line)
            for line in rules.list_open_lines(position, player_index)
        )

    @cache
    def can_be_won(position):
        has_open_line = rules.list_open_lines(position, 0) or rules.list_open_lines(position, 1)
        return bool(has_open_line) and any(
            rules.is_win(position, reply, len(position) % 2) or can_be_won((*position, reply))
            for reply in rules.list_moves(position)
        )

    # A remark on anything else would contradict a position in which the human wins at once.
    if bool(wins) != (remark.remark_type in HUMAN_WIN_TYPES):
        return False
    match remark.remark_type:
        case MoveRemarkType.REPEATED_LOSS:
            return get_earlier_game() and named[0] in wins
        case MoveRemarkType.FORKED:
            return len(set(named) & set(threats)) == 2
        case MoveRemarkType.UNAVOIDABLE_LOSS:
            return rules.is_lost_in_one(before) and named[0] in wins
        case MoveRemarkType.WIN_STILL_OPEN:
            return named[0] in wins and named[0] in rules.list_wins(before[:-1])
        case MoveRemarkType.WIN_ALLOWED:
            is_cause_true = named[0] in threats if "block" in text else named[0] == move
            return is_cause_true and named[-1] in wins and not rules.is_lost_in_one(before)
        case MoveRemarkType.MISSED_WIN:
            return named[0] in rules.list_wins(before)
        case MoveRemarkType.FORK:
            return len(set(named) & set(agent_threats)) == 2
        case MoveRemarkType.FORCED_WIN:
            return rules.is_lost_in_one(moves)
        case MoveRemarkType.CHANGED_MOVE:
            return named == [move] and not rules.is_equivalent(get_earlier_game(), moves)
        case MoveRemarkType.REPEATED_MOVE:
            return rules.is_equivalent(get_earlier_game(), moves)
        case MoveRemarkType.COUNTER_THREAT:
            return threats == [move] == named[:1] and agent_threats == named[-1:]
        case MoveRemarkType.THREAT:
            return named == agent_threats
        case MoveRemarkType.FORCING_STREAK:
            return named == agent_threats and numbers == [count_threats(moves, agent_index)]
        case MoveRemarkType.HUMAN_MISSED_WIN:
            return named == threats == [move] and move in rules.list_wins(before[:-1])
        case MoveRemarkType.LUCKY_BLOCK:
            return named == threats == [move] and len(list_best_moves(rules, agent, before)) > 1
        case MoveRemarkType.BLOCK:
            return named == threats == [move]
        case MoveRemarkType.BLOCK_STREAK:
            return named == threats == [move] and numbers == [count_threats(before, human_index)]
        case MoveRemarkType.DEAD_DRAW:
            return not can_be_won(moves)
        case MoveRemarkType.REMAINING_MOVES:
            is_exact = named == rules.list_moves(moves) or numbers == [
                rules.width * rules.height - len(moves)
            ]
            return is_exact and not can_be_won(moves)
        case MoveRemarkType.FORK_ALLOWED:
            return rules.can_fork(moves, human_index)
        case MoveRemarkType.FORK_PREVENTED:
            return rules.can_fork(before, human_index) and not rules.can_fork(moves, human_index)
        case MoveRemarkType.FORK_PREPARED:
            return rules.can_fork(moves, agent_index)
        case MoveRemarkType.HUMAN_POISONED_MOVE:
            return named[0] in rules.list_wins((*moves, named[0]))
        case MoveRemarkType.AGENT_POISONED_MOVE:
            return named[0] in rules.list_wins((*moves, None, named[0]))
        case MoveRemarkType.HUMAN_MISTAKE:
            return (
                named[-1] == before[-1]
                and max(human_values.values()) - human_values[before[-1]] >= 0.2
                and (len(named) == 1 or is_preferred(human_values, named[0]))
                and not (
                    rules.is_small
                    and human_exact_values[before[-1]] == max(human_exact_values.values())
                )
            )
        case MoveRemarkType.SURPRISE:
            is_underrated = 1 - max(values.values()) > human_values[named[0]]
            return (
                named == [before[-1]] and is_underrated and not is_preferred(human_values, named[0])
            )
        case MoveRemarkType.EXPECTED_REPLY:
            return named == [before[-1]] and is_preferred(human_values, named[0])
        case MoveRemarkType.LINE_BLOCKED:
            return has_line(before, human_index, rules.get_cell(before, move))
        case MoveRemarkType.LINE_EXTENDED:
            return has_line(moves, agent_index, rules.get_cell(before, move))
        case MoveRemarkType.HUMAN_LINE:
            return has_line(moves, human_index)
        case MoveRemarkType.OPEN_LINE_COUNT:
            return numbers == [
                len(rules.list_open_lines(moves, index)) for index in (human_index, agent_index)
            ]
        case MoveRemarkType.BEST_REPLY_COUNT:
            result = 0 if "lose" in text else 1 if "win" in text else 0.5
            results = [*exact_values.values()]
            counts = (numbers[0], numbers[-1])
            return max(results) == result and counts == (results.count(result), len(results))
        case MoveRemarkType.OUTLOOK:
            result = int("you are" in text)
            is_possible = not exact_values or max(exact_values.values()) == result
            return is_possible and abs(max(reply_values.values()) - result) <= 0.25
        case MoveRemarkType.PREDICTION:
            return is_preferred(reply_values, named[0])
        case MoveRemarkType.HELD_BACK:
            return numbers == [sum(value >= values[move] + 0.02 for value in other_values)]
        case MoveRemarkType.SEARCH_CHANGED_MOVE:
            return is_preferred(values, named[0]) and named[0] != named[1] == move
        case MoveRemarkType.GUESS:
            return numbers == [len(list_best_moves(rules, agent, before))] == [len(values)]
        case MoveRemarkType.ONLY_MOVE:
            return named == [move] and all(value <= 0.15 for value in other_values)
        case MoveRemarkType.CLEAR_CHOICE:
            return values[move] - max(other_values) >= 0.2
        case MoveRemarkType.NARROW_CHOICE:
            is_runner_up = all(values[name] == max(other_values) for name in named[1:])
            return is_runner_up and 0 < values[move] - max(other_values) < 0.2
        case MoveRemarkType.CLOSE_CHOICE:
            close_moves = [name for name in values if abs(values[name] - values[move]) < 0.02]
            return numbers == [len(close_moves) - 1] if numbers else set(named) == set(close_moves)
        case MoveRemarkType.SEARCH_RESULT | MoveRemarkType.RESUMED:
            return named == [move]


HUMAN_WIN_TYPES = {
    MoveRemarkType.REPEATED_LOSS,
    MoveRemarkType.FORKED,
    MoveRemarkType.UNAVOIDABLE_LOSS,
    MoveRemarkType.WIN_STILL_OPEN,
    MoveRemarkType.WIN_ALLOWED,
}


def is_result_remark_true(remark, rules, agent, moves, agent_index):
    """Return whether `remark` is true of the finished game `moves`, which `agent` has learned."""
    text = remark.text
    named, numbers = rules.parse_moves(text), parse_numbers(rules, text)
    last_index = 1 - len(moves) % 2
    winner = last_index if rules.is_win(moves[:-1], moves[-1], last_index) else None
    ply = numbers[0] - 1 if "move " in text else 0
    position, move = moves[:ply], moves[ply]
    exact_values = rules.solve_moves(position) if rules.is_small else {}
    pronoun = re.search(r"\b(I|my|your?|You)\b", text)
    is_about_agent = bool(pronoun) and pronoun[1] in ("I", "my")
    if "move " in text and is_about_agent != (ply % 2 == agent_index):
        return False

    def is_losing(option):
        if rules.is_small:
            return exact_values[option] == 0
        return rules.list_wins((*position, option)) or rules.can_fork(
            (*position, option), 1 - agent_index
        )

    def is_optimal(index):
        values = rules.solve_moves(moves[:index])
        return values[moves[index]] == max(values.values())

    match remark.remark_type:
        case ResultRemarkType.CORRECTION:
            best_moves = list_best_moves(rules, agent, position)
            is_block = "block" in text
            return (
                winner == 1 - agent_index
                and is_losing(move)
                and not any(map(is_losing, best_moves))
                and named[-1] in best_moves
                and ("such as" in text) == (len(best_moves) > 1)
                and (
                    named[0] in rules.list_wins(position, winner) if is_block else named[0] == move
                )
            )
        case ResultRemarkType.MISSED_WIN:
            return named[0] in rules.list_wins(position) and winner != ply % 2
        case ResultRemarkType.DECISIVE_MISTAKE:
            results = [RESULT_VALUES[name] for name in re.findall("a (?:win|draw|loss)", text)]
            is_consistent = winner != ply % 2 and results[0] > results[1]
            expected = [max(exact_values.values()), exact_values[move]]
            return named == [move] and is_consistent and results == expected
        case ResultRemarkType.FORCED_FROM_START:
            return is_about_agent == (winner == agent_index) and all(
                rules.solve_moves(moves[:index])[moves[index]] == 1
                for index in range(winner, len(moves), 2)
            )
        case ResultRemarkType.MISSED_BLOCK:
            return named == [moves[-1]] and moves[-1] in rules.list_wins(position, winner)
        case ResultRemarkType.WIN_ALLOWED:
            return (named[0], named[-1]) == moves[ply:] and not rules.is_lost_in_one(position)
        case ResultRemarkType.FORK:
            return named == [move] and len(rules.list_wins(moves[: ply + 1], winner)) > 1
        case ResultRemarkType.NO_SAFE_MOVE:
            return named == [move] and rules.is_lost_in_one(moves[: ply + 1])
        case ResultRemarkType.NARROW_ESCAPE:
            counts = [[*exact_values.values()].count(0), len(exact_values)]
            return named == [move] and exact_values[move] > 0 and numbers[1:] == counts
        case ResultRemarkType.FLAWLESS_DRAW:
            return winner is None and all(map(is_optimal, range(len(moves))))
        case ResultRemarkType.THREAT_COUNT:
            counts = [
                sum(
                    moves[index] in rules.list_wins(moves[:index], 1 - player_index)
                    for index in range(player_index, len(moves), 2)
                )
                for player_index in (1 - agent_index, agent_index)
            ]
            return numbers == [count for count in counts if count]


def choose_random_move(game, rng):
    return rng.choice(game.get_legal_actions())


def check_session(duel, player, game_count, seed):
    """Play a session, and assert that every remark and candidate is true. Return them all."""
    rules, human_wins, remarks, candidates = RULES[duel.environment.name], {}, [], []
    previous_analysis = None
    for game_number, game, human_index, remark in play_session(
        duel, player, Random(seed), game_count
    ):
        moves = name_moves(rules, game.moves)
        if game.is_terminal:
            assert is_result_remark_true(remark, rules, duel.agent, moves, 1 - human_index), remark
            if game.winner == human_index:
                human_wins[game_number] = moves
        else:
            describer = MoveDescriber(
                duel.analysis, previous_analysis, duel.stats.wins, SelectionMethod.GREEDY
            )
            for candidate in {remark, *describer.list_candidates()}:
                assert is_move_remark_true(candidate, rules, duel.agent, moves, human_wins), moves
                candidates.append(candidate)
            previous_analysis = duel.analysis
        remarks.append(remark)
    assert not [first for first, second in pairwise(remarks) if first == second]
    return remarks + candidates


def check_random_games(agent, game_count):
    """Assert that remarks on random play are true, with each selection method. Return them."""
    rules, rng, remarks = RULES[agent.world.name], Random(1), []
    methods = [SelectionMethod.SEARCH, SelectionMethod.HANDICAP, SelectionMethod.UNKNOWN]
    for game_index in range(game_count):
        game, method = GameState(agent.world), methods[game_index % 3]
        game.apply_action(choose_random_move(game, rng))
        while not game.is_terminal:
            analysis = MoveAnalysis.from_game(agent.learner, game)
            moves = name_moves(rules, game.moves)
            for remark in MoveDescriber(analysis, None, [], method).list_candidates():
                assert is_move_remark_true(remark, rules, agent, moves, {}), (remark, moves)
                remarks.append(remark)
            game.apply_action(choose_random_move(game, rng))
        result = LearningResult(game, game_index % 2)
        for remark in ResultDescriber(result).list_candidates():
            moves = name_moves(rules, game.moves)
            assert is_result_remark_true(remark, rules, agent, moves, game_index % 2), (
                remark,
                moves,
            )
            remarks.append(remark)
    return remarks


def check_lucky_block():
    """Assert that the remarks on an untrained agent's block are true, and return them."""
    agent, rules, moves = Agent.create("tictactoe", seed=1), RULES["tictactoe"], [4, 0, 1, 7]
    analysis = MoveAnalysis.from_game(agent.learner, GameState(agent.world, moves))
    remarks = MoveDescriber(analysis, None, [], SelectionMethod.GREEDY).list_candidates()
    for remark in remarks:
        assert is_move_remark_true(remark, rules, agent, name_moves(rules, moves), {}), remark
    return remarks


def test_every_remark_type_occurs_and_is_true(open_controller):
    remarks = check_lucky_block()
    for environment_name, learner, player, game_count in (
        ("tictactoe", "rival", choose_fallible_move, 30),
        ("tictactoe", "td", choose_random_move, 20),
        ("nim", "rival", choose_fallible_move, 40),
        ("four-in-a-row", None, choose_casual_move, 4),
        ("tictactoe:5x5:4", None, choose_casual_move, 2),
    ):
        duel = open_controller(environment_name, should_create_agent=True, learner=learner, seed=1)
        if not duel.environment.is_enumerable:
            duel.jobs.first_frame_shown.set()
            duel.opponent.warm_up_task.wait()
        remarks += check_session(duel, player, game_count, seed=1)
        remarks += check_random_games(duel.agent, 6)
    untested_types = {*MoveRemarkType, *ResultRemarkType} - {
        remark.remark_type for remark in remarks
    }
    # These need passes, captures or losing moves; see any_game/test_analysis.py.
    assert {remark_type.name for remark_type in untested_types} == {
        "FORCED_PASS",
        "CAPTURE",
        "FEW_REPLIES",
        "LOSING_MOVE",
        "SUMMARY",
    }
    assert all(re.fullmatch(r"[A-Z][^.!?]+\.", remark.text) for remark in remarks)


@pytest.mark.parametrize("environment_name", ["nim", "tictactoe:5x5:4"])
def test_reported_value_change_is_toward_game_result(environment_name):
    agent, rng, change_count = Agent.create(environment_name, seed=1), Random(1), 0
    for game_index in range(12):
        game, player_index = GameState(agent.world), game_index % 2
        while not game.is_terminal:
            game.apply_action(choose_random_move(game, rng))
        if change := learn_from_game(agent.learner, game, player_index).value_change:
            score, change_count = game.get_score(player_index), change_count + 1
            values = agent.learner.get_move_values(game.copy_at_ply(change.ply))
            assert change.after == values[game.moves[change.ply]]
            assert abs(score - change.after) < abs(score - change.before)
    assert change_count >= 3


def test_winning_opening_remark_counts_losing_lines_exactly(open_controller):
    duel, rules, remark_types = open_controller("tictactoe", seed=1), RULES["tictactoe"], set()

    def count_human_wins(moves, human_index):
        is_human_turn = len(moves) % 2 == human_index
        return sum(
            is_human_turn
            if rules.is_win(moves, move, len(moves) % 2)
            else count_human_wins((*moves, move), human_index)
            for move in rules.list_moves(moves)
            if is_human_turn
            or policy[
                get_position_index(map(rules.move_names.index, moves)), rules.move_names.index(move)
            ]
        )

    trainer = duel.post_game_trainer
    get_position_index = duel.agent.learner.position_table.get_position_index
    while duel.opponent.losing_line_count:
        trainer.start_self_play(lambda: duel.opponent.run_self_play(150))
        duel.wait()
        assert trainer.remark.text == "I played myself 150 times."
        policy = duel.agent.learner.get_policy()
        for remark_type, text in trainer.iter_next_game_remarks():
            remark_types.add(remark_type)
            if remark_type is RemarkType.WINNING_OPENING:
                opening = tuple(rules.parse_moves(text))
                assert parse_numbers(rules, text) == [
                    count_human_wins(opening, 1 - len(opening) % 2)
                ]
            elif remark_type is RemarkType.NO_LOSING_LINES:
                assert count_human_wins((), 0) == count_human_wins((), 1) == 0
    assert remark_types >= {RemarkType.WINNING_OPENING, RemarkType.NO_LOSING_LINES}


def test_select_remark_avoids_last_type_and_recent_text():
    block, threat = Remark(MoveRemarkType.BLOCK, "A."), Remark(MoveRemarkType.THREAT, "B.")
    fallback, other = Remark(MoveRemarkType.RESUMED, "C."), Remark(MoveRemarkType.GUESS, "D.")
    candidates, fallback_types = [fallback, block, threat], {MoveRemarkType.RESUMED}
    assert select_remark(candidates, [], fallback_types) == block
    assert select_remark(candidates, [block._replace(text="E.")], fallback_types) == threat
    assert select_remark(candidates, [block, threat, *[other] * 5], fallback_types) == fallback


@pytest.mark.parametrize(
    ("moves", "move", "expected"),
    [
        ([0, 6, 0, 6, 0, 6], 0, "Try column a: it wins at once."),
        ([0, 6, 0, 6, 1, 6], 6, "Try column g: it blocks your rival's winning move."),
        ([], 3, "Try column d: given reason."),
    ],
)
def test_describe_hint_prefers_reason_from_rules(moves, move, expected):
    game = GameState(Agent.create("four-in-a-row").world, moves)
    assert describe_hint(game, Hint(move, "given reason")) == expected


def test_greeting_reports_episode_count():
    assert create_greeting(0, 0).remark_type is RemarkType.UNTRAINED
    assert create_greeting(1200, 1200).text == "I have learned from 1,200 games."
    assert create_greeting(9, 6).text == "I have learned from 9 games, including my own practice."


def test_expected_line_follows_best_moves_and_is_empty_when_untrained():
    untrained, trained = (Agent.create("tictactoe", seed=1) for _ in range(2))
    trained.learner.run(10**6, 1000, compiled=False)
    assert untrained.learner.get_principal_variation(GameState(untrained.world, [4])) == []
    line = trained.learner.get_principal_variation(GameState(untrained.world, [0]))
    assert line[0] == 4
    assert all(move in trained.best_moves([0, *line[:ply]]) for ply, move in enumerate(line))
