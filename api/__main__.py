"""`python -m opledger`, the same as the `opledger` command."""

import importlib

# By name, as the API does not otherwise depend on the app.
importlib.import_module("opledger.app.cli").main()
