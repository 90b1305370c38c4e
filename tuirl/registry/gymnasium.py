"""Registry entries for Gymnasium environments and for learners that need no transition table."""

from dataclasses import replace

from tuirl.registry import tabular_learners
from tuirl.registry.entries import EnvironmentEntry, FamilyEntry, LearnerEntry
from tuirl.settings import Setting, index_by_name

KINDS = {
    "gym": "environments.gymnasium.tabular:GymTableEnvironment",
    "sampled": "environments.gymnasium.sampled:SampledEnvironment",
}
GAMES = {"sampled": "games.gymnasium.plugin:GymnasiumPlugin"}
EVALUATOR_PATH = "evaluation.sampled:SampledEvaluator"
FAMILIES = {
    "sampled": FamilyEntry("q-learning", EVALUATOR_PATH),
    "tiled": FamilyEntry("sarsa", EVALUATOR_PATH),
}
FACTORY_PATH, NAME_PATTERN = "environments.gymnasium.reader:read_environment", r"gym:(.+)"
WORLDS = [
    EnvironmentEntry(
        "gym:ID",
        "mdp",
        FACTORY_PATH,
        "a Gymnasium world with a table, such as gym:Taxi-v4; add :KEY=VALUE",
        NAME_PATTERN,
    ),
    EnvironmentEntry(
        "gym:Blackjack-v1",
        "sampled",
        FACTORY_PATH,
        "or any other with no table and discrete observations",
        NAME_PATTERN,
    ),
    EnvironmentEntry(
        "gym:CartPole-v1",
        "tiled",
        FACTORY_PATH,
        "or any other with continuous observations",
        NAME_PATTERN,
    ),
]
TILE_CODING_SETTINGS = index_by_name(
    Setting(
        "tilings",
        int,
        8,
        "Shifted grids over continuous observations; a value is their sum.",
        min_value=1,
        max_value=256,
        is_immutable=True,
    ),
    Setting(
        "tiles",
        int,
        8,
        "Tiles along each continuous dimension of a tiling.",
        min_value=1,
        max_value=1000,
        is_immutable=True,
    ),
    Setting(
        "bins",
        int,
        0,
        "Use one plain table with so many bins a dimension; 0 uses tiles.",
        max_value=1000,
        is_immutable=True,
    ),
)
ONE_STEP_LEARNERS = ("q-learning", "sarsa", "expected-sarsa", "double-q")
"""Multi-step learners need one table row per state, so only these support tile coding."""
MODEL_FREE_LEARNERS = (*ONE_STEP_LEARNERS, "n-step-sarsa", "monte-carlo")


def _create_sampled_entry(entry: LearnerEntry, family: str) -> LearnerEntry:
    import_path = f"learners.gymnasium.learners:Sampled{entry.import_path.rpartition(':')[2]}"
    settings = {
        name: setting
        for name, setting in entry.settings.items()
        if name not in ("preset", "sampling")
    }
    settings |= TILE_CODING_SETTINGS if family == "tiled" else {}
    return replace(entry, families=(family,), import_path=import_path, settings=settings)


LEARNERS = [
    _create_sampled_entry(entry, family)
    for family, names in (("sampled", MODEL_FREE_LEARNERS), ("tiled", ONE_STEP_LEARNERS))
    for entry in tabular_learners.LEARNERS
    if entry.name in names
]
