"""Every use of numba's and NumPy's private or undocumented names: look here first when an upgrade breaks something.

Each function says why the public API does not serve. numba is imported only when a function that needs it is called.
"""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

# --- NumPy


def array_kind(array: Any) -> tuple[Any, int, int]:
    """All that decides an array's type in numba. `flags.num` is every flag at once, and faster than reading each."""
    return array.dtype, array.ndim, array.flags.num


def restore_generator(generator: Any, state: dict[str, Any], seed_sequence: Any) -> None:
    """Sets a `Generator` in place. `spawn` draws on its seed sequence, which has no public setter."""
    generator.bit_generator.__setstate__((state, seed_sequence))


def without_dispatch(numpy_function: Any) -> Callable[..., Any]:
    """NumPy's own code for a function. Calling the public name from `__array_function__` would come straight back."""
    return numpy_function._implementation


# --- numba's compiled functions, which it calls dispatchers

#: Options for code that allocates nothing. No public option stops numba from counting references to each array.
NO_REFERENCE_COUNTS: dict[str, Any] = {"_nrt": False}
#: Options for code that only compiled code calls. No public option saves compiling its entry points for Python and C.
NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class DispatcherStandIn(ABC):
    """Passes for a dispatcher, so compiled code can call it. Registering a type publicly would mean importing numba."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.py_func, self.targetoptions = function, options

    @abstractmethod
    def current(self) -> Any:
        """The dispatcher that it stands for."""

    @property
    def _numba_type_(self) -> Any:
        return self.current()._numba_type_


def options_of(function: Any, default: dict[str, Any] | None = None) -> dict[str, Any]:
    """The options given to `jit`, which has no public way to read them back. A plain function gets `default`."""
    return getattr(function, "targetoptions", default or {})


def compiled_signatures(dispatcher: Any) -> list[Any]:
    """The signatures compiled so far. The public `signatures` leaves out the return types."""
    return dispatcher.nopython_signatures


def declared_signatures(function: Any) -> list[Any]:
    """The signatures given to `jit`, if any were. Nothing public tells those from the ones that calls have added."""
    return [] if getattr(function, "_can_compile", True) else compiled_signatures(function)


def compile_only(dispatcher: Any, signatures: Iterable[Any]) -> None:
    """Compiles these and refuses others. `jit(signatures)` does that at once, before the function's globals are set."""
    for signature in signatures:
        dispatcher.compile(signature)
    dispatcher.disable_compile()


def entry_point(dispatcher: Any, argument_types: tuple[Any, ...]) -> Callable[..., Any]:
    """The code compiled for these types. Calling the dispatcher would work out each argument's type on every call."""
    return dispatcher.get_overload(argument_types)


def function_address(dispatcher: Any, signature: Any) -> int:
    """The address by which compiled code calls it. Only a `cfunc` has a public one, and that cannot take arrays."""
    return _numba_module("numba.experimental.function_type")._get_wrapper_address(dispatcher, signature)


def return_type(dispatcher: Any, argument_types: tuple[Any, ...]) -> Any:
    """What it returns when compiled code calls it, with defaults and conversions allowed for. No public call says."""
    import numba

    dispatcher.typingctx.refresh()
    return dispatcher.typingctx.resolve_function_type(numba.typeof(dispatcher), argument_types, {}).return_type


def has_overload(function: Callable[..., Any]) -> bool:
    """Whether numba was given code for a Python function, as by `overload`. Its list of those is private."""
    context = _numba_module("numba.core.registry").cpu_target.typing_context
    context.refresh()
    return function in context._globals


# --- numba's compiler


def compile_timer() -> Any:
    """A new listener whose `duration` adds up the time spent compiling. numba's events are in `numba.core` only."""
    event = _numba_module("numba.core.event")
    timer = event.TimingListener()
    event.register("numba:compiler_lock", timer)
    return timer


def compiler_lock() -> Any:
    """The lock that numba holds while it compiles. LLVM is not thread-safe, and there is no public way to share it."""
    return _numba_module("numba.core.compiler_lock").global_compiler_lock


def cpu_features() -> str:
    """The features that numba compiles for, as in "+avx2,-avx512f". llvmlite's own list ignores numba's settings."""
    chosen = _numba_module("numba.core.config").CPU_FEATURES
    return _numba_module("numba.core.codegen").get_host_cpu_features() if chosen is None else chosen


def new_library(name: str) -> Any:
    """An empty library that numba optimizes and links for this processor. The public API takes Python, not LLVM IR."""
    return _numba_module("numba.core.registry").cpu_target.target_context.codegen().create_library(name)


def declare_types(function: Callable[..., Any], signature_for: Callable[[Any], Any]) -> None:
    """Types a call of `function` by `signature_for(argument_types)`, which may decline with None.

    The public `overload` compiles a function of its own for each use, which is far slower.
    """
    import numba

    templates = _numba_module("numba.core.typing.templates")

    class Template(templates.AbstractTemplate):  # type: ignore[name-defined]
        key = staticmethod(function)

        def generic(self, argument_types: Any, keywords: Any) -> Any:
            return signature_for(argument_types)

    templates.infer_global(function, numba.types.Function(Template))


# --- Writing LLVM IR. `intrinsic` is public, but its helpers are in `numba.core.cgutils`, and llvmlite has none.


def declare_function(builder: Any, function_type: Any, name: str) -> Any:
    """The function of this name in the module being written, declared if it is not there yet."""
    return _numba_module("numba.core.cgutils").get_or_insert_function(builder.module, function_type, name)


def for_range(builder: Any, count: Any) -> Any:
    """A context whose IR is run `count` times. It yields an object with the loop's `index`."""
    return _numba_module("numba.core.cgutils").for_range(builder, count)


def local_variable(builder: Any, initial: Any) -> Any:
    """A pointer to a new variable on the stack, which LLVM keeps in a register if it can."""
    return _numba_module("numba.core.cgutils").alloca_once_value(builder, initial)


def _numba_module(name: str) -> Any:
    # The top package goes first, because only that import waits for another thread's import of numba.
    importlib.import_module("numba")
    return importlib.import_module(name)
