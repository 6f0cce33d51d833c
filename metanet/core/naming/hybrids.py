"""`metanet.chain`, `metanet.islands` and `metanet.memetic`, which come from a plugin like any other algorithm."""

from importlib.metadata import entry_points

# Not through the registry: another plugin may import these while the registry is loading it.
_plugin = entry_points(group="metanet")["hybrids"].load()
chain, islands, memetic = _plugin.chain, _plugin.islands, _plugin.memetic
