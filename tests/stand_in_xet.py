"""What the real Xet client uploads, put back together: xorbs hold chunks, and a shard says which make a file."""

import hashlib
import struct

ENVIRONMENT = {
    "HF_HUB_DISABLE_XET": "0",
    "HF_XET_XORB_COMPRESSION_POLICY": "none",  # so that a search for leaks sees the bytes
    "HF_XET_CLIENT_RETRY_BASE_DELAY": "1ms",
}

_RECORD = 48  # bytes; each starts with a hash of 32
_LAST = b"\xff" * 32
_HAS_CHECKS, _HAS_SHA256 = 1 << 31, 1 << 30


class Xet:
    def __init__(self):
        self.xorbs = {}

    def add_xorb(self, name, body):
        chunks, start = [], 0
        while start < len(body):
            length, is_compressed = int.from_bytes(body[start + 1 : start + 4], "little"), body[start + 4]
            assert not is_compressed
            chunks.append(body[start + 8 : start + 8 + length])
            start += 8 + length
        self.xorbs[name] = chunks

    def files_of(self, shard):
        """By their SHA-256, as a commit names them."""
        records, files = (shard[start : start + _RECORD] for start in range(_RECORD, len(shard), _RECORD)), {}
        while not (header := next(records)).startswith(_LAST):
            flags, length = struct.unpack_from("<II", header, 32)
            data = b"".join(self._run_of_chunks(next(records)) for _ in range(length))
            files[hashlib.sha256(data).hexdigest()] = data
            for _ in range(length * bool(flags & _HAS_CHECKS) + bool(flags & _HAS_SHA256)):
                next(records)
        return files

    def _run_of_chunks(self, record):
        *name, _, _, first, stop = struct.unpack("<4Q4I", record)
        return b"".join(self.xorbs["".join(f"{part:016x}" for part in name)][first:stop])
