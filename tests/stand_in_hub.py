"""A Hugging Face Hub on loopback: as much of it as the real clients need to publish and load a dataset."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import yaml

WRITE_TOKEN, READ_TOKEN = "hf_made_up_write", "hf_made_up_read"

_API = r"/api/datasets/(?P<repo>[^/]+/[^/]+)"
_ROUTES = {  # name: method, path, whether it takes the right to write
    "create": ("POST", "/api/repos/create", True),
    "validate": ("POST", "/api/validate-yaml", False),
    "refs": ("GET", f"{_API}/refs", False),
    "info": ("GET", f"{_API}(?:/revision/(?P<revision>[^/]+))?", False),
    "tree": ("GET", f"{_API}/tree/(?P<revision>[^/]+)/?(?P<path>.*)", False),
    "paths": ("POST", f"{_API}/paths-info/(?P<revision>[^/]+)", False),
    "preupload": ("POST", f"{_API}/preupload/main", True),
    "batch": ("POST", r"/datasets/(?P<repo>[^/]+/[^/]+)\.git/info/lfs/objects/batch", True),
    "put": ("PUT", "/lfs/(?P<path>.+)", False),
    "commit": ("POST", f"{_API}/commit/main", True),
    "tag": ("POST", f"{_API}/tag/(?P<revision>[^/]+)", True),
    "resolve": ("GET|HEAD", "/datasets/(?P<repo>[^/]+/[^/]+)/resolve/(?P<revision>[^/]+)/(?P<path>.+)", False),
}


class Refusal(Exception):
    def __init__(self, status, **headers):
        self.status, self.headers = status, {name.replace("_", "-"): value for name, value in headers.items()}


@dataclass
class Request:
    route: str | None
    head: bytes  # the request line and the headers
    body: bytes


@dataclass
class Repo:
    private: bool
    commits: dict = field(default_factory=dict)  # files by path, by commit, oldest first
    tags: dict = field(default_factory=dict)

    def __post_init__(self):
        self.commit({".gitattributes": b"*.parquet filter=lfs\n"})

    @property
    def head(self):
        return list(self.commits)[-1]

    def commit(self, files):
        sha = hashlib.sha1(repr((list(self.commits), files)).encode()).hexdigest()
        self.commits[sha] = files
        return sha

    def sha(self, revision):
        sha = self.head if revision in (None, "main") else self.tags.get(revision, revision)
        if sha not in self.commits:
            raise Refusal(404, X_Error_Code="RevisionNotFound")
        return sha

    def files(self, revision=None):
        return self.commits[self.sha(revision)]


class Hub:
    def __init__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.reset()
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def reset(self):
        self.repos, self.lfs, self.requests = {}, {}, []
        self.before = {}  # by route: called before each such request, and may raise a Refusal

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def fail(self, route, status, times=1000, after=0):
        """Answer so many of the route's requests with `status`. With None, hang up."""
        turns = iter([False] * after + [True] * times)

        def refuse():
            if next(turns, False):
                raise Refusal(status)

        self.before[route] = refuse

    def writes(self):
        return [r.route for r in self.requests if r.route and (_ROUTES[r.route][2] or r.route in ("put", "validate"))]

    def received(self):
        """Every byte of every request, and what the base64 in the bodies stands for."""
        raw = b"\n".join(request.head + request.body for request in self.requests)
        encoded = re.findall(rb'"(?:content|sample)": ?"([A-Za-z0-9+/=]+)"', raw)
        return b"\n".join([raw, *map(base64.b64decode, encoded)])

    def answer(self, method, target, headers, body):
        url = urlsplit(target)
        matches = (
            (name, re.fullmatch(f"(?:{how}) {path}", f"{method} {url.path}"))
            for name, (how, path, _) in _ROUTES.items()
        )
        route, match = next(((name, match) for name, match in matches if match), (None, None))
        self.requests.append(Request(route, f"{method} {unquote(target)}\n{headers}".encode(), body))
        if route is None:
            raise Refusal(404)
        self.before.get(route, lambda: None)()
        token = headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in ("", READ_TOKEN, WRITE_TOKEN):
            raise Refusal(401, X_Error_Message="Invalid credentials in Authorization header")
        given = {name: unquote(value) for name, value in match.groupdict().items() if value is not None}
        if "repo" in given:
            given["name"], given["repo"] = given["repo"], self.repos.get(given["repo"])
            if given["repo"] is None or (given["repo"].private and not token):
                raise Refusal(404 if token else 401, X_Error_Code="RepoNotFound")
        if _ROUTES[route][2] and token != WRITE_TOKEN:
            raise Refusal(403 if token else 401)
        return getattr(self, f"_{route}")(**given, body=body, query=parse_qs(url.query), headers=headers)

    def _create(self, body, **_):
        asked = json.loads(body)
        name = f"{asked['organization']}/{asked['name']}"
        is_new = name not in self.repos
        self.repos.setdefault(name, Repo(asked.get("private") or asked.get("visibility") == "private"))
        return 200 if is_new else 409, {}, json.dumps({"url": f"{self.url}/datasets/{name}"}).encode()

    def _validate(self, body, **_):
        if yaml.safe_load(json.loads(body)["content"].split("---\n")[1])["license"] == "no-such-licence":
            return 400, {}, json.dumps({"errors": [{"message": '"license" is not a known one'}]}).encode()
        return {}

    def _refs(self, repo, **_):
        def refs(kind, targets):
            return [{"name": name, "ref": f"refs/{kind}/{name}", "targetCommit": sha} for name, sha in targets.items()]

        return {"branches": refs("heads", {"main": repo.head}), "converts": [], "tags": refs("tags", repo.tags)}

    def _info(self, repo, name, revision=None, **_):
        siblings = [{"rfilename": path} for path in repo.files(revision)]
        return {"id": name, "sha": repo.sha(revision), "private": repo.private, "siblings": siblings}

    def _tree(self, repo, revision, path, query, **_):
        is_deep = query.get("recursive", [""])[0].lower() == "true"
        below = [
            entry
            for name, entry in _entries(repo.files(revision)).items()
            if name.rpartition("/")[0] == path or (is_deep and name.startswith(f"{path}/".lstrip("/")))
        ]
        if not below:
            raise Refusal(404, X_Error_Code="EntryNotFound")
        return below

    def _paths(self, repo, revision, body, **_):
        return [
            entry for name, entry in _entries(repo.files(revision)).items() if name in parse_qs(body.decode())["paths"]
        ]

    def _preupload(self, repo, body, **_):
        files = json.loads(body)["files"]
        for file in files:
            is_lfs, old = file["path"].endswith(".parquet"), repo.files().get(file["path"])
            oid = old and (hashlib.sha256(old).hexdigest() if is_lfs else _git_id(old))
            file.update(uploadMode="lfs" if is_lfs else "regular", shouldIgnore=False, oid=oid)
        return {"files": files}

    def _batch(self, body, **_):
        objects = json.loads(body)["objects"]
        for wanted in objects:
            if wanted["oid"] not in self.lfs:
                wanted["actions"] = {"upload": {"href": f"{self.url}/lfs/{wanted['oid']}"}}
        return {"transfer": "basic", "objects": objects}

    def _put(self, path, body, **_):
        if hashlib.sha256(body).hexdigest() != path:
            raise Refusal(400)
        self.lfs[path] = body
        return {}

    def _commit(self, repo, name, body, **_):
        files = dict(repo.files())
        for line in map(json.loads, body.splitlines()):
            key, value = line["key"], line["value"]
            if key == "header" and value.get("parentCommit", repo.head) != repo.head:
                raise Refusal(412)
            if key == "deletedFile":
                del files[value["path"]]
            elif key != "header":
                files[value["path"]] = (
                    self.lfs[value["oid"]] if key == "lfsFile" else base64.b64decode(value["content"])
                )
        sha = repo.commit(files)
        return {"commitOid": sha, "commitUrl": f"{self.url}/datasets/{name}/commit/{sha}"}

    def _tag(self, repo, revision, body, **_):
        if (tag := json.loads(body)["tag"]) in repo.tags:
            raise Refusal(409)
        repo.tags[tag] = repo.sha(revision)
        return {}

    def _resolve(self, repo, revision, path, headers, **_):
        about = {"X-Repo-Commit": repo.sha(revision)}
        if (data := repo.files(revision).get(path)) is None:
            raise Refusal(404, X_Error_Code="EntryNotFound", **about)
        about["ETag"] = f'"{_git_id(data)}"'
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", headers.get("Range", "")):
            start, stop = int(span[1]), min(len(data), int(span[2] or len(data)) + 1)
            return 206, about | {"Content-Range": f"bytes {start}-{stop - 1}/{len(data)}"}, data[start:stop]
        return 200, about, data


def _git_id(data):
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()


def _entries(files):
    entries = {}
    for path, data in files.items():
        entries[path] = {"type": "file", "path": path, "size": len(data), "oid": _git_id(data)}
        while path := path.rpartition("/")[0]:
            entries[path] = {"type": "directory", "path": path, "oid": _git_id(path.encode())}
    return entries


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            reply = self.server.hub.answer(self.command, self.path, self.headers, body)
        except Refusal as refusal:
            reply = refusal.status, refusal.headers, b'{"error": "refused"}'
        status, headers, data = reply if isinstance(reply, tuple) else (200, {}, json.dumps(reply).encode())
        if status is None:
            return
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_POST = do_PUT = serve

    def log_message(self, *_):
        pass
