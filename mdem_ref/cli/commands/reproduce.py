"""`mdem reproduce`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from mdem_ref.base.errors import DataError, has_extra, install_hint, require_extra, warn
from mdem_ref.base.options import Option
from mdem_ref.cli.flags import Group, Java, Reading, with_flags
from mdem_ref.cli.output import Destination, check_outputs
from mdem_ref.evaluation.options import Jobs, Seed
from mdem_ref.reporting.charts import save_chart
from mdem_ref.reporting.document import Document
from mdem_ref.reporting.formats import ENDINGS, choose_format
from mdem_ref.runtime.progress import phase

_FILES = {"html": "report.html", "csv": "results.csv"}

reproduce = typer.Typer(help="Run a paper's experiment, and see what holds.", no_args_is_help=True)


@dataclass(frozen=True)
class _StudyOutput:
    """Standard output and a folder; or, as for other commands, one file named by its ending."""

    tables: Destination
    folder: Path | None

    def check(self, source: str) -> None:
        self.tables.check([source])
        if self.folder is None:
            return
        if self.folder.is_file():
            raise DataError("this is a file. Name a folder for the results.", str(self.folder))
        self.folder.mkdir(parents=True, exist_ok=True)
        check_outputs([source], *(self.folder / name for name in _FILES.values()))
        if not has_extra("report"):
            warn(f"the charts are left out. For the report extra, {install_hint('report')}.")

    def show(self, document: Document, chart_names: list[str]) -> None:
        """`chart_names` are the charts' file names, with no ending."""
        if self.folder is not None:
            for format_name, name in _FILES.items():
                Destination(format_name, self.folder / name).show(document)
            if has_extra("report"):
                for chart, name in zip(document.charts, chart_names, strict=True):
                    save_chart(chart, self.folder / f"{name}.png")
        self.tables.show(document)


def _study_output(
    format: Annotated[str | None, Option(f"One of {', '.join(ENDINGS)}.", "FORMAT")] = None,
    output: Annotated[
        Path | None,
        Option(
            "Also write report.html, results.csv and the charts to this folder. "
            "A name with a format's ending, such as paper.html, is one file.",
            "DIR",
            short="-o",
        ),
    ] = None,
) -> _StudyOutput:
    if output and any(output.suffix.lower() in endings for endings in ENDINGS.values()):
        return _StudyOutput(Destination(choose_format(format, output), output), None)
    return _StudyOutput(Destination(choose_format(format, None)), output)


@reproduce.command()
@with_flags
def mdem(
    data: Annotated[str, typer.Argument(metavar="DATA", help="Such as arff/diabetes.arff.")],
    *,
    seed: Seed = 1,
    output: Annotated[_StudyOutput, Group(_study_output)],
    reading: Reading,
    jobs: Jobs = None,
    java: Java,
) -> None:
    """The MDEM paper: 19 learners on 2, 3, 5 and 7 folds, plain and stratified."""
    from mdem_ref.data.selection import load_examples
    from mdem_ref.papers.mdem import run_mdem_paper
    from mdem_ref.papers.mdem_report import CHART_NAMES, mdem_paper_document

    require_extra("weka", "the MDEM paper's experiment")
    examples = load_examples(data, reading)
    output.check(data)
    with phase("cross-validating") as progress:
        study = run_mdem_paper(examples, seed, jobs, progress)
    output.show(mdem_paper_document(study), CHART_NAMES)
    if study.failures:
        raise typer.Exit(1)


@reproduce.command()
@with_flags
def ippm(
    data: Annotated[str, typer.Argument(metavar="DATA", help="The paper uses electricity.")],
    *,
    full: Annotated[
        bool,
        Option(
            "Scale nothing down: every row, a window of a quarter of them, and a refit after each. "
            "On electricity that takes weeks."
        ),
    ] = False,
    learners: Annotated[
        Sequence[str], Option("By default the paper's eight.", "SPEC", short="-l")
    ] = (),
    window: Annotated[
        int | None, Option("By default a quarter of the rows in use, up to 1,000.", "ROWS", least=1)
    ] = None,
    refit: Annotated[
        int | None, Option("Rows between refits. By default 100.", "N", least=1)
    ] = None,
    noise: Annotated[
        Sequence[float],
        Option("The share of labels to flip. By default 0.3.", "SHARE", least=0, below=1),
    ] = (),
    seed: Seed = 1,
    output: Annotated[_StudyOutput, Group(_study_output)],
    reading: Reading,
    jobs: Jobs = None,
    java: Java,
) -> None:
    """The IPPM paper: calibration, then eight learners in batch and on a noisy stream."""
    from mdem_ref.data.noise import Noise
    from mdem_ref.data.selection import load_examples
    from mdem_ref.papers.ippm import LEARNERS, IppmExperiment, Scale
    from mdem_ref.papers.ippm_report import CHART_NAMES, ippm_paper_document

    share = Noise.of(noise or 0.3).rate
    if not learners:
        require_extra("weka", "the IPPM paper's experiment")
    examples, scale = load_examples(data, reading), Scale(full, window, refit)
    output.check(data)
    with phase("reproducing") as progress:
        experiment = IppmExperiment(examples, scale, share, seed, jobs, progress)
        study = experiment.run(learners or LEARNERS)
    output.show(ippm_paper_document(study), CHART_NAMES)
    if study.failures:
        raise typer.Exit(1)
