"""Registry entries for textbook MDPs and for planners, which use the true model."""

import re

from tuirl.registry.entries import MDP_FAMILIES, EnvironmentEntry, FamilyEntry, LearnerEntry
from tuirl.settings import Setting, get_shared_settings, index_by_name

# fmt: off
FAMILIES = {
    "mdp": FamilyEntry("q-learning", "evaluation.values:create_mdp_evaluator",
                       "solutions:solve_mdp"),
}
WORLDS = [
    EnvironmentEntry("blackjack", "mdp", "environments.textbook.blackjack:Blackjack",
               "stick or hit, against a dealer with an endless deck"),
    EnvironmentEntry("gambler", "mdp", "environments.textbook.gambler:Gambler.from_name",
               "stake your way to $100; gambler:0.25 sets the probability of heads",
               r"gambler(?::(\d{0,3}\.?\d{1,9}))?"),
    EnvironmentEntry("bandit", "mdp", "environments.textbook.bandit:Bandit.from_name",
               "ten noisy arms, drawn anew for each seed; bandit:SEED fixes them",
               r"bandit(?::(\d{1,30}))?"),
    EnvironmentEntry("random-walk", "mdp", "environments.textbook.random_walk:RandomWalk.from_name",
               "no choices, only values to learn; also random-walk:19",
               r"random-walk(?::(\d{1,30}))?"),
    EnvironmentEntry("gridworld", "mdp", "environments.textbook.gridworld:Gridworld",
               "4x4, with a way out in two corners"),
    EnvironmentEntry("max-bias", "mdp", "environments.textbook.max_bias:MaxBias",
               "ten bad gambles, one of which always looks good"),
    EnvironmentEntry("forest:STATES", "mdp", "environments.textbook.forest:Forest.from_name_parts",
               "cut the forest, or risk a fire; also forest:10:r1=4:r2=2:p=0.1",
               r"forest(?::(\d{1,30}))?(?::(.+))?"),
]
# Each environment has a distinct type key; its entry names the class or one of its methods.
KINDS = {entry.name.partition(":")[0]: re.sub(r"\.\w+$", "", entry.import_path) for entry in WORLDS}
KINDS["arrays"] = "environments.finite.array_mdp.environment:ArrayEnvironment"
PLANNER_SETTINGS = get_shared_settings("gamma") | index_by_name(
    Setting("tolerance", float, 1e-6,
            "A planner is done when no state's value can be wrong by more than this.",
            max_value=10**9),
)
POLICY_ITERATION_SETTINGS = index_by_name(
    Setting("evaluation_sweeps", int, 20,
            "The maximum number of evaluation sweeps before each policy improvement.",
            min_value=1, max_value=10**6),
)
LEARNERS = [
    LearnerEntry("value-iteration", MDP_FAMILIES, "planning.planners:ValueIteration",
                 "a planner, not a learner: sweeps the world's true model", PLANNER_SETTINGS),
    LearnerEntry("policy-iteration", MDP_FAMILIES, "planning.planners:PolicyIteration",
                 "a planner, not a learner: evaluates a policy, then improves it",
                 PLANNER_SETTINGS | POLICY_ITERATION_SETTINGS),
]
# fmt: on
