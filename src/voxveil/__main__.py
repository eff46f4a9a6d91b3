"""`python -m voxveil` is the command line."""

from voxveil.cli import main

main()
