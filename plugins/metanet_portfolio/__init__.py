"""A hybrid that learns where its budget pays, and the default that is composed with it."""

import metanet
from metanet_portfolio.choosing import default, recipe
from metanet_portfolio.racing import portfolio

__all__ = ["default", "portfolio", "recipe"]


@metanet.hookimpl
def register_algorithms(register: metanet.Register) -> None:
    register("portfolio", portfolio)
    register("default", default)
