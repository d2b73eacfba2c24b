"""Listen on loopback, and serve the pages until Ctrl-C."""

import os
import socket
import webbrowser
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread

import uvicorn

from kata import KataError
from kata_plugins.ui.access import Access
from kata_plugins.ui.site import Site


def serve(root: Path, port: int, announce: Callable[[str], None], *, open_browser: bool) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        problem = f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}."
        raise KataError(problem, "Choose another, or leave out --port.", code="port") from None
    # Or each small reply would wait 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    site = Site(root)
    access = Access(site.app, listener.getsockname()[1])
    announce(access.address())
    if open_browser:
        # Other programs can read a browser's command line, so the token on it works only once.
        Thread(target=webbrowser.open, args=[access.address(once=True)], daemon=True).start()
    # An access log would hold the token.
    config = uvicorn.Config(
        access, access_log=False, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=2
    )
    with listener, suppress(KeyboardInterrupt), closing(site):
        uvicorn.Server(config).run([listener])
