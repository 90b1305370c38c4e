"""Queries over the human's stored co-op runs."""

from tuirl.environments.dungeon.coop.run import TIERS
from tuirl.gameplay.profile.store import PlayerStore

MODE = "coop"


def get_best_score_name(tier: int) -> str:
    return f"coop tier {tier}"


def get_best_gold(store: PlayerStore) -> dict[int, float]:
    """Return the human's best gold in each tier that has one."""
    best_scores = store.get_best_scores()
    names = {tier: get_best_score_name(tier) for tier in TIERS}
    return {tier: best_scores[name] for tier, name in names.items() if name in best_scores}


def get_highest_open_tier(store: PlayerStore) -> int:
    """Return the tier after the highest that the human has won."""
    won_tiers = (tier for tier, gold in get_best_gold(store).items() if gold >= TIERS[tier].goal)
    return min(max(won_tiers, default=0) + 1, max(TIERS))
