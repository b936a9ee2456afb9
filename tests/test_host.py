"""kgzoo leaves the program that imports it as it was."""

import subprocess
import sys

import pytest
import torch

import kgzoo

UNTOUCHED = """
import ctypes, os
calls = []

class Watched(ctypes.CDLL):
    def __getattr__(self, name):
        calls.append(name)
        return super().__getattr__(name)

ctypes.CDLL = Watched
import torch
before, names = dict(os.environ), dir(torch.jit)
import kgzoo
kgzoo.train(scorer="hyper2", epochs=1).predict("Student 1", "lives_in")
assert dict(os.environ) == before and dir(torch.jit) == names and "mallopt" not in calls
kgzoo.configure_allocator()
assert "mallopt" in calls
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the allocator is only configured on Linux")
def test_neither_the_allocator_nor_the_environment_nor_torch_changes(monkeypatch):
    monkeypatch.delenv("THP_MEM_ALLOC_ENABLE", raising=False)
    done = subprocess.run([sys.executable, "-Pc", UNTOUCHED], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["demo_run", "reranked_run"])
def test_loading_and_asking_never_touch_the_global_generator(name, request, monkeypatch):
    path = request.getfixturevalue(name).path

    def answers():
        run = kgzoo.load(path)
        run.vectors("relations")
        head = run.dataset.vocabulary.entities.names[-1]
        return run.predict(head, "lives_in", explain=True, probabilities=True)

    first = answers()
    torch.manual_seed(5)
    state = torch.get_rng_state()
    # Restoring the state afterwards would still make another thread repeat its numbers.
    monkeypatch.setattr(torch, "set_rng_state", lambda _: pytest.fail("the state was set"))
    assert answers().equals(first) and torch.get_rng_state().equal(state)
