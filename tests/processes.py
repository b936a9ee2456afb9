"""Starts two processes, on loopback."""

import os
import socket
import subprocess
import sys

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def torchrun(*arguments):
    address = "--master-addr", "127.0.0.1", "--master-port", free_port()
    command = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", *address
    done = subprocess.run(
        [*command, *arguments],
        env=os.environ | LOOPBACK,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
