"""The Lab's lessons: a short text for each, and the experiment that demonstrates it."""

from typing import NamedTuple

from tuirl.experiments.plan import ExperimentPlan


class LabLesson(NamedTuple):
    tab: str
    title: str
    text: str
    """At most four lines of 76 columns."""
    hint: str
    """A suggested follow-up experiment."""
    plan: ExperimentPlan


TEXTBOOK_SETTINGS = "start=start initial-value=0 step-limit=10000"

LESSONS = [
    LabLesson(
        "Patience",
        "Delayed reward and patience",
        "Door 1 pays 100 now. Door 2 pays 1 now and 1,000 two steps later, which is worth "
        "1 + 1000·γ² today. Both agents find the hoard. At γ 0.9 (A) it is worth the wait; at "
        "γ 0.2 (B) it is worth 41, so B takes the coins. Each has solved the problem it was set.",
        "Find the gamma at which the doors tie.",
        ExperimentPlan(
            "two-doors",
            "q-learning:gamma=0.9, q-learning:gamma=0.2",
            f"alpha=0.5 epsilon=0.3 epsilon-half-life=20 {TEXTBOOK_SETTINGS}",
            measure="earned",
            length="200 episodes",
            seeds="100",
        ),
    ),
    LabLesson(
        "Explore",
        "Explore or exploit",
        "An agent that never explores (A) keeps to the first door it tries, so half its runs "
        "never see the hoard. One that moves at random half the time (C) finds it at once, but "
        "keeps paying for the search. A little exploring (B) is slower, and earns more in the end.",
        "Give C an epsilon-half-life of 20, or give A an initial-value of 2000.",
        ExperimentPlan(
            "two-doors",
            "q-learning:epsilon=0, q-learning:epsilon=0.1, q-learning:epsilon=0.5",
            f"alpha=0.5 {TEXTBOOK_SETTINGS}",
            measure="earned",
            length="400 episodes",
            seeds="100",
        ),
    ),
    LabLesson(
        "Cliff",
        "On-policy against off-policy",
        "The shortest way, 13 steps, runs along a cliff. Q-learning (A) learns that way, as if "
        "it would never make a random move, and then one move in ten is random and it falls. "
        "Sarsa (B) learns what its real moves cost, keeps away from the edge, and earns more.",
        "Measure the score instead: with no random moves, A is the better.",
        ExperimentPlan(
            "maze:cliff",
            "q-learning, sarsa",
            f"alpha=0.5 epsilon=0.1 {TEXTBOOK_SETTINGS}",
            measure="earned",
            length="480 episodes",
            seeds="100",
        ),
    ),
    LabLesson(
        "Planning",
        "Planning with a learned model",
        "Only the goal pays, and without planning (A) the news travels back one cell per "
        "episode. Dyna-Q also replays remembered steps: 5 (B) or 50 (C) for each real one. They "
        "get near the 14-step route in about 5 and 3 episodes, where A needs about 25.",
        "Add prioritized-sweeping:planning-steps=5, which replays what matters first.",
        ExperimentPlan(
            "maze:dyna",
            "dyna-q:planning-steps=0, dyna-q:planning-steps=5, dyna-q:planning-steps=50",
            f"alpha=0.1 epsilon=0.1 {TEXTBOOK_SETTINGS}",
            measure="length",
            length="40 episodes",
            seeds="60",
        ),
    ),
    LabLesson(
        "Evolution",
        "Value learning against evolution",
        "All three play tic-tac-toe against a random player. Evolution (B, C) plays 100 games "
        "with each policy and keeps only the average, so moves it never made share the credit. "
        "Value learning (A) corrects each position it met, in every game, and is soon far ahead.",
        "Give evolution more time: try 2M episodes on 2 seeds.",
        ExperimentPlan(
            "tictactoe",
            "td, evolution:search=genetic, evolution:search=hill-climbing",
            "opponent=random",
            length="100k episodes",
            seeds="6",
        ),
    ),
    LabLesson(
        "Alpha",
        "A constant or a fading step size",
        "A step size that fades (B) averages luck away, but it also stops listening. Halfway, "
        "the random opponent gives way to one that takes wins and blocks threats. The habits "
        "of both now lose games, and the one with a constant step size (A) mends them sooner.",
        "Change to the perfect opponent instead.",
        ExperimentPlan(
            "tictactoe",
            "td:alpha=0.2, td:alpha=1:alpha-half-life=1000",
            "epsilon=0.02 opponent=random",
            then="opponent=short-sighted",
            measure="earned",
            length="60k episodes",
        ),
    ),
]

DEFAULT_CUSTOM_PLAN = ExperimentPlan("maze:walls", "q-learning, sarsa, dyna-q", length="20k steps")
"""The initial plan for the user's own experiments."""
