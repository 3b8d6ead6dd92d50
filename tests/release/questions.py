"""Every question, by name. A question takes a Workspace, and returns what it was told."""

from tests.release import (
    command_answers,
    offers,
    python_answers,
    stored_answers,
    third_party_answers,
)
from tests.release.workspace import HERE

QUESTIONS = {
    question.__name__: question
    for module in (offers, command_answers, python_answers, third_party_answers, stored_answers)
    for question in module.QUESTIONS
}


def record_path(name):
    return HERE / "recorded" / f"{name}.json"
