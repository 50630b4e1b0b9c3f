"""Models for tests: one in this process, and one behind a loopback HTTP server."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from lantern.llm.model import ModelReply


def call(tool="play_action", thought="Let me see.", **arguments):
    """A well-formed ReAct reply."""
    return f"THOUGHT: {thought}\nTOOL: {tool}\nARGS: {json.dumps(arguments)}"


def in_turn(replies):
    """A script that gives the replies in order, and then the last for ever."""
    left = list(replies)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


class ScriptedModel:
    """Answers from a list of replies, or from a function of the prompt."""

    name = "scripted"

    def __init__(self, script):
        self.script = script if callable(script) else in_turn(script)
        self.prompts = []

    async def complete(self, prompt, seed):
        self.prompts.append(prompt)
        return ModelReply(text=self.script(prompt))


class ModelServer:
    """An OpenAI-compatible endpoint at `url`, for use in a `with` block.

    The script is a list, or a function of the request's JSON. It gives a reply's text, a
    `(status, headers, body)` tuple, HANG, DROP or ENDLESS. With `path`, any other is not found.
    """

    HANG, DROP, ENDLESS = object(), object(), object()

    def __init__(self, script, path=None):
        self.script = script if callable(script) else in_turn(script)
        self.path = path
        self.requests, self.headers, self.paths = [], [], []
        self.closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _ModelHandler)
        self._http.owner = self
        self.root = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.root}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()


class _ModelHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        owner = self.server.owner
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        owner.requests.append(request)
        owner.headers.append(dict(self.headers))
        owner.paths.append(self.path)
        is_found = owner.path in (None, self.path)
        answer = owner.script(request) if is_found else (404, {}, "404 page not found")
        if answer is owner.HANG:
            owner.closing.wait()
        elif answer is owner.ENDLESS:
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                while not owner.closing.is_set():
                    self.wfile.write(b" " * 2**16)
        elif isinstance(answer, tuple):
            self._send(*answer)
        elif answer is not owner.DROP:
            choice = {"index": 0, "message": {"role": "assistant", "content": answer}}
            usage = {"prompt_tokens": 100, "completion_tokens": 10}
            self._send(200, {}, json.dumps({"choices": [choice], "usage": usage}))

    def _send(self, status, headers, body):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
