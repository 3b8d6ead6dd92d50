"""Makes the jobs read a file in small chunks."""

from mdem_ref.io.reading import read_chunks


def in_chunks_of(rows, patch):
    def reader(source, options, _):
        return read_chunks(source, options, rows)

    patch.setattr("mdem_ref.data.matching.read_chunks", reader)
