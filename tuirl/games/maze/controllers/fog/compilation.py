"""Compile the fog maze kernels in the background, while the interpreter runs the first moves."""

from tuirl.environments.maze.fog.generator import generate_level_course
from tuirl.gameplay.jobs import JobScheduler
from tuirl.learners.maze.model import GroundModel
from tuirl.learners.maze.navigator import Navigator, choose_action, record_steps
from tuirl.learners.maze.planner import DEFAULT_TOLERANCE, plan_action


class BackgroundCompiler:
    def __init__(self, jobs: JobScheduler) -> None:
        self.is_finished = False
        jobs.submit_background(self._compile_kernels)

    def choose_action(self, navigator: Navigator) -> int:
        """Return the action of `navigator`, from the compiled kernel if that is ready."""
        return int(choose_action(compiled=self.is_finished)(navigator))

    def _compile_kernels(self) -> None:
        course = generate_level_course(1, 0)
        navigator = Navigator.create(GroundModel.create_empty(), course.create_runner(), 0, 0)
        choose_action(compiled=True)(navigator)
        plan_action(compiled=True)(navigator.planner, DEFAULT_TOLERANCE, 0.0)
        record_steps(course, navigator, 0)
        self.is_finished = True
