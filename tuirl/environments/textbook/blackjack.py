"""Blackjack with an infinite deck (Sutton and Barto, example 5.1).

The player hits automatically below 12, where a bust is impossible. The book's 200 states are
followed by ten states for a natural, one per dealer upcard.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from tuirl.environments.finite.grid import Grid
from tuirl.environments.finite.mdp import Mdp, MdpEnvironment, Outcome, Transition

STICK, HIT = 0, 1
CARD_PROBABILITIES = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
"""The probability of each card value. An ace is 1 and a face card is 10."""
BUST, NATURAL = 22, 23
DEALER_RESULTS = (17, 18, 19, 20, 21, BUST, NATURAL)


class Hand(NamedTuple):
    total: int = 0
    has_usable_ace: bool = False
    """Whether an ace counts as 11 in `total`."""
    is_natural: bool = False

    def add_card(self, card: int) -> Hand:
        hard_total = self.total - 10 * self.has_usable_ace + card
        has_usable_ace = (self.has_usable_ace or card == 1) and hard_total <= 11
        return Hand(hard_total + 10 * has_usable_ace, has_usable_ace)


HANDS = [Hand(total, has_usable_ace) for has_usable_ace in (False, True) for total in range(12, 22)]
OBSERVATIONS = list(product([*HANDS, Hand(21, True, is_natural=True)], CARD_PROBABILITIES))
"""The (player hand, dealer upcard) pair of each state."""
STATE_INDICES = {observation: state for state, observation in enumerate(OBSERVATIONS)}


@cache
def compute_draw_distribution(hand: Hand, min_total: int) -> dict[Hand, float]:
    """Return the distribution of final hands when drawing from `hand` until `min_total` is
    reached.
    """
    if hand.total >= min_total:
        return {hand: 1.0}
    distribution: dict[Hand, float] = defaultdict(float)
    for card, card_probability in CARD_PROBABILITIES.items():
        for final_hand, hand_probability in compute_draw_distribution(
            hand.add_card(card), min_total
        ).items():
            distribution[final_hand] += card_probability * hand_probability
    return distribution


@cache
def compute_deal_distribution(first_card: int, min_total: int) -> dict[Hand, float]:
    """Return the distribution of final hands from `first_card` to `min_total`.

    A two-card 21 is a natural.
    """
    distribution: dict[Hand, float] = defaultdict(float)
    for second_card, card_probability in CARD_PROBABILITIES.items():
        hand = Hand().add_card(first_card).add_card(second_card)
        for final_hand, hand_probability in compute_draw_distribution(
            hand._replace(is_natural=hand.total == 21), min_total
        ).items():
            distribution[final_hand] += card_probability * hand_probability
    return distribution


def build_stick_outcomes(hand: Hand, upcard: int) -> list[Outcome]:
    """Return one outcome per entry of `DEALER_RESULTS`. The dealer sticks on 17 or more."""
    probabilities = dict.fromkeys(DEALER_RESULTS, 0.0)
    for final_hand, probability in compute_deal_distribution(upcard, 17).items():
        probabilities[NATURAL if final_hand.is_natural else min(final_hand.total, BUST)] += (
            probability
        )
    state = STATE_INDICES[hand, upcard]
    return [
        Outcome(probabilities[result], state, compute_payoff(hand, result), True)
        for result in probabilities
    ]


def compute_payoff(hand: Hand, dealer_result: int) -> float:
    if hand.is_natural:
        return float(dealer_result != NATURAL)
    return 1.0 if dealer_result == BUST else float(np.sign(hand.total - min(dealer_result, 21)))


def build_hit_outcomes(hand: Hand, upcard: int) -> list[Outcome]:
    """Return one outcome per entry of `CARD_PROBABILITIES`, or none if `hand` is a natural."""
    return [
        Outcome(probability, STATE_INDICES[hand.add_card(card), upcard], 0.0)
        if hand.add_card(card).total <= 21
        else Outcome(probability, STATE_INDICES[hand, upcard], -1.0, True)
        for card, probability in CARD_PROBABILITIES.items()
        if not hand.is_natural
    ]


@dataclass(frozen=True)
class Blackjack(MdpEnvironment):
    type_name = "blackjack"
    title = "Blackjack"
    action_names = ("stick", "hit")
    gamma = 1.0

    name: str = type_name

    @cached_property
    def mdp(self) -> Mdp:
        start: dict[int, float] = defaultdict(float)
        for first_card, upcard in product(CARD_PROBABILITIES, CARD_PROBABILITIES):
            for hand, probability in compute_deal_distribution(first_card, 12).items():
                start[STATE_INDICES[hand, upcard]] += (
                    CARD_PROBABILITIES[first_card] * CARD_PROBABILITIES[upcard] * probability
                )
        return Mdp.from_outcomes(
            [
                [build_stick_outcomes(*observation), build_hit_outcomes(*observation)]
                for observation in OBSERVATIONS
            ],
            start,
        )

    def get_state_name(self, state: int) -> str:
        hand, upcard = OBSERVATIONS[state]
        hand_label = (
            "natural" if hand.is_natural else f"{'soft ' * hand.has_usable_ace}{hand.total}"
        )
        return f"{hand_label} v {'A' if upcard == 1 else upcard}"

    def describe_state(self, state: int) -> list[str]:
        hand, upcard = OBSERVATIONS[state]
        dealer_line = f"The dealer shows {_format_card(upcard)}, and must draw to 17."
        if hand.is_natural:
            return ["You hold an ace and a ten: a natural 21.", dealer_line]
        ace_clause = ", with an ace that counts as 11 or 1" * hand.has_usable_ace
        return [
            f"You hold {hand.total}{ace_clause}.",
            dealer_line,
            "Get nearer to 21 without going over.",
        ]

    def describe_transition(self, transition: Transition) -> str:
        if transition.action == HIT:
            card = transition.outcome + 1
            total = OBSERVATIONS[transition.state][0].add_card(card).total
            return f"You draw {_format_card(card)}, which makes {total}{': bust' * (total > 21)}."
        result = DEALER_RESULTS[transition.outcome]
        dealer_text = {BUST: "goes bust", NATURAL: "has a natural 21"}.get(
            result, f"sticks on {result}"
        )
        return (
            f"The dealer {dealer_text}: "
            f"{('you lose', 'a draw', 'you win')[int(transition.reward) + 1]}."
        )

    @property
    def grids(self) -> list[Grid]:
        hard, soft = np.arange(200).reshape(2, 10, 10)[:, ::-1]
        totals, cards = tuple(map(str, range(21, 11, -1))), ("A", *map(str, range(2, 11)))
        return [
            Grid(states, title, totals, cards, ("dealer's card", "your sum"))
            for title, states in (("Usable ace", soft), ("No usable ace", hard))
        ]


def _format_card(card: int) -> str:
    return {1: "an ace", 8: "an 8"}.get(card, f"a {card}")
