"""The `ui` command: serves the Streamlit app."""

import errno
import ipaddress
import os
import socket
import threading
import time
import webbrowser
from contextlib import suppress
from urllib.parse import urlencode

import click

from ...api import OpledgerError
from ...api.workbench import Workbench
from . import options
from .output import say


@click.command()
@click.argument("run", required=False)
@click.option(
    "--port", metavar="PORT", type=click.IntRange(1, 65535), default=8501, help="Default: 8501."
)
@click.option(
    "--host", metavar="HOST", default="127.0.0.1", help="Where to listen. Default: 127.0.0.1."
)
@click.option("--read-only", is_flag=True, help="Allow no uploads and no edits.")
@click.option("--no-browser", is_flag=True, help="Only print the URL.")
@options.with_ledger
def ui(
    ledger: Workbench, run: str | None, port: int, host: str, read_only: bool, no_browser: bool
) -> None:
    """Explore, compare and query runs in a browser.

    With RUN, it opens on that run's overview.

    Example: opledger ui latest --port 8600
    """
    ledger.resolve([])  # refuses a file that is no warehouse
    read_only = read_only or ledger.is_lake
    opened = None if run is None else ledger.run(run)
    address = _free_address(host, port)
    if not address.is_loopback:
        may = "read every run" if read_only else "read, add and change runs"
        advice = "" if read_only else " --read-only prevents changes."
        say(f"The app has no login: anyone who can reach {host}:{port} can {may}.{advice}")
    near = str(address)
    if address.is_unspecified:
        near = "127.0.0.1" if address.version == 4 else "::1"

    from ..ui import links, server, state

    page = "ops?" + urlencode({"run": links.reference(opened)}) if opened else ""
    url = f"http://{f'[{near}]' if ':' in near else near}:{port}/{page}"
    os.environ["OPLEDGER_DB"] = str(ledger.path)
    os.environ[state.READ_ONLY_VARIABLE] = "1" if read_only else ""
    settings: dict[str, object] = {"server.address": str(address), "server.port": port}
    if address.is_loopback:
        # Otherwise a web site could point its own name at this machine and read the app.
        settings["server.allowedHosts"] = ["localhost", "127.0.0.1", "::1", near, host]
    threading.Thread(target=_announce, args=(near, port, url, no_browser), daemon=True).start()
    with suppress(KeyboardInterrupt):  # the usual way to stop
        server.serve(settings)


def _free_address(host: str, port: int) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    try:
        family, *_, where = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        with socket.create_server(where, family=family):
            return ipaddress.ip_address(where[0])
    except (OSError, UnicodeError) as error:
        code = getattr(error, "errno", None)
        if code == errno.EADDRINUSE:
            raise OpledgerError(f"Port {port} is in use. Choose another with --port.") from error
        raise OpledgerError(f"The app cannot listen on {host}:{port}: {error}") from error


def _announce(host: str, port: int, url: str, no_browser: bool) -> None:
    """Prints the URL once it answers."""
    while True:
        try:
            socket.create_connection((host, port), timeout=1).close()
            break
        except OSError:
            time.sleep(0.05)
    click.echo(url)
    say("Press Ctrl-C to stop.")
    # With no display, a text browser would take over the terminal.
    if not no_browser and ("SSH_CONNECTION" not in os.environ or "DISPLAY" in os.environ):
        webbrowser.open(url)
