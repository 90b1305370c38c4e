"""User-defined learners in plain Python. See docs/learn/classroom.md.

Student code runs only when the user names its class or file. A save contains data, never code.
"""

from tuirl.agents.student.base import Student
from tuirl.agents.student.entry import (
    create_entry_without_code,
    create_student_entry,
    is_student_spec,
)

__all__ = ["Student", "create_entry_without_code", "create_student_entry", "is_student_spec"]
