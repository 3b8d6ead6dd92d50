"""Refusals are rare: every public table and stream goes through, with no option."""

import pytest


@pytest.mark.parametrize("folder", ["uci", "large", "business", "streams"])
def test_none_is_refused(mdem, public_data, tmp_path, folder):
    files = sorted((public_data / folder).iterdir())
    assert files
    for file in files:
        mdem("stream" if folder == "streams" else "compare", file, "-l", "mdem1")
        mdem("train", file, "-l", "mdem1", "-o", tmp_path / "model.json")
