"""The picture of a co-op run on the home screen and in the morning report."""

from typing import cast

from tuirl.agents.agent import Agent
from tuirl.environments.dungeon.coop.environment import CoopDungeon, create_daily_dungeon
from tuirl.environments.dungeon.coop.run import Run
from tuirl.gameplay.preview import Preview, describe_log
from tuirl.gameplay.profile.store import PlayerStore
from tuirl.games.dungeon.controllers.coop import history
from tuirl.games.dungeon.controllers.coop.scene import build_scene
from tuirl.learners.dungeon.coop.learner import Teammate

RENDERER = "games.dungeon.views.preview:render_coop_preview"


def build_run_preview(store: PlayerStore, environment: CoopDungeon, agent: Agent | None) -> Preview:
    """Return the latest run in `environment`, or else an entrance, as `agent` sees it."""
    learner = cast(Teammate, (agent or Agent.create(CoopDungeon())).learner)
    log = next(iter(store.list_games(1, world=environment.name, mode=history.MODE)), None)
    if log:
        run, caption = Run(log.setup["seed"], log.setup["tier"]), describe_log(log, "run")
    elif environment.seed is None:
        run, caption = Run(cast(int, create_daily_dungeon().seed)), "the gate of today's run"
    else:
        run, caption = Run(environment.seed), "the gate"
    team = learner.create_team(run, learner.human_model.copy())
    for move in log.moves if log else ():
        team.apply_move(move)
    return Preview(RENDERER, build_scene(team), caption)
