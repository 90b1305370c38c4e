"""Scores a finished duel: the rating, the beaten generations and the trophies."""

from typing import Any, NamedTuple

from tuirl.environments.board.two_player import GameState
from tuirl.gameplay.controller import GameController
from tuirl.gameplay.profile.store import GameLog
from tuirl.games.board.controllers.opponents.base import Opponent
from tuirl.games.board.controllers.player_stats import PlayerStats
from tuirl.games.board.controllers.tricks import Trick


class DuelResult(NamedTuple):
    result: int
    """The human's result: 1 for a win, 0 for a draw, -1 for a loss."""
    generation: int
    """The opponent generation that played the game."""
    is_first_win: bool
    """Whether the game was the first unassisted win against `generation`."""
    trick: Trick | None
    is_new_trophy: bool
    rating_change: int | None


def record_opponent(log: GameLog, opponent: Opponent, *, is_measured: bool) -> None:
    """Record in `log.setup` the opponent that is making a move, for rating the game later.

    Training during the game does not change the record. Of several levels the weakest counts, and
    a level with no rating leaves the game without one.
    """
    setup, current_rating = log.setup, opponent.current_rating
    setup.setdefault("generation", opponent.generation)
    is_unchanged = setup.setdefault("opponent_steps", opponent.agent.steps) == opponent.agent.steps
    if current_rating and is_measured and is_unchanged:
        ratings: list[Any] = [
            setup.get("opponent_rating", current_rating.effective_rating),
            current_rating.effective_rating,
        ]
        setup["opponent_rating"] = None if None in ratings else min(ratings)


def rate_game(log: GameLog, stats: PlayerStats, opponent: Opponent, points: float) -> int | None:
    """Rate `log` against its recorded opponent. Return the change, or None if it is not rated."""
    if "opponent_rating" not in log.setup:
        record_opponent(log, opponent, is_measured=True)
    opponent_rating = log.setup.get("opponent_rating")
    if not log.rated or opponent_rating is None:
        return None
    return stats.update_rating(opponent_rating, points)


def score_game(
    controller: GameController, game: GameState[Any], stats: PlayerStats, opponent: Opponent
) -> DuelResult:
    """Finish the current game of `controller`, record it in `stats` and return the result."""
    log = controller.log
    points, previous_beaten_count, previous_trophy_count = (
        game.get_score(log.setup["seat"]),
        stats.beaten_generation_count,
        len(stats.trophies),
    )
    result = round(2 * points - 1)
    generation = log.setup.setdefault("generation", opponent.generation)
    rating_change = rate_game(log, stats, opponent, points)
    is_win = result > 0 and controller.is_competitive
    if is_win:
        stats.add_win(log)
    high_scores = (
        {"generations": stats.beaten_generation_count}
        if is_win and stats.beaten_generation_count
        else {}
    )
    if is_win and opponent.is_exact:
        high_scores["tricks"] = stats.distinct_win_count
    controller.finish_game(result if controller.is_competitive else None, best_scores=high_scores)
    trick, is_new_trophy = (
        stats.all_wins[-1].trick if is_win else None,
        len(stats.trophies) > previous_trophy_count,
    )
    return DuelResult(
        result,
        generation,
        stats.beaten_generation_count > previous_beaten_count,
        trick,
        is_new_trophy,
        rating_change,
    )
