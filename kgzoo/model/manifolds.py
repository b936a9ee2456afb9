"""geoopt, made importable.

It decorates its functions with `torch.jit.script`, which torch has removed. They run as they are.
"""

from unittest.mock import patch

import torch

with patch.object(torch.jit, "script", lambda function: function, create=True):
    import geoopt

__all__ = ["geoopt"]
