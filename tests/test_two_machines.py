"""`torchrun` in two network namespaces, which see each other only through a virtual cable."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import kgzoo

ADDRESSES = "10.77.0.1", "10.77.0.2"
JOB = "--scorer", "hyper2", "--epochs", "12", "--patience", "0", "--device", "cpu"


@pytest.fixture
def machines():
    def ip(command):
        return subprocess.run(["ip", *command.split()], capture_output=True).returncode

    first, second = names = [f"kgzoo-{os.getpid()}-{side}" for side in "ab"]
    if not shutil.which("ip") or ip(f"netns add {first}"):
        pytest.skip("needs iproute2, and the right to make a network namespace")
    try:
        cable = f"link add cable netns {first} type veth peer name cable netns {second}"
        if ip(f"netns add {second}") or ip(cable):
            pytest.skip("needs virtual Ethernet devices")
        for name, address in zip(names, ADDRESSES, strict=True):
            for command in (
                f"addr add {address}/24 dev cable",
                "link set cable up",
                "link set lo up",
            ):
                assert not ip(f"-n {name} {command}")
        yield names
    finally:
        for name in names:
            for process in processes_in(name):
                os.kill(process, signal.SIGKILL)
            ip(f"netns delete {name}")


def processes_in(machine):
    listed = subprocess.run(["ip", "netns", "pids", machine], capture_output=True, text=True)
    return list(map(int, listed.stdout.split()))


def start(machines, workers, *command):
    """On each machine, torchrun with that many workers."""
    return [
        subprocess.Popen(
            [
                *("ip", "netns", "exec", machine, sys.executable, "-m", "torch.distributed.run"),
                *("--nnodes=2", f"--node-rank={rank}", f"--nproc-per-node={workers[rank]}"),
                *(f"--master-addr={ADDRESSES[0]}", "-m", "kgzoo_cli", *command),
            ],
            env=os.environ | {"GLOO_SOCKET_IFNAME": "cable", "OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for rank, machine in enumerate(machines)
    ]


def test_a_killed_worker_ends_the_job_and_more_workers_resume_it(machines, tmp_path):
    out = tmp_path / "run"
    first, second = start(machines, (1, 1), "train", *JOB, "--checkpoint-every=0", "--out", out)
    assert any(line.startswith("Epoch 5/") for line in first.stdout)
    worker = Path(f"/proc/{second.pid}/task/{second.pid}/children").read_text()
    os.kill(int(worker), signal.SIGKILL)
    shown = first.stdout.read()
    second.communicate(timeout=120)
    assert first.communicate(timeout=120) and first.returncode and second.returncode
    assert "Error: another process has stopped; a training goes on with --resume" in shown
    done = len(kgzoo.load(out).history.epochs)
    assert 4 <= done < 12

    agents = start(machines, (2, 1), "train", "--resume", "--device", "cpu", "--out", out)
    shown, _ = (agent.communicate(timeout=600)[0] for agent in agents)
    assert [agent.returncode for agent in agents] == [0, 0], shown
    assert f"Resuming after epoch {done}" in shown and "Each of the 3 processes" in shown
    alone = kgzoo.train(scorer="hyper2", epochs=12, patience=0, device="cpu")
    together, expected = (run.history.epochs[-1]["valid_mrr"] for run in (kgzoo.load(out), alone))
    assert together == pytest.approx(expected, abs=0.08)
