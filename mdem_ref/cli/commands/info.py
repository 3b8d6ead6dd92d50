"""`mdem info` and `mdem convert`."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mdem_ref.base.errors import DataError
from mdem_ref.base.options import Option
from mdem_ref.batch.log import Entry
from mdem_ref.batch.options import WriteOptions
from mdem_ref.cli.flags import DataFile, DataFiles, Reading
from mdem_ref.cli.nightly import Files, Log
from mdem_ref.cli.output import SHAPING, Destination, check_outputs, output_flags
from mdem_ref.evaluation.options import NoiseOptions
from mdem_ref.reporting.document import Document


def info(
    data: DataFiles,
    reading: Reading,
    output: Annotated[Destination, output_flags(*SHAPING)],
    log: Log,
) -> None:
    """Show a file's columns, missing values, classes and warnings; or what a saved model is."""
    from mdem_ref.batch.saved import CLASSIFIERS, FILTERS, JSON, codec_of
    from mdem_ref.checks.profile import profile_of
    from mdem_ref.io.reading import read_chunks
    from mdem_ref.reporting.tables.info import info_document
    from mdem_ref.reporting.tables.saved import saved_document

    def describe(source: str, entry: Entry) -> Document:
        if source != "-" and Path(source).is_file() and (codec := codec_of(source)):
            model = (
                JSON.load(source, CLASSIFIERS + FILTERS) if codec is JSON else codec.load(source)
            )
            entry.counts = {"columns": model.schema.width}
            return saved_document(model, codec, source)
        profile = profile_of(read_chunks(source, replace(reading, keep_sparse=True)), reading)
        entry.counts = {"rows": profile.rows, "columns": len(profile.columns)}
        document = info_document(profile)
        for text in (text for table in document.tables for text in table.notes):
            if (warning := text.removeprefix("Warning: ")) != text:
                log.add_warning(f"{source}: {warning}")
        return document

    files = Files(data, log)
    output.check(files.names)
    output.show(output.tables.applied_to(files.document(describe)))


def convert(
    data: DataFile,
    output: Annotated[
        str, typer.Argument(metavar="OUT", help="The file to write, or - for standard output.")
    ],
    *,
    writing: WriteOptions,
    noise: NoiseOptions,
    flips: Annotated[
        str | None, Option("With --noise: write each flipped row's number and labels.", "FILE")
    ] = None,
    reading: Reading,
    log: Log,
) -> None:
    """Convert between ARFF, CSV, TSV, Excel and Parquet. A name that ends in .gz is gzipped."""
    from mdem_ref.batch.relabel import with_noise
    from mdem_ref.data.selection import announce_coded_class, with_coded_class
    from mdem_ref.io.dataset import Dataset
    from mdem_ref.io.formats import choose_format
    from mdem_ref.io.options import find_class, find_column
    from mdem_ref.io.reading import read_chunks
    from mdem_ref.io.writing import open_writer

    check_outputs([data, *noise.noise_files], output, flips)
    if flips and not noise.noise:
        raise DataError("--flips lists the labels that --noise flips. Add --noise 0.2.")
    format_name = choose_format(output, writing.to)
    writer = partial(open_writer, keep_formulas=writing.keep_formulas)
    reading = replace(reading, keep_text=True)
    with ExitStack() as stack:
        chunks: Iterable[Dataset]
        if noise.noise:
            noisy, flipped = with_noise(data, reading, noise)
            chunks, log.job.counts["flipped"] = [noisy], len(flipped)
            if flips:
                stack.enter_context(writer(flips, choose_format(flips, None, "csv")))(flipped)
        else:
            chunks = read_chunks(data, reading)
        write = stack.enter_context(writer(output, format_name))
        for number, chunk in enumerate(chunks):
            target = find_class(chunk.names, reading, chunk.source)
            ignored = {find_column(chunk.names, spec) for spec in reading.ignore}
            if number == 0 and format_name == "arff":
                announce_coded_class(chunk, target)
            columns = [j for j in range(len(chunk.attributes)) if j not in ignored]
            typed = with_coded_class(chunk, target) if format_name == "arff" else chunk
            write(typed.arranged(columns) if ignored else typed)
            log.job.counts["rows"] = log.job.counts.get("rows", 0) + len(chunk)
