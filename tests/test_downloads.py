"""Datasets by name, from a server on loopback."""

import hashlib
import io
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import kgzoo
from support import decoded

TRAIN, TEST = b"r\ta\tb\tc\nr\tb\ta\n", b"r\tc\ta\n"
PLUGIN = """
from kgzoo import Component, Download, hookimpl
TINY = Download({files!r}, ("train", "test"), {{"format": "tuples"}})
@hookimpl
def kgzoo_components():
    return [Component("dataset", "tiny-2", "A test.", "tiny_data:TINY")]
"""


def archive(**members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(f"../{name}.txt")
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return file.getvalue()


@pytest.fixture
def site(tmp_path, monkeypatch, install_plugin):
    root, asked = tmp_path / "site", []
    root.mkdir()
    monkeypatch.chdir(root)
    monkeypatch.setenv("KGZOO_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"

    def publish(files):
        for name, content in files.items():
            (root / name).write_bytes(content)
        sums = {f"{address}/{name}": hashlib.sha256(x).hexdigest() for name, x in files.items()}
        install_plugin("tiny_data", PLUGIN.format(files=sums))

    def close():
        server.shutdown()
        server.server_close()

    cache = tmp_path / "cache" / "tiny-2"
    yield SimpleNamespace(publish=publish, close=close, asked=asked, root=root, cache=cache)
    close()


@pytest.mark.parametrize(
    "files",
    [
        {"train.txt": TRAIN, "test.txt": TEST},
        {"all.tar.gz": archive(train=TRAIN, test=TEST, x=b"")},
    ],
)
def test_a_dataset_is_fetched_once_and_read_in_its_own_format(site, files):
    site.publish(files)
    assert decoded("tiny-2") == [["a", "r", "b", "3", "c"], ["b", "r", "a"]]
    run = kgzoo.train("Tiny2", out="Tiny2", epochs=1)
    assert run.evaluate("tiny-2").metrics.loc["tail", "queries"] == 1
    assert site.asked == [f"/{name}" for name in files]
    assert [path.name for path in site.cache.parent.iterdir()] == ["tiny-2"]


def test_a_wrong_file_is_not_kept_or_used(site):
    site.publish({"train.txt": TRAIN, "test.txt": TEST})
    (site.root / "test.txt").write_bytes(TRAIN)
    with pytest.raises(kgzoo.KgzooError, match="wrong SHA-256"):
        kgzoo.load_data("tiny-2")
    assert [path.name for path in site.cache.iterdir()] == ["train.txt"]
    (site.cache / "test.txt").write_bytes(TRAIN)
    with pytest.raises(kgzoo.KgzooError, match=r"test\.txt is not the published file"):
        kgzoo.load_data("tiny-2")


def test_offline_the_message_says_where_to_put_the_files(site):
    site.publish({"all.tar.gz": (content := archive(train=TRAIN, test=TEST))})
    site.close()
    with pytest.raises(
        kgzoo.KgzooError, match=r"put these files there: http.*all\.tar\.gz"
    ) as error:
        kgzoo.load_data("tiny-2")
    assert str(site.cache) in str(error.value)
    (site.cache / "all.tar.gz").write_bytes(content)
    assert len(decoded("tiny-2")) == 2


def test_the_users_own_file_wins_over_a_name(site):
    site.publish({"train.txt": TRAIN, "test.txt": TEST})
    (site.root / "tiny-2").write_text("x,y,z\n")
    assert decoded("tiny-2") == [list("xyz")] and not site.asked
    with pytest.raises(kgzoo.KgzooError, match=r"nor one of the datasets .*jf17k.*tiny-2"):
        kgzoo.load_data("tinier")


def test_every_built_in_address_is_pinned_to_a_commit():
    addresses = [each for part in kgzoo.components("dataset") for each in part.load().files]
    assert addresses and all(len(each.split("/")[5]) == 40 for each in addresses)
