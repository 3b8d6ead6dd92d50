"""MDEM and IPPM as their definitions read: slow, on plain lists, and exact on Fractions.

A missing value or label is None or NaN. A column of text or of True and False is nominal, and
so is a column of codes that `nominal` names. Nothing here checks its input.
"""

from .ippm import IPPM
from .mdem import MDEM

__all__ = ["IPPM", "MDEM"]
