"""`mdem weka`: the Weka package."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from mdem_ref.base.errors import require_extra
from mdem_ref.base.options import Option
from mdem_ref.cli.flags import Java, Reading, with_flags
from mdem_ref.cli.output import Destination, check_outputs, output_flags, tell
from mdem_ref.evaluation.options import DEFAULT_FOLDS, DEFAULT_SEED, Seed
from mdem_ref.runtime.files import replacing
from mdem_ref.runtime.progress import WAITING, phase
from weka_bridge.plugin import ZIP

app = typer.Typer(
    help="Use AutoMDEM, the label audit, MDEM and IPPM inside Weka.", no_args_is_help=True
)


@app.command()
def package(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="ZIP", help="Where to write it.")
    ] = Path(ZIP.name),
) -> None:
    """Write the package's zip, to install in your own Weka. It is tested on Weka 3.9.7."""
    check_outputs([ZIP], output)
    with replacing(output) as stream:
        stream.write(ZIP.read_bytes())
    tell(f"Wrote {output}. In Weka, open Tools > Package manager > File/URL and choose it.")


@app.command()
@with_flags
def install(
    *,
    remove: Annotated[bool, Option("Remove the package.")] = False,
    java: Java,
) -> None:
    """Install the package, offline, in WEKA_HOME or else ~/wekafiles."""
    from weka_bridge import installation

    folder = installation.installed_folder()
    if remove:
        absent = f"Nothing to remove: the package is not installed in {folder}"
        typer.echo(f"Removed {folder}" if installation.uninstall() else absent)
    else:
        done = "Installed" if installation.install() else "Already installed"
        typer.echo(f"{done} in {folder}. Weka runs its schemes.")


@app.command()
@with_flags
def explorer(
    data: Annotated[
        str | None, typer.Argument(metavar="[DATA]", help="A data file to open.")
    ] = None,
    *,
    reading: Reading,
    java: Java,
) -> None:
    """Open Weka's Explorer, installing the package first if need be."""
    require_extra("weka", "the Explorer")
    from weka_bridge.installation import data_to_open, open_window, require_display

    require_display("Explorer")
    opened = data_to_open(data, reading) if data else None
    _install_if_needed()
    tell("Opening the Explorer. AutoMDEM is under Classify > Choose > misc.")
    with phase(WAITING):
        open_window("Explorer", opened)


@app.command()
@with_flags
def experimenter(*, java: Java) -> None:
    """Open Weka's Experimenter, installing the package first if need be."""
    require_extra("weka", "the Experimenter")
    from weka_bridge.installation import open_window, require_display

    require_display("Experimenter")
    _install_if_needed()
    tell("Opening the Experimenter. Press New; AutoMDEM is under Algorithms > Add new > Choose.")
    with phase(WAITING):
        open_window("Experimenter")


def _install_if_needed() -> None:
    from weka_bridge import installation

    if not installation.is_current():
        installation.install()
        tell(f"Installed the package in {installation.installed_folder()}.")


@app.command()
@with_flags
def crosscheck(
    data: Annotated[list[str], typer.Argument(metavar="DATA", help="Data files.")],
    *,
    weka_rows: Annotated[
        int, Option("Rows for Weka's learners. 0 leaves them out.", "N", least=0)
    ] = 1000,
    learners: Annotated[
        Sequence[str],
        Option("A Weka classifier to check in place of the usual eight.", "SPEC", short="-l"),
    ] = (),
    scheme: Annotated[
        Sequence[str],
        Option("Check this scheme of the package, such as AutoMDEM, in place of all.", "NAME"),
    ] = (),
    folds: Annotated[int, Option("Folds.", "N")] = DEFAULT_FOLDS,
    seed: Seed = DEFAULT_SEED,
    output: Annotated[Destination, output_flags()],
    reading: Reading,
    java: Java,
) -> None:
    """Check that Python and Weka give the same answers. Exits 1 if not."""
    require_extra("weka", "crosscheck")
    from mdem_ref.evaluation.crossval.design import CrossValidation
    from weka_bridge.crosscheck.agreement import DataFile, crosscheck_document, file_result
    from weka_bridge.crosscheck.checks import DEFAULT_LEARNERS, Crosscheck
    from weka_bridge.crosscheck.schemes import schemes_named
    from weka_bridge.installation import private_home

    output.check(data)
    design, chosen = CrossValidation(folds=folds, seed=seed), schemes_named(scheme)
    job = Crosscheck(design, chosen, learners or DEFAULT_LEARNERS, weka_rows)
    files = [DataFile.read(path, reading) for path in dict.fromkeys(data)]
    agreements = []
    with private_home(), phase("crosschecking") as progress:
        for of_one_file in job.run(files, progress):
            tell(file_result(of_one_file))
            agreements += of_one_file
    output.show(crosscheck_document(agreements, job.method()))
    if any(agreement.problem for agreement in agreements):
        raise typer.Exit(1)
