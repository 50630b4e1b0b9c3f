"""`--hf-space`, against a loopback server that answers as the Hub does."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.evaluator.entrants import make_submission, run_evaluator

COMMIT = "c" * 40


@pytest.fixture
def hub(tmp_path):
    files = {file.name: file.read_bytes() for file in make_submission(tmp_path / "space").iterdir()}

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path = self.path.partition("?")[0]
            if path.startswith("/api/spaces/student/zork/tree"):
                listing = [
                    {"type": "file", "path": n, "size": len(b), "oid": n} for n, b in files.items()
                ]
                body = json.dumps(listing).encode()
            elif path.startswith("/api/spaces/student/zork"):
                siblings = [{"rfilename": name} for name in files]
                body = json.dumps(
                    {"id": "student/zork", "sha": COMMIT, "siblings": siblings}
                ).encode()
            else:
                body = files.get(path.removeprefix(f"/spaces/student/zork/resolve/{COMMIT}/"), b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "hf"),
        }
        server.shutdown()


@pytest.mark.slow
def test_a_space_is_downloaded_and_refereed(hub, tmp_path):
    words = ["--hf-space", "student/zork", "-g", "skerry", "-t", 1]
    status, printed, result = run_evaluator(tmp_path, *words, **hub)
    assert status == 0, printed
    assert (result["student_id"], result["summary"]["mean_score"]) == ("student/zork", 5)


def test_a_missing_space_gets_one_line(hub, tmp_path):
    status, printed, _ = run_evaluator(tmp_path, "--hf-space", "student/nothing", **hub)
    assert status == 2
    assert printed.startswith("evaluation: Cannot download the Space 'student/nothing'")
    assert printed.count("\n") == 1
