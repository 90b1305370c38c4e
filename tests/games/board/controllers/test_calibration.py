"""A reopened rival on a large board is rated again only if it has changed."""

import pytest

from tuirl.evaluation import rating


@pytest.fixture
def open_rival(open_controller, monkeypatch):
    """Return a function that opens Pip, and returns its rating and the number of rating matches."""
    play_match, matches = rating.play_match, []
    monkeypatch.setattr(rating, "play_match", lambda *args: matches.append(1) or play_match(*args))

    def open_and_rate(level):
        matches.clear()
        controller = open_controller("four-in-a-row", agent_name="Pip")
        controller.jobs.first_frame_shown.set()
        controller.opponent.warm_up_task.wait()
        controller.opponent.requested_level = level
        controller.opponent.measure_rating(100)()
        open_controller.close()
        return controller.opponent.current_rating, len(matches)

    return open_and_rate


def test_calibration_is_reused_until_rival_is_trained(open_rival, save_agent, repository):
    agent = save_agent("Pip", "four-in-a-row", steps=30)
    current_rating, match_count = open_rival(0.0)
    assert (current_rating.rating, match_count) == (agent.current_summary.score, 0)
    handicapped_rating, match_count = open_rival("even")
    assert handicapped_rating.is_handicapped
    assert match_count > 0
    assert open_rival("even") == (handicapped_rating, 0)

    agent.learner.run(100, 100)
    agent.save(repository.get_path("Pip"))
    current_rating, match_count = open_rival(0.0)
    assert match_count > 0
    assert current_rating.rating == agent.evaluator.compute_summary().score
    assert open_rival(0.0) == (current_rating, 0)
