"""The page's server. Only its own page may talk to it.

It listens on the loopback address. The Host header stops a foreign name that resolves there, Origin and Sec-Fetch-Site
stop other sites' scripts, and the secret in the address stops this machine's other users.
"""

from __future__ import annotations

import contextlib
import json
import os
import secrets
import socketserver
import sys
import threading
import traceback
import webbrowser
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib import resources
from typing import Any

from bizsem.base.diagnostics import BizsemError, printable, usage_error
from bizsem.base.files import os_reason
from bizsem.clarify.web.page import Page

_MOST_BYTES = 1_000_000
_SCRIPTS = ("page.js", "session.js", "questions.js", "entry.js", "rescue.js", "preview.js", "dom.js")
_FILES = {"": ("page.html", "text/html"), "page.css": ("page.css", "text/css")}
_FILES |= {name: (name, "text/javascript") for name in _SCRIPTS}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Server(socketserver.ThreadingTCPServer):
    """Threads, since browsers open connections that they leave idle. One request computes at a time."""

    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there, it would let another program take the port

    def __init__(self, page: Page, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise usage_error(f"cannot listen on port {port}: {os_reason(error)}", "leave --port out") from None
        self.page, self.secret, self.turn = page, secrets.token_urlsafe(16), threading.Lock()
        port = self.server_address[1]
        self.hosts = [name + f":{port}" * (port != 80) for name in ("127.0.0.1", "localhost")]
        self.url = f"http://{self.hosts[0]}/{self.secret}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # else the browser only went away
            super().handle_error(request, client_address)


def serve(page: Page, port: int, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C."""
    with Server(page, port) as server, contextlib.suppress(KeyboardInterrupt):
        announce(server.url)
        has_desktop = sys.platform in ("darwin", "win32") or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
        if has_desktop and sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        try:
            server.serve_forever()
        finally:
            server.turn.acquire()  # a save that is under way ends first


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 60

    def log_message(self, format: str, *arguments: Any) -> None:
        pass

    def do_GET(self) -> None:
        if (route := self._route()) in _FILES:
            name, kind = _FILES[route]
            self._reply(HTTPStatus.OK, kind, (resources.files(__package__) / name).read_bytes())
        elif route is not None:
            self._refuse(HTTPStatus.NOT_FOUND, "there is no such page")

    def do_POST(self) -> None:
        if (route := self._route()) is None:
            return
        action = {"view": self.server.page.view, "save": self.server.page.save}.get(route)
        length = self.headers.get("Content-Length", "")
        if action is None:
            self._refuse(HTTPStatus.NOT_FOUND, "there is no such page")
        elif self.headers.get_content_type() != "application/json":
            self._refuse(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "the request is not JSON")
        elif not (length.isdecimal() and len(length) < 9 and int(length) <= _MOST_BYTES):
            self._refuse(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a request states its length, up to {_MOST_BYTES:,} bytes"
            )
        else:
            self._carry_out(action, self.rfile.read(int(length)))

    def _carry_out(self, action: Callable[[Any], object], body: bytes) -> None:
        try:
            asked = json.loads(body)
        except (ValueError, RecursionError):
            return self._refuse(HTTPStatus.BAD_REQUEST, "the request is not JSON")
        try:
            with self.server.turn:
                answer = json.dumps(action(asked))
        except BizsemError as error:
            return self._refuse(HTTPStatus.BAD_REQUEST, error.diagnostics[0].summary())
        except Exception:
            print(printable(traceback.format_exc()), file=sys.stderr)
            return self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, "this is a bug in bizsem; the terminal shows where")
        return self._reply(HTTPStatus.OK, "application/json", answer.encode())

    def _route(self) -> str | None:
        """The path after the secret, or None once the request has been refused."""
        host, origin = self.headers.get("Host"), self.headers.get("Origin")
        is_own = host in self.server.hosts and origin in (None, f"http://{host}")
        secret, slash, route = self.path.partition("?")[0].removeprefix("/").partition("/")
        if not is_own or self.headers.get("Sec-Fetch-Site") not in (None, "none", "same-origin"):
            self._refuse(HTTPStatus.FORBIDDEN, "only the page itself may ask")
        elif not (slash and secrets.compare_digest(secret.encode(), self.server.secret.encode())):
            self._refuse(HTTPStatus.FORBIDDEN, "open the whole address that bizsem printed")
        else:
            return route
        return None

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._reply(status, "application/json", json.dumps({"error": message}).encode())

    def _reply(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        for name, value in {**_HEADERS, "Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
