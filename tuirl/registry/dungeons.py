"""Registry entries for dungeons and their learners."""

from tuirl.registry.entries import EnvironmentEntry, FamilyEntry, LearnerEntry
from tuirl.settings import Setting, get_shared_settings, index_by_name

KINDS = {
    "dungeon": "environments.dungeon.dungeon:Dungeon",
    "dungeons": "environments.dungeon.dungeon:AnyDungeon",
    "coop": "environments.dungeon.coop.environment:CoopDungeon",
}
GAMES = {
    "dungeon": "games.dungeon.plugin:DungeonPlugin",
    "dungeons": "games.dungeon.plugin:AnyDungeonPlugin",
    "coop": "games.dungeon.plugin:CoopPlugin",
}
_ADAPTER_MODULE = "games.dungeon.controllers.learner_adapters"
DEFAULT_LEARNER_ADAPTER = f"{_ADAPTER_MODULE}:LearnerAdapter"
LEARNER_ADAPTERS = {
    "learners.dungeon.explorer:Explorer": f"{_ADAPTER_MODULE}:ExplorerAdapter",
    "learners.dungeon.companion:Companion": f"{_ADAPTER_MODULE}:CompanionAdapter",
}
"""By a learner's import path, the import path of its `LearnerAdapter` subclass, if there is one."""
FAMILIES = {
    "dungeon": FamilyEntry(
        "explorer", "evaluation.values:create_mdp_evaluator", "solutions:solve_mdp"
    ),
    "dungeons": FamilyEntry("companion", "evaluation.first_visit:FirstVisitEvaluator"),
    "coop": FamilyEntry("teammate", "evaluation.team_gold:TeamGoldEvaluator"),
}
WORLDS = [
    EnvironmentEntry(
        "two-doors",
        "mdp",
        "environments.dungeon.dungeon:create_two_doors",
        "100 coins now, or 1,000 later",
    ),
    EnvironmentEntry(
        "dungeon",
        "dungeon",
        "environments.dungeon.generator:generate_default_dungeon",
        "an expedition: 6 rooms deep, 12 lives",
    ),
    EnvironmentEntry(
        "dungeon:SEED",
        "dungeon",
        "environments.dungeon.generator:generate_dungeon",
        "another dungeon; add :small or :large",
        r"dungeon:([0-9]{1,18})(?::(small|medium|large))?",
    ),
    EnvironmentEntry(
        "dungeon:daily",
        "dungeon",
        "environments.dungeon.generator:generate_daily_dungeon",
        "today's dungeon, the same for everyone",
        r"dungeon:daily(?::(small|medium|large))?",
    ),
    EnvironmentEntry(
        "dungeon:any",
        "dungeons",
        "environments.dungeon.dungeon:AnyDungeon",
        "a fresh dungeon each expedition, to learn the signs on doors",
    ),
    EnvironmentEntry(
        "dungeon:coop",
        "coop",
        "environments.dungeon.coop.environment:CoopDungeon",
        "a run of three floors, for you and a companion",
    ),
    EnvironmentEntry(
        "dungeon:coop:SEED",
        "coop",
        "environments.dungeon.coop.environment:create_seeded_dungeon",
        "the co-op run with that seed",
        r"dungeon:coop:([0-9]{1,18})",
    ),
    EnvironmentEntry(
        "dungeon:coop:daily",
        "coop",
        "environments.dungeon.coop.environment:create_daily_dungeon",
        "today's co-op run, the same for everyone",
        r"dungeon:coop:daily",
    ),
]
EXPLORER_SETTINGS = index_by_name(
    Setting(
        "optimism",
        float,
        300.0,
        ("The gold that the agent expects behind an unopened door, with all lives left."),
        max_value=10**6,
    ),
)
LEARNERS = [
    LearnerEntry(
        "explorer",
        ("dungeon",),
        "learners.dungeon.explorer:Explorer",
        "plans on the map it has drawn, and explores less as lives run out",
        EXPLORER_SETTINGS
        | get_shared_settings("epsilon", "epsilon_half_life", "gamma", "step_limit", "start"),
    ),
    LearnerEntry(
        "companion",
        ("dungeons",),
        "learners.dungeon.companion:Companion",
        "an explorer that learns, from dungeon to dungeon, what doors' signs foretell",
        EXPLORER_SETTINGS,
    ),
    LearnerEntry(
        "teammate",
        ("coop",),
        "learners.dungeon.coop.learner:Teammate",
        "learns sounds, smells, twists and your habits, and plans for the team",
        index_by_name(
            Setting(
                "habit_rate",
                float,
                0.1,
                "Step size of its model of which doors its partner takes.",
                max_value=1,
            )
        ),
    ),
]
