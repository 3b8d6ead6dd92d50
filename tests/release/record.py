"""Has a release answer the questions that have no record: python -m tests.release.record CHECKOUT

It first has the release write those of its stored files that are lacking. It replaces nothing.
"""

import gzip
import json
import os
import sys
import tempfile
import tomllib
from importlib import import_module
from pathlib import Path

from tests.commands import in_this_process
from tests.release.matching import plain
from tests.release.questions import QUESTIONS, RECORDED
from tests.release.workspace import Workspace, install
from tests.stored import STORED


def use_release(checkout, scratch):
    """Puts its code and entry points ahead of what is installed, here and in child processes."""
    groups = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["entry-points"]
    lines = []
    for group, entries in groups.items():
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in entries.items())]
    install(scratch, "mdem_ref", "\n".join(lines))
    sys.path[:0] = paths = [str(checkout), str(scratch)]
    os.environ.update(PYTHONPATH=os.pathsep.join(paths), WEKA_HOME=str(scratch / "wekafiles"))
    import mdem_ref

    assert Path(mdem_ref.__file__).is_relative_to(checkout)
    return mdem_ref.__version__


def laid_out(value, depth=0):
    """JSON with a line for each row, option or parameter."""
    text, indent = json.dumps(value), "\n" + " " * (depth + 1)
    if len(text) > 100 and isinstance(value, dict):
        items = [f"{json.dumps(key)}: {laid_out(each, depth + 1)}" for key, each in value.items()]
        return "{" + indent + f",{indent}".join(items) + "}"
    if len(text) > 100 and isinstance(value, list) and isinstance(value[0], list):
        return "[" + indent + f",{indent}".join(map(json.dumps, value)) + "]"
    return text


def store(path, folder):
    """Gzips a large file."""
    as_it_is, packed = folder / path.name, folder / f"{path.name}.gz"
    if as_it_is.exists() or packed.exists():
        return
    content = path.read_bytes()
    if len(content) > 20_000:
        packed.write_bytes(gzip.compress(content, mtime=0))
    else:
        as_it_is.write_bytes(content)


def main(checkout):
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        release = use_release(Path(checkout).resolve(), scratch)

        def workspace():
            return Workspace(in_this_process, Path(tempfile.mkdtemp(dir=scratch)))

        for folder in (STORED, RECORDED):
            (folder / release).mkdir(exist_ok=True)
        writer = import_module(f"tests.release.stored_{release.replace('.', '_')}")
        for name in writer.write_files(here := workspace()):
            store(here.folder / name, STORED / release)
        for name, question in QUESTIONS.items():
            if not any(RECORDED.glob(f"*/{name}.json")):
                answer = laid_out(plain(question(workspace())))
                (RECORDED / release / f"{name}.json").write_text(answer + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
