"""`mdem verify`."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from mdem_ref.base.errors import DataError, note, plural
from mdem_ref.base.options import Option
from mdem_ref.cli.flags import Reading
from mdem_ref.cli.output import Destination, check_outputs, output_flags, tell
from mdem_ref.io.options import ReadOptions
from mdem_ref.reporting.document import Document
from mdem_ref.runtime.files import write_text
from mdem_ref.runtime.progress import phase


def verify(
    data: Annotated[
        str | None, typer.Argument(metavar="[DATA]", help="Your own rows, in place of the vectors.")
    ] = None,
    answers: Annotated[
        str | None, typer.Argument(metavar="[ANSWERS]", help="Your answers for them: JSON or CSV.")
    ] = None,
    *,
    command: Annotated[
        str | None, Option("Your program. It reads a case, and prints its answer, as JSON.", "CMD")
    ] = None,
    timeout: Annotated[float, Option("The time for each case.", "SECONDS", above=0)] = 10,
    only: Annotated[
        Sequence[str], Option("Just the vectors with this in their name.", "NAME")
    ] = (),
    vectors: Annotated[Path | None, Option("Write the vectors to this folder.", "DIR")] = None,
    learner: Annotated[
        str | None,
        Option('For DATA: MDEM, as in mdem2 or "mdem2 evolve=true".', "SPEC", short="-l"),
    ] = None,
    filter: Annotated[
        str | None, Option('For DATA: IPPM, as in local or "global window=20".', "SPEC")
    ] = None,
    row: Annotated[int | None, Option("Show the working of this row.", "N", least=1)] = None,
    output: Annotated[Destination, output_flags()],
    reading: Reading,
) -> None:
    """Check your own MDEM or IPPM against the exact reference. Exits 1 if it differs."""
    from mdem_ref.reference.verification.answers import run_command
    from mdem_ref.reference.verification.own_data import read_answers
    from mdem_ref.reference.verification.report import Verification
    from mdem_ref.reference.verification.run import check, chosen_vectors, examine

    output.check([data, answers])
    if data and (only or vectors):
        raise DataError("--only and --vectors are for the test vectors. Leave them out, or DATA.")
    if not data and (learner or filter):
        raise DataError("-l and --filter are for DATA. To choose vectors, use --only.")
    if command and answers:
        raise DataError("give ANSWERS or --command, not both.")
    if not (command or answers or vectors or row):
        raise DataError(
            "give --command CMD to check a program, DATA ANSWERS to check its answers, "
            "--row N for a row's working, or --vectors DIR for the test vectors."
        )
    cases = [_own_case(data, learner, filter, reading)] if data else chosen_vectors(only)
    if vectors:
        _write_vectors([case["name"] for case in cases], vectors)
    shown = _working(cases, row) if row else None
    findings = []
    with phase("verifying") as progress:
        if answers:
            given = read_answers(answers, cases[0])
            if given[0].scores is None:
                note("it has no scores, in which most bugs show. The rest is checked.", answers)
            findings.append(check(cases[0], given, progress))
        for case in cases if command else ():
            findings.append(examine(case, partial(run_command, str(command), timeout)))
            progress(len(findings), len(cases))
    if findings:
        result = Verification(findings)
        report = result.document()
        tables = [*(shown.tables if shown else ()), *report.tables]
        output.show(Document(report.title, tables, report.records))
        raise typer.Exit(0 if result.ok else 1)
    if shown:
        output.show(shown)


def _own_case(
    data: str, learner: str | None, filter: str | None, reading: ReadOptions
) -> dict[str, Any]:
    from mdem_ref.reference.verification.own_data import case_of, ippm_parameters, mdem_parameters

    if learner and not filter:
        return case_of(data, mdem_parameters(learner), reading)
    if filter and not learner:
        return case_of(data, ippm_parameters(filter), reading)
    raise DataError(
        "name one method for DATA: MDEM, as in -l mdem2, or IPPM, as in --filter local."
    )


def _write_vectors(names: Sequence[str], folder: Path) -> None:
    from mdem_ref.reference.cases import VECTORS

    folder.mkdir(parents=True, exist_ok=True)
    for file in (f"{name}.json" for name in names):
        check_outputs([], folder / file)
        write_text(folder / file, (VECTORS / file).read_text("utf-8"))
    tell(f"Wrote {plural(len(names), 'vector')} to {folder}.")


def _working(cases: Sequence[dict[str, Any]], number: int) -> Document:
    from mdem_ref.reference.cases import asked_rows, working
    from mdem_ref.reference.verification.report import working_tables

    if len(cases) > 1:
        raise DataError("--row needs DATA, or the name of one vector in --only.")
    (case,) = cases
    if number > (count := len(asked_rows(case))):
        raise DataError(f"there is no row {number:,}: it has {plural(count, 'row')}.", case["name"])
    tables = working_tables(case, number - 1, next(islice(working(case), number - 1, None)))
    records = [dict(zip(t.header, line, strict=True)) for t in tables for line in t.rows]
    return Document("Working", tables, records)
