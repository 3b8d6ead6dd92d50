"""A case is one task for MDEM or IPPM, as plain JSON. A test vector is a case with its answer."""

import json
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import Any

from . import ippm, mdem

Case = dict[str, Any]
Working = mdem.Working | ippm.Working

VECTORS = Path(__file__).with_name("vectors")
DECISIONS = {"mdem": "predicted", "ippm": "keep"}  # The field of an answer, beside "scores".


def vectors() -> list[Case]:
    """All the test vectors: MDEM's first, and for each method the paper's rules first."""
    found = [json.loads(path.read_bytes()) for path in sorted(VECTORS.glob("*.json"))]
    return sorted(found, key=lambda v: (v["algorithm"] != "mdem", v["source"] != "paper"))


def question(vector: Case) -> Case:
    """The case alone, as an implementation gets it."""
    return {k: v for k, v in vector.items() if k not in ("name", "source", "checks", "expected")}


def asked_rows(case: Case) -> list[list[Any]]:
    """The rows that an answer is about."""
    return list(case["test" if case["algorithm"] == "mdem" else "train"]["X"])


def working(case: Case) -> Iterator[Working]:
    """The reference's working for each of those rows. A label is its place in the header."""
    codes = {
        j: {label: code for code, label in enumerate(attribute["labels"])}
        for j, attribute in enumerate(case["attributes"])
        if attribute["type"] == "nominal"
    }

    def coded(X: list[list[Any]]) -> list[list[Any]]:
        return [[codes[j].get(x) if j in codes else x for j, x in enumerate(row)] for row in X]

    nominal, train = {j: len(labels) for j, labels in codes.items()}, case["train"]
    settings = case["parameters"] | {"classes": case["classes"], "nominal": nominal}
    if case["algorithm"] == "ippm":
        return ippm.IPPM(**settings).working(coded(train["X"]), train["y"])
    evolve = settings.pop("evolve")
    model = mdem.MDEM(**settings).fit(coded(train["X"]), train["y"], train["weights"])
    return model.working(coded(case["test"]["X"]), evolve)


def outcome(case: Case, row: Working) -> tuple[Any, list[float]]:
    """A row's class or verdict, and its scores."""
    scores = [float(row.scores.get(c, inf)) for c in case["classes"]]
    return getattr(row, DECISIONS[case["algorithm"]]), scores


def answer(case: Case) -> dict[str, Any]:
    """The reference's answer."""
    rows = [outcome(case, row) for row in working(case)]
    return {
        DECISIONS[case["algorithm"]]: [decision for decision, _ in rows],
        "scores": [[None if score == inf else score for score in scores] for _, scores in rows],
    }
