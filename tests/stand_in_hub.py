"""A Hugging Face Hub on loopback: as much of it as the real clients need to publish and load a dataset.

It refuses what the Hub's documents say that the Hub refuses, or advise against. Uploads go by Xet or LFS; downloads
are plain HTTP.
"""

import base64
import hashlib
import json
import re
import threading
import time
from dataclasses import dataclass, field
from fnmatch import fnmatch
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import yaml

from stand_in_xet import Xet

WRITE_TOKEN, READ_TOKEN = "hf_made_up_write", "hf_made_up_read"  # a gated repo hasn't let the reader in
FULL_QUOTA = "Private repository storage limit reached, please upgrade your plan to increase your private storage limit"

_XET_TOKEN = "made_up_xet"
_LICENCES = {"apache-2.0", "cc-by-4.0", "cc-by-nc-nd-4.0", "cc0-1.0", "mit", "other", "unknown"}  # of the Hub's
_LARGEST_PLAIN_FILE = 10_000_000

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
    "xet_token": ("GET", f"{_API}/xet-write-token/main", True),
    "xorb": ("POST", r"/xet/\d+/v1/xorbs/default/(?P<path>\w+)", True),
    "shard": ("POST", r"/xet/\d+/v1/shards", True),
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
    is_gated: bool = False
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

    def edit(self, **files):
        """As its owner does, on the Hub's pages."""
        self.commit(self.files() | {name.replace("_md", ".md"): text.encode() for name, text in files.items()})

    def sha(self, revision):
        sha = self.head if revision in (None, "main") else self.tags.get(revision, revision)
        if sha not in self.commits:
            raise Refusal(404, X_Error_Code="RevisionNotFound")
        return sha

    def files(self, revision=None):
        return self.commits[self.sha(revision)]


class Hub:
    def __init__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._resets = 0
        self.reset()
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def reset(self):
        self.repos, self.lfs, self.requests = {}, {}, []
        self.before = {}  # by route: called before each such request, and may raise a Refusal
        self.most_files = 99  # in a commit, deletions included
        self.is_full = False  # the owner's storage quota
        self.xet, self._resets = Xet(), self._resets + 1  # the client remembers what each Xet address holds

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def fail(self, route, status, times=1000, after=0, **headers):
        """Answer so many of the route's requests with `status`. With None, hang up."""
        turns = iter([False] * after + [True] * times)

        def refuse():
            if next(turns, False):
                raise Refusal(status, **headers)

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
        if route in ("xorb", "shard"):
            token = WRITE_TOKEN if token == _XET_TOKEN else ""
        if token not in ("", READ_TOKEN, WRITE_TOKEN):
            raise Refusal(401, X_Error_Message="Invalid credentials in Authorization header")
        given = {name: unquote(value) for name, value in match.groupdict().items() if value is not None}
        if "repo" in given:
            given["name"], given["repo"] = given["repo"], self.repos.get(given["repo"])
            if given["repo"] is None or (given["repo"].private and not token):
                raise Refusal(404 if token else 401, X_Error_Code="RepoNotFound")
            if given["repo"].is_gated and route == "resolve" and token != WRITE_TOKEN:
                why = f"Access to dataset {given['name']} is restricted and you are not in the authorized list."
                raise Refusal(403 if token else 401, X_Error_Code="GatedRepo", X_Error_Message=why)
        if _ROUTES[route][2] and token != WRITE_TOKEN:
            raise Refusal(403 if token else 401, X_Error_Message="You don't have the rights to write here")
        if self.is_full and route in ("batch", "xet_token"):
            raise Refusal(403, X_Error_Message=FULL_QUOTA)
        return getattr(self, f"_{route}")(**given, body=body, query=parse_qs(url.query), headers=headers)

    def _create(self, body, **_):
        asked = json.loads(body)
        name = f"{asked['organization']}/{asked['name']}"
        is_new = name not in self.repos
        self.repos.setdefault(name, Repo(asked.get("private") or asked.get("visibility") == "private"))
        return 200 if is_new else 409, {}, json.dumps({"url": f"{self.url}/datasets/{name}"}).encode()

    def _validate(self, body, **_):
        errors = [{"message": message} for message in _faults_of_card(json.loads(body)["content"])]
        return 400 if errors else 200, {}, json.dumps({"errors": errors}).encode()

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
        ignored = repo.files().get(".gitignore", b"").decode().split()
        for file in files:
            is_lfs, old = _is_large(file["path"], file["size"]), repo.files().get(file["path"])
            is_ignored = any(fnmatch(file["path"], pattern) for pattern in ignored)
            oid = old and (hashlib.sha256(old).hexdigest() if is_lfs else _git_id(old))
            file.update(uploadMode="lfs" if is_lfs else "regular", shouldIgnore=is_ignored, oid=oid)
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

    def _xet_token(self, **_):
        url, expiry = f"{self.url}/xet/{self._resets}", int(time.time()) + 3600
        headers = {"X-Xet-Cas-Url": url, "X-Xet-Access-Token": _XET_TOKEN, "X-Xet-Token-Expiration": expiry}
        return 200, headers, json.dumps({"casUrl": url, "accessToken": _XET_TOKEN, "exp": expiry}).encode()

    def _xorb(self, path, body, **_):
        self.xet.add_xorb(path, body)
        return {"was_inserted": True}

    def _shard(self, body, **_):
        self.lfs |= self.xet.files_of(body)
        return {"result": 1}

    def _commit(self, repo, name, body, **_):
        files, (header, *lines) = dict(repo.files()), map(json.loads, body.splitlines())
        if header["value"].get("parentCommit", repo.head) != repo.head:
            raise Refusal(412)
        if len(lines) > self.most_files:
            raise Refusal(413, X_Error_Message="Too many files in one commit")
        for line in lines:
            key, value, path = line["key"], line["value"], line["value"]["path"]
            if key == "deletedFile":
                if files.pop(path, None) is None:
                    raise Refusal(404, X_Error_Code="EntryNotFound")
            elif key == "lfsFile":
                if value["oid"] not in self.lfs:
                    raise Refusal(422, X_Error_Message="A pointer names a file that was not uploaded")
                files[path] = self.lfs[value["oid"]]
            else:
                files[path] = base64.b64decode(value["content"])
                if _is_large(path, len(files[path])) or (path == "README.md" and _faults_of_card(files[path].decode())):
                    raise Refusal(400, X_Error_Message=f"Your push was rejected because of {path}")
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


def _is_large(path, size):
    return path.endswith(".parquet") or size > _LARGEST_PLAIN_FILE


def _faults_of_card(card):
    keys = yaml.safe_load(card.split("---\n")[1]) if card.startswith("---\n") else {}
    rules = {
        '"license" is not a known one': keys.get("license", "other") in _LICENCES,
        '"license_name" fails to match the pattern': re.fullmatch("[a-z0-9.-]+", keys.get("license_name", "-")),
        '"license_name" is not allowed': keys.get("license") == "other"
        or not {"license_name", "license_link"} & {*keys},
    }
    return [message for message, holds in rules.items() if not holds]


def _git_id(data):
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()


def _entries(files):
    entries = {}
    for path, data in files.items():
        entries[path] = {"type": "file", "path": path, "size": len(data), "oid": _git_id(data)}
        while path := path.rpartition("/")[0]:
            entries[path] = {"type": "directory", "path": path, "oid": _git_id(path.encode())}
    return entries


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # Xet asks about many files at once


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            reply = self.server.hub.answer(self.command, self.path, self.headers, body)
        except Refusal as refusal:
            why = refusal.headers.get("X-Error-Message", "refused")
            reply = refusal.status, refusal.headers, json.dumps({"error": why}).encode()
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
