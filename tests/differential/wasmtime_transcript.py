"""Prints Wasmtime's transcript of the batch on stdin, in the form of transcript.c. Traps show without their cause."""

import ctypes
import functools
import sys
from collections.abc import Callable, Iterator

import wasmtime
from engines import RUNS, UNSUPPORTED, split_batch
from wasmtime import _bindings, component

FEATURES = ["gc", "function_references", "exceptions", "tail_call", "memory64", "multi_memory", "threads"]
FEATURES += ["component_model_map", "component_model_async"]
SINGLE_PASS_ALLOCATION = 1
STACK_SIZE = 4 << 20  # That allocation makes large frames.


def open_engine() -> wasmtime.Engine:
    """Compiling takes nearly all of the time, so it is kept simple."""
    config = wasmtime.Config()
    for feature in FEATURES:
        getattr(_bindings, f"wasmtime_config_wasm_{feature}_set")(config.ptr(), True)
    _bindings.wasmtime_config_cranelift_regalloc_algorithm_set(config.ptr(), SINGLE_PASS_ALLOCATION)
    _bindings.wasmtime_config_native_unwind_info_set(config.ptr(), False)
    _bindings.wasmtime_config_memory_init_cow_set(config.ptr(), False)
    _bindings.wasmtime_config_max_wasm_stack_set(config.ptr(), STACK_SIZE)
    _bindings.wasmtime_config_async_stack_size_set(config.ptr(), 2 * STACK_SIZE)
    config.shared_memory, config.parallel_compilation, config.cranelift_opt_level = True, False, "none"
    return wasmtime.Engine(config)


def instantiate_module(store: wasmtime.Store, binary: bytes) -> Callable[[str], Callable[..., int]]:
    module = wasmtime.Module(store.engine, binary)
    nothing = wasmtime.Func(store, wasmtime.FuncType([], []), lambda: None)
    return wasmtime.Instance(store, module, [nothing] * len(module.imports)).exports(store).get


def call_on_fiber(function: component.Func, store: wasmtime.Store, *numbers: int) -> int:
    """The package's own way to call cannot run tasks that block."""
    argument, result = _bindings.wasmtime_component_val_t(), _bindings.wasmtime_component_val_t()
    component.U32().convert_to_c(store, numbers[0] if numbers else 0, ctypes.pointer(argument))
    error = ctypes.POINTER(_bindings.wasmtime_error_t)()
    future = _bindings.wasmtime_component_func_call_async(
        function._func, store._context(), argument, len(numbers), result, 1, error
    )
    while not _bindings.wasmtime_call_future_poll(future):
        continue
    _bindings.wasmtime_call_future_delete(future)
    if error:
        raise wasmtime.WasmtimeError._from_ptr(error)
    return result.of.u64


def instantiate_component(store: wasmtime.Store, binary: bytes) -> Callable[[str], Callable[..., int]]:
    instance = component.Linker(store.engine).instantiate(store, component.Component(store.engine, binary))
    return lambda name: functools.partial(call_on_fiber, instance.get_func(store, name))


def outcome(function: Callable[..., int], *arguments: object) -> str:
    try:
        return f"{function(*arguments) % (1 << 64):x}"
    except (wasmtime.Trap, wasmtime.WasmtimeError) as error:
        return "exception" if "thrown Wasm exception" in str(error) else "trap"


def transcript(engine: wasmtime.Engine, binary: bytes) -> Iterator[str]:
    is_component = binary[6] == 1
    with wasmtime.Store(engine) as store:
        try:
            find = (instantiate_component if is_component else instantiate_module)(store, binary)
        except (wasmtime.Trap, wasmtime.WasmtimeError) as error:
            print(error, file=sys.stderr)
            yield UNSUPPORTED if "legacy" in str(error) else "refused"
            return
        run, state = find("run"), find("state")
        for index in range(RUNS):
            yield (word := outcome(run, store, index))
            if is_component and word == "trap":
                return
            yield outcome(state, store)


def main() -> None:
    engine = open_engine()
    for module in split_batch(sys.stdin.buffer.read()):
        print(module.seed, *transcript(engine, module.binary), sep=",", flush=True)


if __name__ == "__main__":
    main()
