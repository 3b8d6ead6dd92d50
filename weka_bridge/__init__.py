"""Weka for mdem-ref: its learners, and MDEM and IPPM as a Weka package."""
