"""Figures of Sutton and Barto's second edition, as lessons with the book's run counts."""

from tuirl.experiments.plan import ExperimentPlan
from tuirl.experiments.presets.lessons import LabLesson

SAMPLE_AVERAGE_SETTINGS = "alpha=1 alpha-half-life=1 initial-value=0"
"""A step size of 1/n makes each value a sample average."""
RANDOM_WALK_SETTINGS = "start=start step-limit=1000000"
DYNA_SETTINGS = "alpha=1 epsilon=0.1 start=start initial-value=0 step-limit=10000"

FIGURES = [
    LabLesson(
        "2.2",
        "Figure 2.2: the 10-armed testbed",
        "Each run has ten new arms. A greedy agent (A) settles on the first that pays, and finds "
        "the best in about a third of the runs. Exploring one pull in ten (C) finds it soonest, "
        "but can never pull it more than 91% of the time. B is slower, and still rising.",
        "Run for 20k steps, on 200 seeds, to see B overtake C.",
        ExperimentPlan(
            "bandit",
            "q-learning",
            f"epsilon=0,0.01,0.1 {SAMPLE_AVERAGE_SETTINGS}",
            measure="earned,optimal",
            length="1000 steps",
            points="1000",
            seeds="2000",
        ),
    ),
    LabLesson(
        "2.4",
        "Figure 2.4: upper confidence bounds",
        "UCB (A) tries each arm once, and then those that are either good or uncertain. On pull "
        "11 every run takes the arm that paid most, which makes the spike. After a slow start it "
        "earns more than random exploring (B).",
        "Try a confidence of 1: the spike is less sharp.",
        ExperimentPlan(
            "bandit",
            "q-learning:exploration=ucb:confidence=2, q-learning:epsilon=0.1",
            SAMPLE_AVERAGE_SETTINGS,
            measure="earned",
            length="1000 steps",
            points="1000",
            seeds="2000",
        ),
    ),
    LabLesson(
        "5.2",
        "Figure 5.2: blackjack by Monte Carlo",
        "Each hand begins in a random state with a random action, and goes on greedily. Averaging "
        "the results finds when to hit and when to stick, with no model of the cards.",
        "Play only 500k episodes: the close decisions are still wrong.",
        ExperimentPlan(
            "blackjack",
            "monte-carlo",
            f"start=exploring epsilon=0 {SAMPLE_AVERAGE_SETTINGS}",
            length="30M episodes",
            seeds="1",
        ),
    ),
    LabLesson(
        "6.2",
        "Example 6.2: TD against Monte Carlo",
        "A walker steps left or right at random, and only the right end pays. With one action, "
        "Sarsa is TD(0). It (A to C) nears the true values sooner than Monte Carlo (D to G), whose "
        "targets carry the luck of a whole episode.",
        "Start from an initial-value of 0.",
        ExperimentPlan(
            "random-walk",
            "sarsa:alpha=0.05, sarsa:alpha=0.1, sarsa:alpha=0.15, monte-carlo:alpha=0.01, "
            "monte-carlo:alpha=0.02, monte-carlo:alpha=0.03, monte-carlo:alpha=0.04",
            f"returns=every-visit initial-value=0.5 {RANDOM_WALK_SETTINGS}",
            measure="error",
            length="100 episodes",
            points="100",
            seeds="100",
        ),
    ),
    LabLesson(
        "6.5",
        "Figure 6.5: maximization bias",
        "Going left loses 0.1 on average, but some of its ten noisy actions look good by luck, and "
        "Q-learning (A) takes their maximum. Double Q-learning (B) is not fooled. The book plots "
        "the share of left moves, which is 1 minus this.",
        "Add expected-sarsa, which suffers too.",
        ExperimentPlan(
            "max-bias",
            "q-learning, double-q",
            "alpha=0.1 epsilon=0.1 start=start initial-value=0",
            measure="optimal",
            length="300 episodes",
            points="300",
            seeds="10000",
        ),
    ),
    LabLesson(
        "7.2",
        "Figure 7.2: n-step TD",
        "On a walk of 19 states, each curve is the error over the first ten episodes for one n. "
        "Neither one step (A) nor whole episodes (J) learn best, but a few steps do.",
        "Run for 100 episodes, and smaller step sizes win.",
        ExperimentPlan(
            "random-walk:19",
            "n-step-sarsa",
            f"n-steps=1,2,4,8,16,32,64,128,256,512 initial-value=0 {RANDOM_WALK_SETTINGS}",
            across="alpha=0,0.02,0.05,0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1",
            measure="error",
            length="10 episodes",
            points="10",
            seeds="100",
        ),
    ),
    LabLesson(
        "8.4",
        "Figure 8.4: the blocking maze",
        "After 1,000 steps the short way is walled up, and a long one opens. Both agents' models "
        "are now wrong, and both earn nothing for a while. Dyna-Q+ (B) imagines a bonus for moves "
        "that it has not made lately, and finds the new way sooner.",
        "Give B a bonus of 0.01: too much curiosity has a price.",
        ExperimentPlan(
            "maze:blocking",
            "dyna-q, dyna-q:bonus=0.0001",
            f"planning-steps=10 {DYNA_SETTINGS}",
            then="world=maze:blocked at=1000",
            measure="cumulative",
            length="3000 steps",
            points="100",
            seeds="100",
        ),
    ),
    LabLesson(
        "8.5",
        "Figure 8.5: the shortcut maze",
        "After 3,000 steps a shortcut opens. Nothing goes wrong for Dyna-Q (A), so it hardly "
        "looks. Dyna-Q+ (B) goes back to the moves that it has not made lately, finds the "
        "shortcut, and from then on earns faster.",
        "Give A an epsilon of 0.3, and see if luck finds the shortcut.",
        ExperimentPlan(
            "maze:blocked",
            "dyna-q, dyna-q:bonus=0.001",
            f"planning-steps=50 {DYNA_SETTINGS}",
            then="world=maze:shortcut at=3000",
            measure="cumulative",
            length="6000 steps",
            points="100",
            seeds="100",
        ),
    ),
]
POLICY_FIGURES = {"5.2"}
"""The figures that show the learned policy instead of a learning curve."""
