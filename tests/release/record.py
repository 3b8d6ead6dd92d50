"""Records a release's answers: python -m tests.release.record CHECKOUT [QUESTION...]

The question `stored` writes the files in stored/ anew, except Java's. With no question named,
everything is recorded.
"""

import json
import os
import sys
import tempfile
import tomllib
from pathlib import Path

from tests.commands import in_new_process
from tests.release.matching import plain
from tests.release.questions import QUESTIONS, RECORDED
from tests.release.stored_answers import write_stored_files
from tests.release.workspace import Workspace, install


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


def main(checkout, *names):
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        release = use_release(Path(checkout).resolve(), scratch)
        (RECORDED / release).mkdir(exist_ok=True)
        for name in names:
            here = Workspace(in_new_process, Path(tempfile.mkdtemp(dir=scratch)))
            if name == "stored":
                write_stored_files(here)
            else:
                answer = laid_out(plain(QUESTIONS[name](here)))
                (RECORDED / release / f"{name}.json").write_text(answer + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
