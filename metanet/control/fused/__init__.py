"""A simulator and its network as one piece of SIMD code, with an episode in each lane.

`tracing.py` runs the user's methods on symbols, which record a list of instructions. `programs.py` joins those with the
network, `machine_code.py` compiles the list, and `lanes.py` keeps the lanes supplied with episodes.
"""
