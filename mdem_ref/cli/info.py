from mdem_ref.cli.data_options import DataFile, Reading, input_path
from mdem_ref.cli.output import Output


def info(data: DataFile, reading: Reading, output: Output) -> None:
    """Show a file's columns, missing values, class balance and warnings."""
    from mdem_ref.data.profile import profile_of
    from mdem_ref.data.reading import read_chunks
    from mdem_ref.reporting.tables.info import info_document

    output.check([input_path(data)])
    output.show(info_document(profile_of(read_chunks(data, reading), reading)))
