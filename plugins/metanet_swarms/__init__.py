"""Grey wolves, whales, Harris's hawks and salps: the swarms that papers on network training compare with."""

import metanet
from metanet_swarms.hawks import HarrisHawks
from metanet_swarms.salps import SalpSwarm
from metanet_swarms.whales import Whales
from metanet_swarms.wolves import GreyWolves


@metanet.hookimpl
def register_algorithms(register: metanet.Register) -> None:
    register("gwo", GreyWolves)
    register("woa", Whales)
    register("hho", HarrisHawks)
    register("ssa", SalpSwarm)
