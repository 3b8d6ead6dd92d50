"""`mdem reproduce`."""

import typer

from mdem_ref.cli.groups import with_groups
from mdem_ref.cli.reproduce_ippm import ippm
from mdem_ref.cli.reproduce_mdem import mdem

reproduce = typer.Typer(help="Run a paper's experiment, and see what holds.", no_args_is_help=True)
reproduce.command("mdem")(with_groups(mdem))
reproduce.command("ippm")(with_groups(ippm))
