"""Compiles a simulator and its policy network into one piece of SIMD code, which plays many episodes at once.

Each episode has a *lane*: one position in the SIMD vectors. Memory is a row of *slots*, and a slot holds one float32
for every lane. Each weight, each number of the state and each counter has its own slot.

| File | Job |
|---|---|
| `symbols.py` | Traces NumPy code: runs it on symbols, which record a list of instructions |
| `maths.py` | `sin`, `exp` and NumPy's other functions, in terms of those instructions |
| `programs.py` | Traces a simulator and the network into two programs, `start` and `step` |
| `machine_code.py` | Compiles a program with LLVM |
| `episode_loop.py` | Calls the two programs, and gives each idle lane the next episode |
"""
