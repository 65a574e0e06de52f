"""Serves the app until Ctrl-C."""

import importlib

import streamlit as st

from . import following, main, patches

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
    patches.patch_server()
    importlib.import_module("pandas")  # now, so that a first visit does not wait for it
    routes = [following.route(), *patches.page_routes(main.PAGES)]
    st.App(main.main, routes=routes).run(config=_SETTINGS | settings)
