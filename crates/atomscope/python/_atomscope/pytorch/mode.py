"""Sees every call of PyTorch, makes it on the CPU, and keeps track of which results are said to be on a GPU."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.utils._device

from .. import runtime
from . import cuda, storages

Tensor = torch.Tensor

NARROW_FLOATS = {torch.float16, torch.bfloat16}
EMPTY = {torch.empty, torch.empty_like, torch.empty_strided, Tensor.new_empty, Tensor.new_empty_strided}
# These may return their argument's own memory, which on another device they could not.
MAY_SHARE = {torch.as_tensor, torch.asarray, Tensor.to}
FROM_DATA = {torch.tensor, torch.as_tensor, torch.asarray}
# They ask for a tensor's address only to pass it to a kernel. Triton 3.3 loads its back end as "nvidia".
LAUNCHERS = {"triton", "nvidia", "numba", "cuda", "pycuda"}
# On a GPU, these give the host a value, and so wait for the current stream.
WAITS = set(
    "item tolist numpy __array__ __bool__ __int__ __float__ __index__ __repr__ __format__ __contains__ "
    "equal allclose is_nonzero nonzero masked_select unique bincount".split()
)


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, (tuple, list)) and value and not isinstance(value[0], float):
        for each in value:
            yield from tensors_in(each)


def is_device(value: Any) -> bool:
    return isinstance(value, (str, torch.device)) or type(value) is int


class Pretence(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """PyTorch switches a mode off while that handles a call, so the code here sees tensors as they are."""

    def __torch_function__(
        self,
        function: Any,
        types: Any,
        arguments: tuple[Any, ...] = (),
        keywords: dict[str, Any] | None = None,
    ) -> Any:
        special = SPECIAL.get(function)
        return (special or call)(function, arguments, dict(keywords or {}))


def call(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    inputs = list(tensors_in([arguments, list(keywords.values())]))
    source = next((each for each in map(storages.device_of, inputs) if each is not None), None)
    named = keywords.get("device")
    if named is None and function in torch.utils._device._device_constructors():
        named = torch.utils._device.CURRENT_DEVICE
    device = source if named is None else cuda.ordinal_of(named)
    if named is not None and device is not None:
        keywords["device"] = "cpu"
    pins = keywords.get("pin_memory")
    if pins:
        keywords["pin_memory"] = False
    if function in FROM_DATA and arguments and is_foreign_array(arguments[0]):
        runtime.refuse("a tensor that is made from another package's device array is not supported")
    awaited = awaited_device(function, arguments, keywords, source, device)
    if awaited is not None:
        cuda.current_stream(awaited).synchronize()

    with storages.made_on(device):
        result = function(*arguments, **keywords)

    if device != source and function in MAY_SHARE:
        result = result.clone()
    for tensor in tensors_in(result):
        storages.home_of(tensor, device)
    if device is not None and function in EMPTY and "out" not in keywords:
        storages.mark_empty(result)
    return storages.pin(result) if pins else result


def is_foreign_array(value: Any) -> bool:
    return not isinstance(value, Tensor) and hasattr(value, "__cuda_array_interface__")


def awaited_device(
    function: Any,
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
    source: int | None,
    device: int | None,
) -> int | None:
    """The GPU for whose current stream the call makes the host wait, if there is one."""
    is_non_blocking = keywords.get("non_blocking", False)
    if function is Tensor.copy_:
        to, given = arguments[0], arguments[1] if len(arguments) > 1 else keywords.get("other")
        device, source = (
            storages.device_of(to),
            storages.device_of(given) if isinstance(given, Tensor) else None,
        )
        # A copy into pageable memory always waits.
        is_non_blocking = any([is_non_blocking, *arguments[2:]]) and (
            device is not None or storages.is_pinned(to)
        )
    if getattr(function, "__name__", "") in WAITS:
        return source
    if is_non_blocking:
        return None
    if device is None:
        return source
    return device if source is None and function in {*FROM_DATA, Tensor.to, Tensor.copy_} else None


def move(tensor: Any, device: Any, *arguments: Any, **keywords: Any) -> Any:
    return call(Tensor.to, (tensor,), {"device": device, **dict(zip(TO_PARAMETERS, arguments)), **keywords})


TO_PARAMETERS = ("dtype", "non_blocking", "copy")


def to(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    tensor, rest = arguments[0], arguments[2:]
    first = arguments[1] if len(arguments) > 1 else None
    if isinstance(first, Tensor):
        return move(tensor, device_property(first) or first.device, first.dtype, *rest, **keywords)
    return move(tensor, first, *rest, **keywords) if is_device(first) else call(function, arguments, keywords)


def to_cuda(tensor: Any, device: Any = None, non_blocking: bool = False, **keywords: Any) -> Any:
    return move(tensor, "cuda" if device is None else device, non_blocking=non_blocking, **keywords)


def device_property(tensor: Any) -> Any:
    device = storages.device_of(tensor)
    return None if device is None else torch.device("cuda", device)


def type_of(tensor: Any, dtype: Any = None, non_blocking: bool = False) -> Any:
    """The old way to name a type and a device at once, as in `torch.cuda.FloatTensor`."""
    is_on_gpu = storages.device_of(tensor) is not None
    if dtype is None:
        return tensor.type().replace("torch.", "torch.cuda.") if is_on_gpu else tensor.type()
    if isinstance(dtype, torch.dtype):
        return call(Tensor.to, (tensor, dtype), {})
    name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
    device = (device_property(tensor) or "cuda") if ".cuda." in name else "cpu"
    return move(call(Tensor.type, (tensor, name.replace(".cuda.", ".")), {}), device)


def address_of(tensor: Any) -> int:
    storages.hand_over(tensor)
    if calling_package() not in LAUNCHERS:
        storages.reveal_address(tensor)
    return int(tensor.data_ptr())


def calling_package() -> str:
    frames = (frame for frame, _ in traceback.walk_stack(None))
    packages = (frame.f_globals.get("__name__", "").partition(".")[0] for frame in frames)
    # Triton generates code that belongs to no module.
    return next((each for each in packages if each not in ("_atomscope", "torch", "")), "")


def capsule(tensor: Any, **keywords: Any) -> Any:
    """DLPack's. A stream to wait for means nothing to PyTorch on the CPU, and its own work is complete."""
    storages.hand_over(tensor)
    return tensor.__dlpack__(**{**keywords, "stream": None})


def array_interface(tensor: Any) -> dict[str, Any]:
    """By this, Numba and PyCUDA take a tensor for one of their own arrays."""
    described = tensor.detach().numpy().__array_interface__
    kept = {key: described[key] for key in ("shape", "strides", "typestr")}
    return {**kept, "data": (address_of(tensor) if tensor.numel() else 0, False), "version": 2}


def gradient(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    result = function(*arguments, **keywords)
    if result is not None:
        storages.home_of(result, storages.device_of(arguments[0]), even_if_placed=True)
    return result


def gradients(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    results = function(*arguments, **keywords)
    for result, given in zip(results, tensors_in(arguments[1])):
        if isinstance(result, Tensor):
            storages.home_of(result, storages.device_of(given), even_if_placed=True)
    return results


def normalise(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """A GPU sums the gradients of 16-bit weights in `float`. The CPU does not, and would spoil a test's reference."""

    def widened(value: Any) -> Any:
        return call(Tensor.float, (value,), {}) if getattr(value, "dtype", None) in NARROW_FLOATS else value

    given = arguments[0] if arguments else keywords["input"]
    if storages.device_of(given) is None or given.dtype not in NARROW_FLOATS:
        return call(function, arguments, keywords)
    wide = call(
        function, tuple(map(widened, arguments)), {name: widened(it) for name, it in keywords.items()}
    )
    return call(Tensor.to, (wide, given.dtype), {})


Handler = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]


def always(method: Callable[..., Any]) -> Handler:
    return lambda _, arguments, keywords: method(*arguments, **keywords)


def on_gpu(method: Callable[..., Any]) -> Handler:
    """Replaces a method or a property only for the tensors that are said to be on a GPU."""

    def handle(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        return (function if storages.device_of(arguments[0]) is None else method)(*arguments, **keywords)

    return handle


SPECIAL: dict[Any, Handler] = {
    Tensor.to: to,
    Tensor.cuda: always(to_cuda),
    Tensor.cpu: always(lambda tensor, **keywords: move(tensor, "cpu", **keywords)),
    Tensor.type: always(type_of),
    Tensor.type_as: always(lambda tensor, other: to(Tensor.to, (tensor, other), {})),
    Tensor.pin_memory: always(lambda tensor, *_, **__: storages.pin(call(Tensor.clone, (tensor,), {}))),
    Tensor.is_pinned: always(lambda tensor, *_, **__: storages.is_pinned(tensor)),
    Tensor.device.__get__: on_gpu(device_property),
    Tensor.is_cuda.__get__: on_gpu(lambda _: True),
    Tensor.is_cpu.__get__: on_gpu(lambda _: False),
    Tensor.get_device: on_gpu(storages.device_of),
    Tensor.data_ptr: on_gpu(address_of),
    Tensor.__dlpack__: on_gpu(capsule),
    Tensor.__cuda_array_interface__.__get__: on_gpu(array_interface),
    Tensor.grad.__get__: gradient,
    torch.autograd.grad: gradients,
    torch.nn.functional.layer_norm: normalise,
    torch.nn.functional.group_norm: normalise,
    torch.layer_norm: normalise,
    torch.group_norm: normalise,
}
