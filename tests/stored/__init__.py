"""Files as each release saved them. They stand for those that users have: never write one anew."""

from pathlib import Path

STORED = Path(__file__).parent
