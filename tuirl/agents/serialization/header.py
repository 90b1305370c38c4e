"""The save header: the metadata needed to list agents without decompressing their tables."""

import copy
import time
from typing import Annotated

import msgspec

from tuirl.agents.history import Count, LegacyRecord, RunLog, Seconds
from tuirl.agents.state import AgentState
from tuirl.evaluation.base import EvaluationSummary
from tuirl.settings import Settings

UnsignedInt = Annotated[int, msgspec.Meta(ge=0)]


class SaveHeader(msgspec.Struct):
    world: str
    environment_type: str = msgspec.field(name="kind")
    learner: str
    settings: Settings
    seed: Count | None
    random_state: Annotated[list[UnsignedInt], msgspec.Meta(min_length=6, max_length=6)]
    steps: Count
    episodes: Count
    seconds: Seconds
    metric_name: str = msgspec.field(name="measure")
    evaluation: EvaluationSummary | None = msgspec.field(name="strength")
    legacy_record: LegacyRecord | None = msgspec.field(name="record")
    run: RunLog | None
    saved_at: Seconds = msgspec.field(name="saved")
    id: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{32}$")] = ""
    """Never empty after loading: format 1 has no id, so one is derived from the save's contents."""
    student: bool = False
    """Whether `learner` names user code. Loading a save never executes that code."""
    learned_entry_ids: tuple[str, ...] = ()


def create_header(agent: AgentState) -> SaveHeader:
    rng_state = agent.learner.rng.bit_generator.state
    return SaveHeader(
        world=agent.world.name,
        environment_type=agent.world.type_name,
        learner=agent.entry.name,
        settings=dict(agent.settings),
        seed=agent.seed,
        random_state=[
            *rng_state["state"]["state"].tolist(),
            rng_state["has_uint32"],
            rng_state["uinteger"],
        ],
        steps=agent.steps,
        episodes=agent.episodes,
        seconds=agent.seconds,
        metric_name=agent.evaluator.metric_name,
        evaluation=agent.recent_summary,
        legacy_record=agent.legacy_record,
        run=copy.copy(agent.run_log),
        saved_at=time.time(),
        id=agent.id,
        student=agent.is_student,
        learned_entry_ids=agent.learned_entry_ids,
    )
