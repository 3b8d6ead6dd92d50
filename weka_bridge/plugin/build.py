"""Builds the Weka package: `python -m weka_bridge.plugin.build [--check]`. It needs javac.

The same sources and javac give the same bytes: entries are sorted, dated alike and not
compressed. The zip carries its sources, which is how anyone can tell that it is up to date.

Weka's package repository also wants the zip's address and a maintainer's. Only whoever publishes
it knows those, so `--url` and `--maintainer` put them into a copy.
"""

import argparse
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

from mdem_ref.base.errors import DataError, SetupError
from mdem_ref.runtime.files import check_output, replacing
from weka_bridge.jvm import weka_jars
from weka_bridge.plugin import FOLDER, JAR_NAME, ZIP

# Left out: "options" is newer compilers' notice that Java 8 is old, and "path" is about
# Weka's own manifest. Neither concerns these sources.
_JAVAC_FLAGS = ("--release", "8", "-encoding", "UTF-8", "-Xlint:all,-options,-path", "-Werror")
_COMPILER_ENTRY = "built-with.txt"
_REBUILD = "Run python -m weka_bridge.plugin.build"


def sources(folder: Path = FOLDER) -> dict[str, bytes]:
    """What the zip is made from, by entry name, with the line ends of no particular system."""
    files = [*folder.glob("*.props"), *folder.glob("src/**/*.java")]
    return {file.relative_to(folder).as_posix(): file.read_text("utf-8").encode() for file in files}


def outdated(folder: Path = FOLDER) -> list[str]:
    """The sources that were changed, added or removed since the zip was built."""
    built = _entries(ZIP.read_bytes())
    del built[JAR_NAME], built[_COMPILER_ENTRY]
    return sorted({name for name, _ in built.items() ^ sources(folder).items()})


def build(folder: Path = FOLDER) -> bytes:
    files = sources(folder)
    classpath = os.pathsep.join(map(str, weka_jars()))
    with tempfile.TemporaryDirectory() as scratch:
        java_files = sorted(str(folder / name) for name in files if name.endswith(".java"))
        _javac(*_JAVAC_FLAGS, "-proc:none", "-cp", classpath, "-d", scratch, *java_files)
        classes = {
            file.relative_to(scratch).as_posix(): file.read_bytes()
            for file in Path(scratch).rglob("*.class")
        }
    return _archive(files | {JAR_NAME: _archive(classes), _COMPILER_ENTRY: _javac("-version")})


def for_repository(package: bytes, url: str, maintainer: str) -> bytes:
    """The zip with the address that it will be downloaded from, and who looks after it."""
    if not re.fullmatch(r"https?://\S+", url):
        raise DataError(f"--url takes the web address of the zip itself, not {url!r}.")
    if not re.fullmatch(r"[^<>\r\n]+ <[^\s<>@]+@[^\s<>@]+>", maintainer):
        raise DataError(f'write --maintainer as "Name <email address>", not {maintainer!r}.')
    files = _entries(package)
    lines = files["Description.props"].decode().splitlines()
    lines = [line for line in lines if not line.startswith("Maintainer=")]
    # Java's property files have JSON's escapes.
    fields = {"Maintainer": maintainer, "PackageURL": url}
    lines += [f"{name}={json.dumps(value)[1:-1]}" for name, value in fields.items()]
    return _archive(files | {"Description.props": "\n".join([*lines, ""]).encode()})


def check() -> str:
    """Compiles the sources and compares the result with the shipped zip. Says what it found."""
    fresh, shipped = build(), ZIP.read_bytes()
    if changed := outdated():
        raise SetupError(f"{ZIP.name} is older than {', '.join(changed)}. {_REBUILD}")
    if fresh == shipped:
        return f"{ZIP.name} is exactly what its sources build."
    used, ours = (_entries(each)[_COMPILER_ENTRY].decode().strip() for each in (shipped, fresh))
    if used == ours:
        raise SetupError(f"{ZIP.name} is not what its sources build. {_REBUILD}")
    return f"{ZIP.name} holds these sources. Its classes are {used}'s, so {ours} cannot check them."


def _javac(*arguments: str) -> bytes:
    if not (program := shutil.which("javac")):
        raise SetupError("building the Weka package needs javac, from a JDK 11 or later.")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise SetupError(f"javac failed:\n{done.stdout}{done.stderr}")
    return done.stdout.encode()


def _archive(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name)  # Dated 1980.
            entry.create_system, entry.external_attr = 3, 0o100644 << 16  # Unix, rw-r--r--.
            archive.writestr(entry, files[name])
    return buffer.getvalue()


def _entries(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def main() -> None:
    parser = argparse.ArgumentParser(description=f"Build {ZIP.name} from its Java sources.")
    parser.add_argument(
        "--check", action="store_true", help="write nothing; fail on a warning or a stale zip"
    )
    publishing = parser.add_argument_group("a copy for Weka's package repository (give all three)")
    publishing.add_argument("--url", help="the address that the zip will be downloaded from")
    publishing.add_argument("--maintainer", help='as "Name <email address>"')
    publishing.add_argument("--output", "-o", type=Path, metavar="ZIP", help="where to write it")
    given = parser.parse_args()
    copy = [given.url, given.maintainer, given.output]
    if any(copy) and (given.check or not all(copy)):
        parser.error("--url, --maintainer and --output go together, and not with --check")
    try:
        if given.check:
            sys.stdout.write(f"{check()}\n")
            return
        package = build()
        if given.output:
            check_output(given.output, [ZIP])
            package = for_repository(package, given.url, given.maintainer)
        with replacing(given.output or ZIP) as stream:
            stream.write(package)
        sys.stdout.write(f"Built {given.output or ZIP}\n")
    except (DataError, SetupError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
