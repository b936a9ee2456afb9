"""Whether `torchrun` started this command in several processes."""

import os


def is_one_of_several() -> bool:
    several = os.environ.get("WORLD_SIZE", "1") != "1"
    return several and {"RANK", "MASTER_ADDR"} <= os.environ.keys()


def is_silent() -> bool:
    """All processes have the same results, and the first shows them."""
    return is_one_of_several() and os.environ["RANK"] != "0"
