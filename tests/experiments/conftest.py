import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def plugin(tmp_path_factory):
    """The environment in which the odd learners are installed."""
    site = tmp_path_factory.mktemp("site")
    (info := site / "odd_learners-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: odd-learners\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[mdem_ref.learners]\nodd = odd_learners:provider\n")
    (site / "odd_learners.py").write_bytes(Path(__file__).with_name("odd_learners.py").read_bytes())
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))}
