"""MDEM and IPPM as their definitions read."""
