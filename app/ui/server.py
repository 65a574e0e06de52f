"""Serves the app until Ctrl-C."""

import importlib
import sys
from pathlib import Path

import streamlit as st
from streamlit import net_util

from . import following, links, main

_SETTINGS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "global.developmentMode": False,
    "logger.hideWelcomeMessage": True,
    "logger.level": "warning",
    # A full collection after each click costs more than most pages' queries.
    "runner.postScriptGC": False,
    "server.baseUrlPath": "",
    "server.enableAgentApi": False,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "server.maxUploadSize": 2048,
    "server.showEmailPrompt": False,
}


def serve(settings: dict[str, object]) -> None:
    # No setting stops Streamlit from asking a web service for this machine's address.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    # Each run that finds this folder missing puts it first on sys.path. Last, it shadows nothing.
    sys.path.append(str(Path(__file__).parent))
    for module in ("pandas", *map(links.module, links.TITLES)):
        importlib.import_module(module)  # now, so that a first visit does not wait for it
    st.App(main.main, routes=[following.route()]).run(config=_SETTINGS | settings)
