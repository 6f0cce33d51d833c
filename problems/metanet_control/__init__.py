"""Classic control tasks. Each is a `Simulator`, registered as a `ControlProblem`."""

from functools import partial
from typing import Any

import metanet
from metanet_control.carts import CartPole, DoublePole, SwingUp
from metanet_control.hills import MountainCar, MountainCarContinuous
from metanet_control.pendulums import Acrobot, Pendulum

TASKS: dict[str, type[metanet.Simulator]] = {
    "acrobot": Acrobot,
    "cartpole": CartPole,
    "double_pole": DoublePole,
    "mountain_car": MountainCar,
    "mountain_car_continuous": MountainCarContinuous,
    "pendulum": Pendulum,
    "swing_up": SwingUp,
}


def _problem(
    task: type[metanet.Simulator], hidden: Any = 16, recurrent: bool = False, episodes: int | None = None
) -> Any:
    return metanet.ControlProblem(task(), hidden, recurrent=recurrent, episodes=episodes)


@metanet.hookimpl
def register_problems(register: metanet.Register) -> None:
    for name, task in TASKS.items():
        register(name, partial(_problem, task), str(task.__doc__).partition("\n")[0])
