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
RECORDED = HERE / "recorded"  # A folder for each release, with a file for each question.
