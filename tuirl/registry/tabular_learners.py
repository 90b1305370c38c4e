"""Registry entries for the learners that support any MDP."""

from tuirl.registry.entries import MDP_FAMILIES, LearnerEntry
from tuirl.settings import (
    EVOLUTION_SETTING_NAMES,
    EXPLORATION_SETTING_NAMES,
    TABULAR_SETTING_NAMES,
    get_shared_settings,
)

VALUE_LEARNER_SETTINGS = get_shared_settings(*TABULAR_SETTING_NAMES, *EXPLORATION_SETTING_NAMES)
ONE_STEP_LEARNER_SETTINGS = VALUE_LEARNER_SETTINGS | get_shared_settings("sampling")
TRACE_LEARNER_SETTINGS = ONE_STEP_LEARNER_SETTINGS | get_shared_settings("trace_decay")
LEARNERS = [
    LearnerEntry(
        "q-learning",
        MDP_FAMILIES,
        "learners.tabular.q_learning:QLearning",
        ("learns the value of the best action, whatever it does next"),
        TRACE_LEARNER_SETTINGS,
    ),
    LearnerEntry(
        "sarsa",
        MDP_FAMILIES,
        "learners.tabular.sarsa:Sarsa",
        ("learns the value of what it really does, random moves included"),
        TRACE_LEARNER_SETTINGS,
    ),
    LearnerEntry(
        "expected-sarsa",
        MDP_FAMILIES,
        "learners.tabular.expected_sarsa:ExpectedSarsa",
        "Sarsa, averaged over what it might do next",
        TRACE_LEARNER_SETTINGS,
    ),
    LearnerEntry(
        "double-q",
        MDP_FAMILIES,
        "learners.tabular.double_q:DoubleQ",
        ("Q-learning with two tables, so that luck does not pass for value"),
        ONE_STEP_LEARNER_SETTINGS,
    ),
    LearnerEntry(
        "n-step-sarsa",
        MDP_FAMILIES,
        "learners.tabular.n_step_sarsa:NStepSarsa",
        "Sarsa that waits for several rewards before it updates",
        VALUE_LEARNER_SETTINGS | get_shared_settings("n_steps"),
    ),
    LearnerEntry(
        "monte-carlo",
        MDP_FAMILIES,
        "learners.tabular.monte_carlo:MonteCarlo",
        ("averages the returns of whole episodes"),
        VALUE_LEARNER_SETTINGS | get_shared_settings("returns"),
    ),
    LearnerEntry(
        "dyna-q",
        MDP_FAMILIES,
        "learners.tabular.dyna_q:DynaQ",
        "Q-learning that also rehearses remembered steps",
        VALUE_LEARNER_SETTINGS | get_shared_settings("planning_steps", "bonus"),
    ),
    LearnerEntry(
        "prioritized-sweeping",
        MDP_FAMILIES,
        "learners.tabular.prioritized_sweeping:PrioritizedSweeping",
        "plans backward from whatever surprised it most",
        get_shared_settings(
            "epsilon",
            "epsilon_half_life",
            "epsilon_decay",
            "epsilon_floor",
            *EXPLORATION_SETTING_NAMES,
            "gamma",
            "initial_value",
            "step_limit",
            "start",
            "planning_steps",
            "threshold",
        ),
    ),
    LearnerEntry(
        "evolution",
        MDP_FAMILIES,
        "learners.evolution.mdp:MdpEvolution",
        "breeds whole policies, and looks only at their final results",
        get_shared_settings(*EVOLUTION_SETTING_NAMES, "gamma", "step_limit", "start"),
    ),
]
