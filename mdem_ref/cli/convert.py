"""`mdem convert`."""

from dataclasses import replace
from typing import Annotated

import typer

from mdem_ref.cli.flags import DataFile, Reading
from mdem_ref.cli.nightly import Log
from mdem_ref.cli.output import check_outputs
from mdem_ref.jobs.options import WriteOptions


def convert(
    data: DataFile,
    output: Annotated[
        str, typer.Argument(metavar="OUT", help="The file to write, or - for standard output.")
    ],
    writing: WriteOptions,
    reading: Reading,
    log: Log,
) -> None:
    """Convert between ARFF, CSV, TSV, Excel and Parquet. A name that ends in .gz is gzipped."""
    from mdem_ref.data.names import find_class, find_column
    from mdem_ref.data.reading import read_chunks
    from mdem_ref.data.selection import announce_coded_class, with_coded_class
    from mdem_ref.data.writing import choose_format, open_writer

    check_outputs([data], output)
    format_name = choose_format(output, writing.to)
    with open_writer(output, format_name, keep_formulas=writing.keep_formulas) as write:
        for number, chunk in enumerate(read_chunks(data, replace(reading, keep_text=True))):
            target = find_class(chunk.names, reading, chunk.source)
            ignored = {find_column(chunk.names, spec) for spec in reading.ignore}
            if number == 0 and format_name == "arff":
                announce_coded_class(chunk, target)
            columns = [j for j in range(len(chunk.attributes)) if j not in ignored]
            typed = with_coded_class(chunk, target) if format_name == "arff" else chunk
            write(typed.arranged(columns) if ignored else typed)
            log.job.counts["rows"] = log.job.counts.get("rows", 0) + len(chunk)
