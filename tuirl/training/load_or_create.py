"""Resolve a training request to a new agent, or to a saved agent that is compatible with it."""

from pathlib import Path

from tuirl import registry
from tuirl.agents.agent import Agent
from tuirl.agents.specs import split_spec
from tuirl.environments.base import Environment
from tuirl.errors import UsageError
from tuirl.repository.names import get_default_name
from tuirl.repository.repository import AgentRepository, SaveLock
from tuirl.settings import Settings, parse_settings
from tuirl.training.report import get_run_status, list_trained_entries


def get_default_agent_name(environment: Environment, learner: str | None) -> str:
    if student_spec := get_student_spec(learner):
        return get_default_name(environment.name, Path(split_spec(student_spec)[0]).stem)
    return get_default_name(
        environment.resolve_for_seed(0).name,
        registry.find_learner(learner, environment.family, environment.name).name,
    )


def get_student_spec(learner: str | None) -> str | None:
    """Return `learner` if it names a student's .py file, and otherwise None."""
    return learner if learner and split_spec(learner)[0].endswith(".py") else None


def load_or_create_agent(
    save_lock: SaveLock,
    environment: Environment,
    learner: str | None,
    seed: int | None,
    settings: Settings,
) -> Agent:
    if not save_lock.has_save:
        return Agent.create(environment, learner, seed, **settings)
    agent = load_agent(save_lock, learner)
    agent_environment = environment.resolve_for_seed(0)
    is_variant = agent_environment != environment and agent.world.name == agent_environment.name
    if agent.world != environment and not is_variant:
        saved_environment_name = (
            "another version of " * (agent.world.name == environment.name) + agent.world.name
        )
        raise _create_resume_error(
            save_lock, f"the saved world is {saved_environment_name}, not {environment.name}"
        )
    if seed not in (None, agent.seed):
        seed_description = (
            "the saved seed is unset" if agent.seed is None else f"the saved seed is {agent.seed}"
        )
        raise _create_resume_error(save_lock, f"{seed_description}, not {seed}")
    apply_setting_overrides(save_lock, agent, learner, settings)
    return agent


def load_agent(save_lock: SaveLock, learner: str | None) -> Agent:
    agent = save_lock.load()
    if agent.is_student and get_student_spec(learner):
        return save_lock.load(learner)
    if learner not in (None, agent.entry.name):
        if not get_student_spec(learner):
            registry.find_learner(learner, agent.world.family, agent.world.name)
        raise _create_resume_error(
            save_lock, f"the saved learner is {agent.entry.name}, not {learner}"
        )
    return agent


def apply_setting_overrides(
    save_lock: SaveLock, agent: Agent, learner: str | None, settings: Settings
) -> None:
    """Apply `settings`, and any in a `learner` spec such as `mine.py:kappa=2`, and report the
    changes.

    Raises UsageError if a setting is immutable.
    """
    settings = split_spec(get_student_spec(learner) or "")[1] | settings
    parse_settings(settings, agent.entry.settings, agent.entry.name)
    try:
        changes = agent.configure(**settings)
    except UsageError as error:
        raise _create_resume_error(save_lock, str(error)) from None
    if changes:
        save_lock.repository.notify(f"{save_lock.name}: {'; '.join(changes)}")


def find_resumable_agent(repository: AgentRepository) -> str:
    """Return the name of the most recently trained agent, preferring an interrupted run as
    timestamps can be wrong.
    """
    listing = repository.list_agents()
    for problem in listing.errors.values():
        repository.notify(problem)
    if entries := list_trained_entries(listing.entries):
        return min(entries, key=lambda entry: get_run_status(entry) != "interrupted").name
    raise UsageError(
        f"nothing in {repository.directory} has been trained yet; start with tuirl train"
    )


def _create_resume_error(save_lock: SaveLock, reason: str) -> UsageError:
    return UsageError(
        f"cannot continue {save_lock.name!r}: {reason}; for a new agent, add --agent NEW"
    )
