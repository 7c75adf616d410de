"""As much of the Hugging Face Hub as its client needs, on this machine."""

import hashlib
import json
import os
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

COMMIT = "a" * 40


def files_in(folder):
    paths = filter(Path.is_file, Path(folder).rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def digest(content):
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        """The status, the kind of error, and the body."""
        route = r"(/api/models)?/([^/]+/[^/]+)(?:/(\w+)/[^/]+/?(.*))?"
        found = re.fullmatch(route, unquote(urlsplit(self.path).path))
        if not found or found[2] not in self.server.models:
            return 404, "RepoNotFound", b""
        is_api, name, action, file = found.groups()
        files = files_in(self.server.models[name])
        if not is_api:
            return (200, "", files[file]) if file in files else (404, "EntryNotFound", b"")
        body = {"id": name, "sha": COMMIT, "siblings": [{"rfilename": path} for path in files]}
        if action == "tree":
            body = [
                {"type": "file", "path": path, "size": len(content), "oid": digest(content)}
                for path, content in files.items()
                if path.startswith(file)
            ]
        return 200, "", json.dumps(body).encode()

    def do_HEAD(self):
        status, error, body = self.answer()
        self.send_response(status)
        headers = {"X-Repo-Commit": COMMIT, "ETag": f'"{digest(body)}"', "X-Error-Code": error}
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *args):
        pass


def environment(port, home):
    """For a process that is to use this port as the hub, and this folder as its cache."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    hub = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(home)}
    return env | hub | {"HF_HUB_DISABLE_TELEMETRY": "1", "NO_PROXY": "*", "no_proxy": "*"}


@contextmanager
def mock_hub(models, home):
    """Serve folders under their names, and yield the environment for a process."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.models = models
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield environment(server.server_port, home)
        finally:
            server.shutdown()
