"""Every question, by name. A question takes a Workspace, and returns what it was told."""

from tests.release import (
    batch_answers,
    command_answers,
    evaluation_answers,
    offers,
    python_answers,
    stored_0_1_0,
    stored_0_2_0,
    third_party_answers,
)
from tests.release.workspace import HERE

MODULES = (
    offers,
    command_answers,
    evaluation_answers,
    batch_answers,
    python_answers,
    third_party_answers,
    stored_0_1_0,
    stored_0_2_0,
)
QUESTIONS = {question.__name__: question for module in MODULES for question in module.QUESTIONS}
RECORDED = HERE / "recorded"  # A folder for each release, with a file for each question.
