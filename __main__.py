"""`python -m opledger`, the same as the `opledger` command."""

from .app.cli import main

main()
