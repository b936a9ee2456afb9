"""Callbacks that record a training in MLflow or TensorBoard."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class MlflowOptions:
    experiment: str = option("kgzoo", "The MLflow experiment that the training joins.")


@dataclass(frozen=True)
class TensorBoardOptions:
    log_dir: str = option("tensorboard", "The folder that gets a subfolder for each training.")


@hookimpl
def kgzoo_components() -> list[Component]:
    return [
        Component(
            "callback",
            "mlflow",
            "Records settings and epochs in MLflow. It needs the extra 'mlflow'.",
            "kgzoo_tracking.callbacks:Mlflow",
            MlflowOptions,
        ),
        Component(
            "callback",
            "tensorboard",
            "Records settings and epochs for TensorBoard. It needs the extra 'tensorboard'.",
            "kgzoo_tracking.callbacks:TensorBoard",
            TensorBoardOptions,
        ),
    ]
