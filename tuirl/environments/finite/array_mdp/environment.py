"""A finite MDP defined by arrays, as built by `tuirl.mdp` and from FILE.npz."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from tuirl.array_types import Bools, Floats, Ints
from tuirl.environments.finite.mdp import Mdp, MdpEnvironment
from tuirl.errors import UsageError

MAX_STATES = 2_000_000
MAX_ACTIONS = 10_000
MAX_STATE_ACTION_PAIRS = 20_000_000
MAX_OUTCOMES = 100_000_000
MAX_REWARD = 1e12
PROBABILITY_TOLERANCE = 1e-6
"""The maximum difference between 1 and the sum of an action's probabilities."""


class MdpArrays(NamedTuple):
    """An MDP in CSR form. The field names are keys in saves.

    The outcomes of `pair = state * action_count + action` are `first[pair]:first[pair + 1]`.
    """

    first: Ints
    successor: Ints
    probability: Floats
    reward: Floats
    """Indexed by state and action, or by outcome if one-dimensional."""
    start: Floats
    terminal: Bools
    legal: Bools
    ends: Bools = np.zeros(0, bool)
    """By outcome, whether it terminates the episode. If empty, entering a `terminal` state does."""


ARRAY_DTYPES = (
    np.int32,
    np.int32,
    np.float64,
    np.float64,
    np.float64,
    np.bool_,
    np.bool_,
    np.bool_,
)


class MdpMetadata(msgspec.Struct):
    name: str
    discount: float
    actions: tuple[str, ...]
    states: tuple[str, ...]


def validate_mdp_size(state_count: int, action_count: int, outcome_count: int = 0) -> None:
    for count, max_count, label in (
        (state_count, MAX_STATES, "states"),
        (action_count, MAX_ACTIONS, "actions"),
        (state_count * action_count, MAX_STATE_ACTION_PAIRS, "pairs of state and action"),
        (outcome_count, MAX_OUTCOMES, "outcomes"),
    ):
        if count > max_count:
            raise UsageError(f"this MDP has {count:,} {label}; the limit is {max_count:,}")


@dataclass(frozen=True, eq=False)
class ArrayEnvironment(MdpEnvironment):
    type_name = "arrays"
    has_goal = False

    tables: MdpArrays = field(repr=False)
    discount: float = 0.99
    actions: tuple[str, ...] = field(default=(), repr=False)
    """The action names, or an empty tuple for default names."""
    states: tuple[str, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        self._validate_shapes()
        self._validate_metadata()
        self._validate_values()

    def _validate_shapes(self) -> None:
        offsets, next_state, probability, reward, start, terminal, legal, terminated = self.tables
        if any(
            array.dtype != dtype for array, dtype in zip(self.tables, ARRAY_DTYPES, strict=True)
        ):
            raise UsageError("the MDP's arrays have the wrong dtypes")
        if not (
            legal.ndim == 2
            and legal.size
            and offsets.shape == (legal.size + 1,)
            and offsets[0] == 0
            and (offsets[1:] > offsets[:-1]).all()
            and next_state.shape == probability.shape == (offsets[-1],)
            and reward.shape in (legal.shape, probability.shape)
            and terminated.shape in ((0,), probability.shape)
            and start.shape == terminal.shape == legal.shape[:1]
        ):
            raise UsageError("the MDP's arrays have inconsistent shapes")
        validate_mdp_size(len(legal), legal.shape[1], len(next_state))
        if next_state.min() < 0 or next_state.max() >= len(legal):
            raise UsageError(f"P has a successor outside the states 0 to {len(legal) - 1:,}")

    def _validate_metadata(self) -> None:
        if not 0 <= self.discount <= 1:
            raise UsageError(f"gamma must be a number from 0 to 1, not {self.discount:g}")
        names_and_counts = zip((self.states, self.actions), self.tables.legal.shape, strict=True)
        for label, (names, count) in zip(("state", "action"), names_and_counts, strict=True):
            if names and len(names) != count:
                raise UsageError(f"there are {len(names):,} {label} names for {count:,} {label}s")
            if not all(0 < len(name) <= 60 and name.isprintable() for name in names):
                raise UsageError(f"each {label} name must be 1 to 60 printable characters")

    def _validate_values(self) -> None:
        _, _, probability, reward, start, terminal, legal, _ = self.tables
        if not probability.min() >= 0:
            index = int(np.argmin(probability >= 0))
            raise UsageError(
                f"P has a probability of {probability[index]:g} {self._describe_outcome(index)}"
            )
        if not self.probability_sum_error <= PROBABILITY_TOLERANCE:
            totals = self._sum_probabilities()
            pair_index = int(np.argmin(np.abs(totals - 1) <= PROBABILITY_TOLERANCE))
            hint = "; mark the action illegal, or the state terminal" * bool(
                totals[pair_index] == 0
            )
            raise UsageError(
                f"the probabilities {self._describe_pair(pair_index)} add "
                f"up to {totals[pair_index]:.7g}, not 1{hint}"
            )
        if not -MAX_REWARD <= reward.min() <= reward.max() <= MAX_REWARD:
            index = int(np.argmin(np.abs(reward) <= MAX_REWARD))
            location = (
                self._describe_pair(index) if reward.ndim == 2 else self._describe_outcome(index)
            )
            raise UsageError(
                f"the reward {location} is {reward.flat[index]:g}; it must be a number within "
                f"±{MAX_REWARD:g}"
            )
        if not legal.all() and not (has_legal_action := legal.any(axis=1)).all():
            state_name = self.get_state_name(int(has_legal_action.argmin()))
            raise UsageError(f"state {state_name} has no legal action; mark it terminal")
        if not (start.min() >= 0 and abs(start.sum() - 1) <= PROBABILITY_TOLERANCE):
            raise UsageError("the probabilities in start must be 0 or more, and add up to 1")
        if not start[~terminal].any():
            raise UsageError("every episode would start in a terminal state")

    @cached_property
    def probability_sum_error(self) -> float:
        """The largest difference between 1 and the sum of an action's probabilities, as given."""
        totals = self._sum_probabilities()
        return float(np.maximum(totals.max() - 1, 1 - totals.min()))

    def _sum_probabilities(self) -> Floats:
        offsets, probability = self.tables.first, self.tables.probability
        if (np.diff(offsets) == offsets[1]).all():  # Several times faster than `reduceat`.
            return probability.reshape(-1, offsets[1]) @ np.ones(offsets[1])
        return np.add.reduceat(probability, offsets[:-1])

    def _describe_pair(self, pair_index: int) -> str:
        state, action = divmod(pair_index, self.tables.legal.shape[1])
        action_name = self.actions[action] if self.actions else action
        return f"in state {self.get_state_name(state)}, action {action_name}"

    def _describe_outcome(self, outcome_index: int) -> str:
        return self._describe_pair(
            int(np.searchsorted(self.tables.first, outcome_index, "right")) - 1
        )

    @cached_property
    def _content_hash(self) -> bytes:
        digest = hashlib.sha256(msgspec.json.encode(self._get_metadata()))
        for array in self.tables:
            digest.update(np.ascontiguousarray(array).data)
        return digest.digest()

    def __eq__(self, other: object) -> bool:
        return other is self or (
            isinstance(other, ArrayEnvironment) and other._content_hash == self._content_hash
        )

    def __hash__(self) -> int:
        return hash((self.name, self.tables.legal.shape))

    def _get_metadata(self) -> MdpMetadata:
        return MdpMetadata(self.name, self.discount, self.actions, self.states)

    def to_definition(self) -> dict[str, Any]:
        metadata = msgspec.to_builtins(self._get_metadata())
        # Stored as an array, because the names can exceed the size limit of a save's JSON header.
        if self.states:
            metadata["states"] = np.frombuffer("\n".join(self.states).encode(), np.uint8)
        arrays = {name: array for name, array in self.tables._asdict().items() if array.size}
        return {"kind": self.type_name, **metadata, **arrays}

    @classmethod
    def from_definition(cls, definition: dict[str, Any]) -> Self:
        if isinstance(names := definition.get("states"), np.ndarray):
            definition = definition | {"states": names.tobytes().decode().split("\n")}
        metadata = msgspec.convert(definition, MdpMetadata)
        definition = MdpArrays._field_defaults | definition
        tables = MdpArrays(*(np.asarray(definition.get(name)) for name in MdpArrays._fields))
        return cls(metadata.name, tables, metadata.discount, metadata.actions, metadata.states)

    @cached_property
    def mdp(self) -> Mdp:
        outcome_offsets, next_state, probability, reward, start, terminal, legal, terminated = (
            self.tables
        )
        mask, outcome_counts = None if legal.all() else legal, np.diff(outcome_offsets)
        pair_rewards, is_rectangular = (
            reward if reward.ndim == 2 else None,
            outcome_counts.min() == outcome_counts.max(),
        )
        shape, offsets = (
            ((*legal.shape, outcome_counts[0]), None)
            if is_rectangular
            else (next_state.shape, outcome_offsets)
        )
        if pair_rewards is None:
            reward = reward.reshape(shape)
        elif offsets is None:
            reward = np.broadcast_to(pair_rewards[..., None], shape)
        else:
            reward = np.repeat(pair_rewards.ravel(), outcome_counts)
        next_state = next_state.reshape(shape)
        if terminated.size:
            terminated = terminated.reshape(shape)
        else:
            terminated = terminal[next_state] if terminal.any() else np.zeros(shape, bool)
        mdp = Mdp(
            probability.reshape(shape), next_state, reward, terminated, start, mask, None, offsets
        )
        if pair_rewards is not None:
            vars(mdp)["expected_reward"] = pair_rewards  # Prefill the cached property.
        return mdp

    @cached_property
    def action_names(self) -> tuple[str, ...]:
        return self.actions or tuple(
            f"action {action}" for action in range(self.tables.legal.shape[1])
        )

    @property
    def gamma(self) -> float:
        return self.discount

    def get_state_name(self, state: int) -> str:
        return self.states[state] if self.states else str(state)
