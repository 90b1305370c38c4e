"""Update a ground model from a move, and choose the sentence that its agent says about it."""

from tuirl.environments.maze.fog import ground as g
from tuirl.environments.maze.fog.paths import compute_distances
from tuirl.environments.maze.fog.runner import GRIP, Runner
from tuirl.games.maze.controllers.fog.moves import Move
from tuirl.learners.base import UpdateDescription
from tuirl.learners.maze.descriptions import describe_fog, describe_ground
from tuirl.learners.maze.model import PRIOR_COUNT, GroundModel

SURPRISE_MOVE_COUNT = 8
"""For how many moves only another surprise replaces the remark on a surprise."""
OPEN_GROUNDS = frozenset(range(g.GROUND_COUNT)) - {g.WALL}


class Commentary:
    def __init__(self, model: GroundModel, remark: str) -> None:
        self.model = model
        self.remark = remark
        self.surprising_grounds: list[int] = []
        """The ground types that did something for the first time, in order."""
        self.moves_since_surprise = SURPRISE_MOVE_COUNT
        self._last_surprising_ground = g.FLOOR
        self.last_update: UpdateDescription | None = None

    @property
    def is_surprised(self) -> bool:
        return self.moves_since_surprise < SURPRISE_MOVE_COUNT

    def describe_move(self, previous_model: GroundModel, runner: Runner, move: Move) -> None:
        """Update the remark for `move`, which turned `previous_model` into `model`."""
        self.moves_since_surprise += 1
        self.last_update = describe_update(previous_model, self.model, move) or self.last_update
        if (ground := find_surprise(previous_model, move)) is not None:
            self.moves_since_surprise, self._last_surprising_ground = 0, ground
            self.surprising_grounds += [ground] * (ground not in self.surprising_grounds)
        if self.is_surprised:
            self.remark = f"That is new! {self._describe_ground(self._last_surprising_ground)}."
        else:
            self.remark = self._describe_decision(runner, move) or self.remark

    def observe_move(self, runner: Runner, move: Move) -> None:
        """Update `model` from `move`, the latest of `runner`, and then the remark."""
        previous_model = self.model.copy()
        self.model.observe_move(runner)
        self.describe_move(previous_model, runner, move)

    def _describe_ground(self, ground: int) -> str:
        return f"{g.GROUNDS[ground].name.capitalize()}: {describe_ground(self.model, ground)}"

    def _describe_decision(self, runner: Runner, move: Move) -> str:
        if move.action >= GRIP:
            return f"{self._describe_ground(move.origin_ground)}, so I spent a grip on it."
        touched_grounds = move.origin_ground, *(entry.ground for entry in move.entries)
        if special_grounds := [ground for ground in touched_grounds if ground != g.FLOOR]:
            return f"{self._describe_ground(special_grounds[-1])}."
        layout, grounds = runner.layout, runner.grounds.tolist()
        distances = compute_distances(layout, grounds, OPEN_GROUNDS, layout.goal)
        for cell in layout.neighbors[move.origin].tolist():
            is_closer = cell in distances and distances[cell] < distances[move.origin]
            if is_closer and is_known_hazard(self.model, grounds[cell]):
                adjacent_grounds = [grounds[i] for i in layout.neighbors[cell] if i >= 0]
                is_risky = self.model.slip_counts[grounds[cell], 1] and g.PIT in adjacent_grounds
                decision = "kept off it beside a pit" if is_risky else "went round it"
                return f"{self._describe_ground(grounds[cell])}, so I {decision}."
        return ""


def is_known_hazard(model: GroundModel, ground: int) -> bool:
    failure_count = model.effect_counts[ground, [g.BLOCK, g.TO_START]].sum()
    return bool(failure_count or model.delay_sums[ground] or model.slip_counts[ground, 1])


def find_surprise(model: GroundModel, move: Move) -> int | None:
    """Return a ground type that did something in `move` that `model` has never observed."""
    for _, ground, effect, delay in reversed(move.entries):
        is_new_effect = effect != g.STAY and not model.effect_counts[ground, effect]
        if is_new_effect or (delay and not model.delay_sums[ground]):
            return ground
    is_first_slip = move.has_slipped and not model.slip_counts[move.origin_ground, 1]
    return move.origin_ground if is_first_slip else None


def create_greeting(model: GroundModel, ground: int) -> str:
    """Return the remark before the first move in a maze whose newest ground type is `ground`."""
    name = g.GROUNDS[ground].name
    if not model.effect_counts[g.FLOOR].any():
        return "My first maze. To me every ground is floor, until it proves otherwise."
    if not model.effect_counts[ground].any():
        return f"{name.capitalize()}? I have never set foot on that. It looks like floor to me."
    fog_sentences = "".join(f" {sentence}." for sentence in describe_fog(model, [ground]))
    return f"{name.capitalize()}: {describe_ground(model, ground)}.{fog_sentences}"


def describe_update(
    previous_model: GroundModel, model: GroundModel, move: Move
) -> UpdateDescription | None:
    """Return the change of the estimate that `move` informed, or None if it touched only floor."""
    entry = next((entry for entry in reversed(move.entries) if entry.ground != g.FLOOR), None)
    if not entry and (move.origin_ground == g.FLOOR or move.action >= GRIP):
        return None
    rules = g.Rules.create_plain(), g.Rules.create_plain()
    previous_model.estimate_rules(rules[0], 0.0)
    model.estimate_rules(rules[1], 0.0)
    if move.has_slipped or not entry:
        ground, outcome = move.origin_ground, "slip"
        count, total = model.slip_counts[ground, 1], model.slip_counts[ground].sum()
        old_value, new_value = (rule.slip_probabilities[ground] for rule in rules)
    else:
        ground, outcome = entry.ground, g.EFFECT_NAMES[entry.effect]
        count, total = model.effect_counts[ground, entry.effect], model.effect_counts[ground].sum()
        old_value, new_value = (rule.effect_probabilities[ground, entry.effect] for rule in rules)
    prior = f" + {PRIOR_COUNT}"
    numerator = f"({count}{prior})" if outcome == "stay" else f"{count}"
    return UpdateDescription(
        f"P({outcome} | {g.GROUNDS[ground].name})",
        "P = count / tries, with a prior",
        f"{numerator} / ({total}{prior})",
        float(old_value),
        float(new_value),
        int(total),
        False,
    )
