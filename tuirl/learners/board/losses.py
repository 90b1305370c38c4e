"""Derive the amount of self-play, and the lines to replay, from the stored losses to a human."""

from collections.abc import Iterable, Sequence
from itertools import takewhile

from tuirl.environments.board.two_player import DRAW, LOSS, GameState, TwoPlayerGame
from tuirl.learners.board.exploits import Line
from tuirl.learners.board.generations import get_self_play_limit, plan_self_play
from tuirl.learners.replay_buffer import GameRecord

REPEATED_DRAW_GROWTH_FACTOR = 2
"""The factor after consecutive draws, which would otherwise go on for the rest of a sitting."""


def compute_growth_factor(
    environment: TwoPlayerGame, streak_factors: Sequence[int], games: Sequence[GameRecord]
) -> int:
    """Return the factor by which the last of `games` multiplies the self-play total; 0 for none.

    After a loss it depends on the length of the losing streak, and doubles for a short game, up to
    the factor of the longest streak.
    """
    points = [game.points for game in games[-len(streak_factors) :]]
    if points[-2:] == [DRAW, DRAW]:
        return REPEATED_DRAW_GROWTH_FACTOR
    if not (streak_length := len([*takewhile(lambda value: value == LOSS, reversed(points))])):
        return 0
    factor = streak_factors[streak_length - 1]
    is_short = environment.is_short_win(len(games[-1].moves))
    return min(2 * factor, streak_factors[-1]) if is_short else factor


def plan_post_game_self_play(
    environment: TwoPlayerGame,
    streak_factors: Sequence[int],
    games: Sequence[GameRecord],
    game_count: int,
) -> int:
    """Return the self-play games that the last of `games` adds to `game_count`."""
    growth_factor = compute_growth_factor(environment, streak_factors, games)
    return growth_factor and plan_self_play(
        game_count, growth_factor, get_self_play_limit(environment)
    )


def count_post_game_self_play(
    environment: TwoPlayerGame, streak_factors: Sequence[int], games: Sequence[GameRecord]
) -> int:
    """Return the self-play games that `games` give an initially untrained agent."""
    game_count = 0
    for index in range(len(games)):
        game_count += plan_post_game_self_play(
            environment, streak_factors, games[: index + 1], game_count
        )
    return game_count


def list_winning_lines(environment: TwoPlayerGame, games: Iterable[GameRecord]) -> list[Line]:
    """Return the distinct lines that won `games`, and the translations of the short ones."""
    lines = []
    for game in games:
        if game.points == LOSS:
            human_index = 1 - game.player_index
            moves = game.moves[human_index::2]
            is_short = environment.is_short_win(len(game.moves))
            variants = environment.list_translations(moves) if is_short else [moves]
            lines += [Line(human_index, variant) for variant in variants]
    return list(dict.fromkeys(lines))


def is_following_line(environment: TwoPlayerGame, lines: Sequence[Line], moves: list[int]) -> bool:
    """Return whether the last mover of `moves` has followed one of `lines`, up to symmetry."""
    player_index = 1 - len(moves) % 2
    for image in environment.rules.action_symmetries[:, moves].tolist():
        remaining = [iter(line.moves) for line in lines if line.player_index == player_index]
        game = GameState(environment)
        for move in image:
            if game.current_player == player_index:
                is_legal = game.get_legal_actions().__contains__
                remaining = [
                    line for line in remaining if next(filter(is_legal, line), None) == move
                ]
                if not remaining:
                    break
            game.apply_action(move)
        if remaining:
            return True
    return False
