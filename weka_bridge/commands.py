"""`mdem weka`: the Weka package."""

import typer

app = typer.Typer(help="Use MDEM and IPPM inside Weka.", no_args_is_help=True)
