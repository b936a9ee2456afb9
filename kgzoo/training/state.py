"""What a part of the trainer must remember for a training to be resumed."""

from collections.abc import Mapping
from typing import Any, ClassVar

from torch import Tensor


class Stateful:
    """By default the state is every attribute made of tensors, numbers, text, lists and dicts."""

    traceable: ClassVar[bool] = False
    """True if its work is a function of tensors, whose shapes do not depend on their values.
    Only then can a step be compiled."""

    def state_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if _is_plain(value)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name, saved in state.items():
            present = getattr(self, name, None)
            if isinstance(present, Tensor) and present.shape == getattr(saved, "shape", None):
                present.copy_(saved)  # other attributes may be views of it
            else:
                vars(self)[name] = saved


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_plain(each) for key, each in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, Tensor | int | float | str)
