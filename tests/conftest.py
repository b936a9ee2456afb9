import logging
import sys

import pytest
from hypothesis import settings

import kgzoo
from kgzoo.registry.discovery import _registered, installed
from support import decoded, family_graph, typed_graph

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory):
    """HYPER² on the demo graph, saved. Tests must not change it."""
    return kgzoo.train(scorer="hyper2", out=tmp_path_factory.mktemp("runs") / "demo", device="cpu")


@pytest.fixture(scope="session")
def reranked_run(tmp_path_factory):
    """The default on one graph, trained briefly and saved. Tests must not change it."""
    out = tmp_path_factory.mktemp("runs") / "family"
    return kgzoo.train(family_graph(), out=out, dim=16, epochs=2, path_steps=40, device="cpu")


@pytest.fixture(scope="session")
def domains(tmp_path_factory):
    """A folder of two domains with a few shared entities. Tests must not change it."""
    folder = tmp_path_factory.mktemp("data") / "domains"
    kgzoo.split_domains(typed_graph(), folder, size=170, overlap=0.05)
    return folder


@pytest.fixture(scope="session")
def domains_run(domains, tmp_path_factory):
    """The default recipe on those domains, saved. Tests must not change it."""
    return kgzoo.train(
        domains, out=tmp_path_factory.mktemp("runs") / "two", epochs=20, device="cpu"
    )


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    """The hub's models stay in the user's cache, but kgzoo's own cache starts empty."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("cache")
        patch.setattr("kgzoo_patterns.sentences.user_cache_path", lambda _: folder)
        patch.setattr("kgzoo.training.compiled.user_cache_path", lambda _: folder)
        yield folder


@pytest.fixture(autouse=True)
def no_classes_left_registered():
    yield
    _registered.clear()


@pytest.fixture(autouse=True)
def no_log_level_left_set():
    """A command that runs in this process sets one."""
    yield
    logging.getLogger("kgzoo").setLevel(logging.NOTSET)


@pytest.fixture
def read(tmp_path):
    """The statements of a file with this content."""

    def read(content, name="facts.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return decoded(tmp_path / name, **options)

    return read


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    """Installs a module as a package with a `kgzoo` entry point, as pip would."""
    names = []

    def install(name, source):
        site = tmp_path / f"site-{name}"
        info = site / f"{name}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[kgzoo]\n{name} = {name}\n")
        (site / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(site)
        names.append(name)
        installed.cache_clear()

    yield install
    for name in names:
        sys.modules.pop(name, None)
    installed.cache_clear()
