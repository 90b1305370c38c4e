"""An experiment as the text fields of the Lab's form, convertible to an `Experiment` or a shell
command.
"""

import shlex
from dataclasses import dataclass

from tuirl.agents.specs import parse_assignments
from tuirl.errors import UsageError
from tuirl.experiments.experiment import Experiment, design_experiment


@dataclass(frozen=True)
class ExperimentPlan:
    world: str
    learners: str
    settings: str = ""
    """A setting with comma-separated values is varied."""
    across: str = ""
    then: str = ""
    """May include `at=N`."""
    measure: str = "score"
    length: str = ""
    points: str = ""
    seeds: str = "20"

    def create_experiment(self, first_seed: int = 0) -> Experiment:
        settings, then = (
            parse_assignments(self.settings.split()),
            parse_assignments(self.then.split()),
        )
        unit, length = self._parse_length()
        return design_experiment(
            self.world,
            self.learners,
            seeds=self.seeds,
            seed=first_seed,
            steps=length if unit == "steps" else None,
            episodes=length if unit == "episodes" else None,
            measure=self.measure,
            points=self.points or None,
            vary={name: value for name, value in settings.items() if "," in value},
            across=parse_assignments(self.across.split()),
            at=then.pop("at", None),
            then=then,
            settings={name: value for name, value in settings.items() if "," not in value},
        )

    def format_command(self) -> str:
        """Return the `tuirl compare` command that runs this experiment."""
        unit, length = self._parse_length()
        arguments = ["tuirl", "compare", self.world]
        arguments += [f"--learners={self.learners.replace(', ', ',')}"] * bool(self.learners)
        arguments += [
            f"--{'vary=' * (',' in assignment)}{assignment}" for assignment in self.settings.split()
        ]
        arguments += [f"--across={assignment}" for assignment in self.across.split()]
        arguments += [
            f"--{'then=' * (assignment[:3] != 'at=')}{assignment}"
            for assignment in self.then.split()
        ]
        arguments += [f"--{unit}={length}"] * bool(length)
        for name in ("measure", "points", "seeds"):
            if (value := getattr(self, name)) != getattr(ExperimentPlan, name):
                arguments.append(f"--{name}={value}")
        return shlex.join(arguments)

    def _parse_length(self) -> tuple[str, str]:
        number, _, unit = self.length.strip().rpartition(" ")
        if unit and not (number and unit in ("steps", "episodes")):
            raise UsageError(f"write a length as 500 episodes or 50k steps, not {self.length!r}")
        return unit, number
