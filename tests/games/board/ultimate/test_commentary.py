"""Checks every statement about ultimate against an independent implementation of its rules."""

import re

from benchmarks.players import LINES
from benchmarks.ultimate_players import replay_moves
from tuirl import Agent
from tuirl.environments.board.tactics import create_tactics
from tuirl.games.board.controllers.analysis import MoveAnalysis
from tuirl.games.board.controllers.commentary import create_commentary
from tuirl.games.board.controllers.move_remarks import (
    MoveDescriber,
    MoveRemarkType,
    SelectionMethod,
)
from tuirl.games.board.ultimate.commentary import UltimateRemarkType
from tuirl.games.board.ultimate.tutorial import Rule

NAMES = [
    "top left",
    "top",
    "top right",
    "left",
    "centre",
    "right",
    "bottom left",
    "bottom",
    "bottom right",
]
POSITION_PATTERN = "|".join(sorted(NAMES, key=len, reverse=True))


def parse_boards(text):
    return [NAMES.index(name) for name in re.findall(f"[Tt]he ({POSITION_PATTERN}) board", text)]


def parse_moves(text):
    coordinates = [
        (9 - int(row), ord(column) - 97) for column, row in re.findall(r"\b([a-i])(\d)", text)
    ]
    return [27 * (y // 3) + 9 * (x // 3) + 3 * (y % 3) + x % 3 for y, x in coordinates]


def parse_counts(text):
    return [int(count) for count in re.findall(r"\b\d+\b", text)]


def list_board_wins(position):
    return [move for move in position.list_moves() if position.is_board_win(move, position.player)]


def is_decisive(position, player, board):
    won_boards = {index for index in range(9) if position.board_masks[player] >> index & 1}
    return not position.closed_mask >> board & 1 and any(
        line <= won_boards | {board} for line in LINES
    )


def is_true_remark(remark, moves):
    text, move = remark.text, moves[-1]
    earlier, before, after = (replay_moves(moves[: len(moves) - count]) for count in (2, 1, 0))
    boards, named_moves, counts = parse_boards(text), parse_moves(text), parse_counts(text)
    human, agent = after.player, before.player
    replies = [after.apply_move(reply) for reply in after.list_moves()]
    won_counts = [after.board_masks[player].bit_count() for player in (human, agent)]
    had_free_choice = before.target_board is None

    def has_reply_count(count):
        return counts == [count, len(replies)] or (not counts and count == len(replies))

    match remark.remark_type.name:
        case "LOSING_REPLIES":
            return has_reply_count(
                sum(any(r.apply_move(m).is_lost for m in r.list_moves()) for r in replies)
            )
        case "COSTLY_REPLIES":
            return has_reply_count(sum(bool(list_board_wins(reply)) for reply in replies))
        case "BOARD_WON":
            return (
                move in list_board_wins(before)
                and boards[0] == move // 9
                and all(is_decisive(after, agent, board) for board in boards[1:])
                and counts in ([], won_counts[::-1])
                and (had_free_choice or "free" not in text)
            )
        case "HUMAN_BOARD_WON":
            is_won = moves[-2] in list_board_wins(earlier)
            return is_won and boards == [moves[-2] // 9] and counts in ([], won_counts)
        case "BOARD_DECLINED" | "HUMAN_BOARD_DECLINED" as name:
            position, played = (earlier, moves[-2]) if "HUMAN" in name else (before, move)
            wins = list_board_wins(position)
            return played not in wins and named_moves[0] in wins and boards == [named_moves[0] // 9]
        case "BOARD_OFFERED":
            return {win // 9 for win in list_board_wins(after)} == {*boards}
        case "FREE_CHOICE_GIVEN":
            is_free = after.target_board is None and boards == [move % 9]
            return is_free and ("can win" in text) == bool(list_board_wins(after))
        case "FREE_CHOICE_USED":
            return had_free_choice and boards == [move // 9]
        case "BLOCK":
            return before.is_board_win(move, human) and [*named_moves, *boards] == [move, move // 9]
        case "THREAT":
            return bool(list_board_wins(after._replace(target_board=boards[0], player=agent)))
        case "DECISIVE_BOARD":
            return is_decisive(after, agent if "I win" in text else human, boards[0])
    return False


def is_true_rule(rule, moves):
    position, boards = replay_moves(moves), parse_boards(rule.text)
    player = position.player ^ bool(re.search(r"\bI (have|need)", rule.text))
    match rule.remark_type:
        case Rule.OPENING:
            return not moves
        case Rule.HUMAN_SENT:
            return (
                boards == [position.target_board] and f"a {NAMES[moves[-1] % 9]} cell" in rule.text
            )
        case Rule.AGENT_SENT:
            return boards == [replay_moves(moves[:-1]).target_board]
        case Rule.HUMAN_FREE_CHOICE:
            return position.target_board is None and boards == [moves[-1] % 9]
        case Rule.AGENT_FREE_CHOICE:
            return replay_moves(moves[:-1]).target_board is None and boards == [moves[-2] % 9]
        case Rule.WINNING_A_BOARD:
            return parse_moves(rule.text)[0] in list_board_wins(position)
        case Rule.WON_BOARD:
            return position.board_masks[player] >> boards[0] & 1
        case Rule.FULL_BOARD:
            return (position.closed_mask - sum(position.board_masks)) >> boards[0] & 1
        case Rule.WINNING_THE_GAME:
            return is_decisive(position, player, boards[0])
    return False


def test_move_remarks_are_true(sample_games):
    commentary, seen_types = create_commentary(sample_games[0].environment), set()
    for game in sample_games[:8]:
        for position in game.get_state_history()[1:-1]:
            for remark in commentary.list_move_remarks(position):
                assert is_true_remark(remark, position.moves), (remark, position.moves)
                seen_types.add(remark.remark_type)
    assert seen_types == set(UltimateRemarkType) - {UltimateRemarkType.BOARD_COUNT}


def test_open_lines_are_not_counted_while_all_are_open(sample_games):
    game = sample_games[0].copy_at_ply(2)
    analysis = MoveAnalysis.from_game(Agent.create("ultimate", seed=1).learner, game)
    remarks = MoveDescriber(analysis, None, [], SelectionMethod.UNKNOWN).list_candidates()
    assert remarks
    assert MoveRemarkType.OPEN_LINE_COUNT not in [remark.remark_type for remark in remarks]


def test_rule_explanations_are_true(sample_games):
    commentary, seen_rules = create_commentary(sample_games[0].environment), set()
    for game in sample_games:
        for position in game.get_state_history():
            for rule in commentary.list_relevant_rules(position):
                seen_rules.add(rule.remark_type)
                if rule.remark_type is Rule.DRAW:
                    assert game.winner is None
                else:
                    assert is_true_rule(rule, position.moves), (rule, position.moves)
    assert seen_rules == set(Rule)


def test_dead_draw_is_detected_before_the_last_move_and_never_in_a_won_game(sample_games):
    has_early_draw = False
    for game in sample_games:
        is_dead = any(
            create_tactics(state).is_dead_draw() for state in game.get_state_history()[:-1]
        )
        assert not (is_dead and game.winner is not None)
        has_early_draw |= is_dead
    assert has_early_draw


def test_draw_remark_counts_boards(sample_games):
    game = next(game for game in sample_games if game.winner is None)
    (remark,) = create_commentary(game.environment).list_draw_remarks(game, 1)
    expected_counts = [mask.bit_count() for mask in replay_moves(game.moves).board_masks]
    assert parse_counts(remark.text) == expected_counts


def test_move_merits_are_true_and_give_away_no_board(sample_games):
    commentary, verbs = create_commentary(sample_games[0].environment), set()
    for state in sample_games[0].get_state_history():
        position = replay_moves(state.moves)
        for move, merit in commentary.get_move_merits(state).items():
            verbs.add(verb := merit.split()[0])
            after = position.apply_move(move)
            if verb in ("wins", "blocks"):
                assert position.is_board_win(move, position.player ^ (verb == "blocks"))
            elif verb == "makes":
                empty_cells = set(range(move - move % 9, move - move % 9 + 9))
                empty_cells -= {*state.moves, move}
                assert any(after.is_board_win(cell, position.player) for cell in empty_cells)
            assert parse_boards(merit) == [move // 9] * (verb != "leaves")
            assert not list_board_wins(after)
    assert verbs == {"wins", "blocks", "makes", "leaves"}


def test_move_merits_exist_whenever_a_move_offers_no_board_and_no_free_choice(sample_games):
    commentary = create_commentary(sample_games[0].environment)
    for state in sample_games[1].get_state_history()[:-1]:
        position = replay_moves(state.moves)
        has_safe_move = any(
            not list_board_wins(after) and len({move // 9 for move in after.list_moves()}) == 1
            for after in map(position.apply_move, position.list_moves())
        )
        assert commentary.get_move_merits(state) or not has_safe_move


def test_remaining_move_count_is_a_bound_that_some_games_reach(sample_games):
    slacks = [
        create_tactics(state).count_remaining_moves() - (len(game.moves) - len(state.moves))
        for game in sample_games
        for state in game.get_state_history()[-3:-1]
    ]
    assert min(slacks) == 0
