"""`mdem reproduce ippm`."""

from typing import Annotated

import typer

from mdem_ref.cli import options
from mdem_ref.cli.console import progress_bar
from mdem_ref.cli.data_options import Reading
from mdem_ref.cli.folder_output import FolderOutput
from mdem_ref.cli.java_options import Java
from mdem_ref.core.errors import require_extra


def ippm(
    data: Annotated[str, typer.Argument(metavar="DATA", help="The paper uses electricity.")],
    *,
    full: Annotated[
        bool,
        typer.Option(
            "--full",
            help="Scale nothing down: every row, a window of a quarter of them, and a refit after "
            "each. On electricity that takes weeks.",
        ),
    ] = False,
    learners: Annotated[
        list[str] | None,
        typer.Option(
            "--learner", "-l", metavar="SPEC", help="Repeatable. By default the paper's eight."
        ),
    ] = None,
    window: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="ROWS", help="By default a quarter of the rows in use, up to 1,000."
        ),
    ] = None,
    refit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Rows between refits. By default 100.")
    ] = None,
    noise: options.Noise = 0.3,
    seed: options.Seed = 1,
    output: FolderOutput,
    reading: Reading,
    jobs: options.Jobs = None,
    java: Java,
) -> None:
    """The IPPM paper: calibration, then eight learners in batch and on a noisy stream."""
    from mdem_ref.data.selection import load_examples
    from mdem_ref.papers.ippm.experiment import LEARNERS, run_ippm_paper
    from mdem_ref.papers.ippm.report import CHART_NAMES, ippm_paper_document
    from mdem_ref.papers.ippm.scale import Scale

    if not learners:
        require_extra("weka", "the IPPM paper's experiment")
    examples, scale = load_examples(data, reading), Scale(full, window, refit)
    output.check(data)
    with progress_bar("Reproducing") as progress:
        study = run_ippm_paper(
            examples,
            learners or LEARNERS,
            scale,
            noise=noise,
            seed=seed,
            jobs=jobs,
            progress=progress,
        )
    output.show(ippm_paper_document(study), CHART_NAMES)
    if study.failures:
        raise typer.Exit(1)
