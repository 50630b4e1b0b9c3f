"""Loopback stand-ins for what is around a Space: its proxy, its framing page and its sign-in."""

import json
import socket
import threading
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

# What Hugging Face's page allows the frame that holds a Space, as far as the app needs it.
SANDBOX = "allow-downloads allow-forms allow-modals allow-popups allow-same-origin allow-scripts"


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.root = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def answer(self, status, body="", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body.encode())

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def log_message(self, *_):
        pass


class Proxy(_Server):
    """Serves the app at `url`, under a prefix, and a page of another site that frames it."""

    def __init__(self, port, prefix="/spaces/someone/lantern"):
        super().__init__(_Relay)
        self.port, self.prefix = port, prefix
        self.url = f"{self.root}{prefix}/"
        self.framed = f"http://localhost:{self.server_port}/framed"
        self.is_down, self.sockets, self.outside_prefix = False, set(), []

    def cut(self):
        """Break every connection, and refuse new ones until `is_down` is cleared."""
        self.is_down = True
        for connection in list(self.sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Relay(_Handler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        proxy, self.close_connection = self.server, True
        if self.path == "/framed":
            style = "position:fixed;inset:0;width:100%;height:100%;border:0"
            frame = f'<iframe src="{proxy.url}" sandbox="{SANDBOX}" style="{style}"></iframe>'
            self.answer(200, frame, Content_Type="text/html", Connection="close")
        elif not self.path.startswith(proxy.prefix):
            proxy.outside_prefix.append(self.path)
            self.answer(404, Connection="close")
        elif not proxy.is_down:
            proxy.sockets.add(self.connection)
            app = HTTPConnection("127.0.0.1", proxy.port)
            with suppress(OSError, HTTPException):
                self._relay(app)
            app.close()
            proxy.sockets.discard(self.connection)

    do_POST = do_GET

    def _relay(self, app):
        path = self.path.removeprefix(self.server.prefix) or "/"
        app.request(self.command, path, self.body() or None, dict(self.headers))
        response = app.getresponse()
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Connection", "close")
        self.end_headers()
        while chunk := response.read1(2**16):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")


class SignIn(_Server):
    """An OAuth provider that signs everyone in at once, with `token`."""

    def __init__(self, token):
        super().__init__(_Provider)
        self.token = token


class _Provider(_Handler):
    def do_GET(self):
        root, address = self.server.root, urlsplit(self.path)
        if address.path == "/authorize":
            asked = {name: values[0] for name, values in parse_qs(address.query).items()}
            back = urlencode({"code": "code", "state": asked["state"]})
            self.answer(302, Location=f"{asked['redirect_uri']}&{back}")
        else:
            self._json(
                issuer=root,
                authorization_endpoint=f"{root}/authorize",
                token_endpoint=f"{root}/token",
            )

    def do_POST(self):
        self.body()
        profile = dict.fromkeys(["name", "preferred_username", "profile", "picture"], "visitor")
        self._json(
            access_token=self.server.token,
            token_type="bearer",
            expires_in=3600,
            scope="openid inference-api",
            userinfo=profile,
        )

    def _json(self, **fields):
        self.answer(200, json.dumps(fields), Content_Type="application/json")
