"""Loading of a `Student` subclass."""

from pathlib import Path
from typing import NamedTuple

from tuirl.agents.student.base import Student
from tuirl.errors import UsageError
from tuirl.user_code.source import UserSource, load_subclass


class StudentCode(NamedTuple):
    student_class: type[Student]
    source: UserSource

    @property
    def name(self) -> str:
        """The file name, or the class name if a class was passed."""
        return self.source.name

    @classmethod
    def from_class(cls, student_class: type) -> StudentCode:
        if not issubclass(student_class, Student):
            raise UsageError(f"learner must be a subclass of tuirl.Student, not {student_class}")
        return cls(student_class, UserSource.from_class(student_class, Student))

    @classmethod
    def from_file(cls, path: Path) -> StudentCode:
        """Execute the file at `path` and return the single `Student` subclass that it defines."""
        try:
            path.open("rb").close()
        except OSError, ValueError:
            raise UsageError(f"there is no learner file {path}") from None
        return cls(*load_subclass(path, Student))
