"""The base class of learners that host a `Student`, for every environment family."""

from abc import abstractmethod
from typing import Self

from numpy.random import Generator

from tuirl.agents.student.base import Student
from tuirl.agents.student.code import StudentCode
from tuirl.agents.student.host import StudentHost
from tuirl.environments.base import Environment
from tuirl.errors import UsageError
from tuirl.learners.base import Learner
from tuirl.settings import Settings


class HostingLearner[W: Environment](Learner[W]):
    """Always runs uncompiled. Without `code`, the saved table can be evaluated but not trained."""

    def __init__(
        self,
        environment: W,
        settings: Settings,
        rng: Generator,
        name: str,
        code: StudentCode | None,
    ) -> None:
        super().__init__(environment, settings, rng)
        self.name = name
        self._host = code and self.create_host(code)
        self._serialized_attributes = b""
        """The student's attributes, kept serialised while no code is loaded."""

    @abstractmethod
    def create_host(self, code: StudentCode) -> StudentHost: ...

    @property
    def has_code(self) -> bool:
        return self._host is not None

    @property
    def host(self) -> StudentHost:
        if not self._host:
            file_name = self.name if self.name.endswith(".py") else "FILE.py"
            raise UsageError(
                f"a save contains no code, so further training needs {self.name}: give "
                f"--learner {file_name}, or in Python Agent.load(path, learner=...)"
            )
        return self._host

    @property
    def student(self) -> Student:
        return self.host.student

    def copy_state_from(self, other: Self) -> None:
        super().copy_state_from(other)
        self._serialized_attributes = other._serialized_attributes
        if self._host and other._host:
            self._host.copy_state_from(other._host)

    def serialize_attributes(self) -> bytes:
        """Return the attributes that the student created, serialised for a save."""
        return self._host.serialize_attributes() if self._host else self._serialized_attributes

    def restore_attributes(self, data: bytes) -> None:
        if self._host:
            self._host.restore_attributes(data)
        else:
            self._serialized_attributes = data
