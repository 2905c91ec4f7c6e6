"""Originals are read without Arrow's threads, which abort the process if they enter Python as it exits."""

import hashlib
import io
import threading

from perflake.warehouse import originals
from perflake.warehouse.store import open_store


def test_originals_are_read_on_the_callers_thread(tmp_path, monkeypatch):
    store, threads = open_store(tmp_path), set()
    writer = originals.Writer(store, "2024-01")
    writer.add(sha256 := hashlib.sha256(b"content").hexdigest(), b"content")

    class Watched(io.BytesIO):
        def read(self, size=-1):
            threads.add(threading.get_ident())
            return super().read(size)

    monkeypatch.setattr(originals, "_stream", lambda store, file: Watched(store.read(file.path)))
    assert originals.Reader(store, writer.close()).read(sha256) == b"content"
    assert threads == {threading.get_ident()}
