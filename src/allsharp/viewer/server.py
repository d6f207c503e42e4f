"""Listening on the loopback interface."""

import errno
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable

import uvicorn

from allsharp.base.workers import Workers
from allsharp.errors import UnavailableError
from allsharp.viewer.guard import Guard
from allsharp.viewer.presence import Presence
from allsharp.viewer.routes import application
from allsharp.viewer.session import Session

_LOOPBACK = "127.0.0.1"


def serve(
    session: Session,
    *,
    port: int = 0,
    browser: bool = True,
    end_with_page: bool = False,
    listening: Callable[[str], None],
) -> None:
    """Serve until interrupted or, if so asked, until the last page has closed.

    `listening` is given the address once it can be opened.
    """
    # Requests have threads of their own, so OpenCV and BLAS must start none.
    with _listen(port) as listener, Workers(1):
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        presence = Presence(lambda: server.should_exit)
        guard = Guard(application(session, token, presence), port, token)
        config = uvicorn.Config(
            guard,
            log_config=None,
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=5,
            # The usual loop on Windows logs a traceback when the browser drops a connection.
            loop="asyncio:SelectorEventLoop",
        )
        server: uvicorn.Server = uvicorn.Server(config)

        def end() -> None:
            presence.wait_until_deserted(lambda: session.jobs.is_writing)
            server.should_exit = True

        if end_with_page:
            threading.Thread(target=end, daemon=True).start()
        try:
            session.start()  # the stacking and the browser start side by side
            listening(f"http://{_LOOPBACK}:{port}/{token}/")
            if browser:
                address = f"http://{_LOOPBACK}:{port}/{guard.ticket()}"
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
            server.run([listener])
        finally:
            session.jobs.close()


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        problem = "is in use" if error.errno == errno.EADDRINUSE else "may not be used"
        raise UnavailableError(
            f"port {port} {problem}; choose another with --port, or leave that out"
        ) from error
    # Connections inherit this. Without it, each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
