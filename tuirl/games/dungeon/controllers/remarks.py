"""The agent's messages during an expedition."""

from tuirl.games.dungeon.controllers.advice import DoorPolicyView
from tuirl.games.dungeon.controllers.expedition import ExpeditionController


def get_remark(controller: ExpeditionController, view: DoorPolicyView) -> str:
    has_choice = len(controller.environment.get_room(controller.human_runner.state).doors) == 2
    if has_choice and (controller.is_hint_shown or controller.is_advice_always_shown):
        return _format_advice(controller)
    if not controller.log.moves and controller.is_competitive:
        learning_note = (
            " I learn from my own steps." * controller.learner.can_learn_from_transitions
        )
        return f"Same lives, same luck. Most gold over all lives wins.{learning_note}"
    return (
        _format_race_status(controller, view)
        if controller.is_competitive
        else _describe_update(controller)
    )


def get_notice(controller: ExpeditionController) -> str:
    learner, name = controller.learner, controller.agent_name
    if learner.is_planner and learner.steps:
        return f"{name} has planned from the true map. It learns nothing here."
    if not learner.can_learn_from_transitions:
        verb = "plans from the true map" if learner.is_planner else "learns"
        return f"{name} {verb} in Watch only (tab)."
    return f"Head start: {name} has been in this dungeon before." * controller.has_head_start


def is_value_update_lagging(controller: ExpeditionController, door: int) -> bool:
    """Return whether `door` is preferred only because the other door's return is not yet
    backed up.
    """
    state, episodes = controller.human_runner.state, controller.rival_runner.episodes
    return controller.adapter.is_value_stale(state, door, episodes)


def format_tried_doors(view: DoorPolicyView) -> str:
    tried = {edge[:2] for edge in view.explored_map.edges}
    return f"{len(tried)} of {sum(len(room.doors) for room in view.dungeon.rooms)}"


def _format_advice(controller: ExpeditionController) -> str:
    if advice := controller.get_advice():
        lag_note = f" Door {2 - advice.door} paid more, but that sinks in one room at a time."
        return (
            f"Door {advice.door + 1} ★. "
            f"{advice.reason}{lag_note * is_value_update_lagging(controller, advice.door)}"
        )
    if (
        controller.is_advice_always_shown
        and controller.learner.can_learn_from_transitions
        and not controller.log.moves
    ):
        return "You choose, and I learn what each door is worth from what we find. Lead on."
    return "I have no favourite here. Your call."


def _format_race_status(controller: ExpeditionController, view: DoorPolicyView) -> str:
    """Return the agent's progress in a race without disclosing its route."""
    rival, dungeon = controller.rival_runner, controller.environment
    if rival.is_terminated:
        returns = rival.returns
        return f"That life brought me {returns[-1]:,.0f} gold. My best is {max(returns):,.0f}."
    if not rival.steps:
        tried_note = (
            f" I have tried {format_tried_doors(view)} doors."
            * controller.learner.can_learn_from_transitions
        )
        return f"Down we go again.{tried_note}"
    finds = [step for step in rival.steps if dungeon.get_room_gold(step)]
    if finds:
        room_name = dungeon.get_room(finds[-1].next_state).name
        return f"The {room_name}: {dungeon.get_room_gold(finds[-1]):+,} gold!"
    lead = round(rival.total_reward - controller.human_runner.total_reward)
    return f"I am {abs(lead):,} {'ahead' if lead > 0 else 'behind'}." if lead else "We are level."


def _describe_update(controller: ExpeditionController) -> str:
    update, steps = controller.last_update, controller.human_runner.steps
    if update is None or not steps:
        return "Lead on."
    if update.visit_count == 1:
        return f"A new door. So far I rate it {update.new_value:,.0f}."
    if round(update.new_value) == round(update.old_value):
        return f"I still rate that door {update.new_value:,.0f}."
    message = f"I rated that door {update.old_value:,.0f}, and now {update.new_value:,.0f}."
    if update.new_value > update.old_value and update.new_value > steps[-1].reward + 1:
        message += " That counts the gold I know of further on."
    return message
