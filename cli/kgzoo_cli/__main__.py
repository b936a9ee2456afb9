"""For `torchrun -m kgzoo_cli`."""

from kgzoo_cli.main import main

main(prog_name="kgzoo")
