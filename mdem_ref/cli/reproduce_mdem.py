"""`mdem reproduce mdem`."""

from typing import Annotated

import typer

from mdem_ref.cli import options
from mdem_ref.cli.console import progress_bar
from mdem_ref.cli.data_options import Reading
from mdem_ref.cli.folder_output import FolderOutput
from mdem_ref.cli.java_options import Java
from mdem_ref.core.errors import require_extra


def mdem(
    data: Annotated[str, typer.Argument(metavar="DATA", help="Such as arff/diabetes.arff.")],
    *,
    seed: options.Seed = 1,
    output: FolderOutput,
    reading: Reading,
    jobs: options.Jobs = None,
    java: Java,
) -> None:
    """The MDEM paper: 19 learners on 2, 3, 5 and 7 folds, plain and stratified."""
    from mdem_ref.data.selection import load_examples
    from mdem_ref.papers.mdem.experiment import run_mdem_paper
    from mdem_ref.papers.mdem.report import CHART_NAMES, mdem_paper_document

    require_extra("weka", "the MDEM paper's experiment")
    examples = load_examples(data, reading)
    output.check(data)
    with progress_bar("Cross-validating") as progress:
        study = run_mdem_paper(examples, seed, jobs, progress)
    output.show(mdem_paper_document(study), CHART_NAMES)
    if study.failures:
        raise typer.Exit(1)
