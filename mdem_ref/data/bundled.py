"""The example datasets, which `arff/NAME` names from any folder."""

from pathlib import Path

from mdem_ref.core.errors import note
from mdem_ref.core.files import StrPath


def examples_folder() -> Path:
    """Inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "arff" if (package / "arff").is_dir() else package.parent / "arff"


def locate(path: StrPath) -> Path:
    """`path`, or the bundled example if `path` is `arff/NAME` and does not exist."""
    given = Path(path)
    if given.parent == Path("arff") and given.suffix in (".arff", ".csv") and not given.exists():
        example = examples_folder() / given.name
        if example.is_file():
            note("there is no such file here, so the bundled example is used.", str(path))
            return example
    return given
