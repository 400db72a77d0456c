# The source of the scripts that `kinetrace replay` writes. A line "# %% PATTERN" begins a part
# that goes only into the scripts of the ATen ops that it matches; "all" goes into every script.
# The part "recorded" is an example, which replay_script.cpp replaces.
# %% all
"""Runs one op of a trace with its recorded inputs, and times it. Written by `kinetrace replay`.

A trace does not record tensors' data, devices or storage offsets, nor strings or overload names.
So the data is made up, and the script prints whatever else it had to guess. To correct a guess,
set the value in OVERRIDES.
"""

import argparse
import ast
import contextlib
import importlib
import os
import statistics
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import torch


class Input(NamedTuple):
    type: str  # Empty for None, and for whatever the profiler does not record.
    sizes: Any = ()
    strides: Any = ()
    value: str = ""


# %% recorded
SOURCE = "an example"
OP = "aten::relu"
INPUTS = [Input("float", sizes=[2, 3], strides=[3, 1])]
NEARBY_DTYPE = "float"
RECORDED_CPU_US = 12.0
RECORDED_GPU_US = 2.0
LONGEST_KERNELS: list[tuple[float, str]] = [(2.0, "relu_kernel")]
# %% all
OVERRIDES: dict[str, Any] = {}  # By the argument's name, such as {"dim": 1}.

# The rest turns that into a call.

Arguments = dict[str, Any]
Call = Callable[[], Any]
guesses: list[str] = []
adjustments: list[Callable[[Arguments], None]] = []
equivalents: list[Callable[[Arguments], tuple[str, Call]]] = []

# The profiler's names and PyTorch's, in the order of c10::ScalarType.
DTYPES = {
    "unsigned char": "uint8", "signed char": "int8", "short int": "int16", "int": "int32",
    "long int": "int64", "c10::Half": "float16", "float": "float32", "double": "float64",
    "c10::complex<c10::Half>": "complex32", "c10::complex<float>": "complex64",
    "c10::complex<double>": "complex128", "bool": "bool", "c10::qint8": "qint8",
    "c10::quint8": "quint8", "c10::qint32": "qint32", "c10::BFloat16": "bfloat16",
}  # fmt: skip
OTHER_SPELLINGS = {"long": "int64", "long long": "int64", "short": "int16"}
MEMORY_FORMATS = ["contiguous_format", "preserve_format", "channels_last", "channels_last_3d"]
USUAL_VALUES = {
    "dim": 0, "dim0": 0, "dim1": -1, "padding": 0, "output_padding": 0, "start": 0, "min": 0,
    "transposed": False, "half_to_float": False, "eps": 1e-5, "epsilon": 1e-5, "p": 0.1,
    "ignore_index": -100, "reduce": "sum",
}  # fmt: skip


def dtype_of(recorded: str) -> Any:
    name = (DTYPES | OTHER_SPELLINGS).get(recorded, recorded.removeprefix("c10::").lower())
    dtype = vars(torch).get(name)
    is_number = recorded in ("Int", "Double", "Bool")  # As traces of 2021 call a Scalar.
    return dtype if isinstance(dtype, torch.dtype) and not is_number else None


def make_tensor(dtype: Any, sizes: Any, strides: Any, device: Any) -> Any:
    """A view of a flat buffer, so that gaps and overlaps are as recorded."""
    if len(strides) != len(sizes):
        guesses.append("strides were not recorded, so tensors are contiguous")
        strides = torch.empty(sizes, device="meta").stride()
    last = sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))
    count = 0 if 0 in sizes else last + 1
    if dtype.is_floating_point or dtype == torch.bool:  # Positive, for log and sqrt.
        buffer = torch.rand(count, device=device)
        buffer = buffer < 0.5 if dtype == torch.bool else buffer.to(dtype)
    else:
        buffer = torch.ones(count, dtype=dtype, device=device)
    return buffer.as_strided(sizes, strides)


def value_of(recorded: Input) -> Any:
    """A number or a list of numbers; otherwise None."""
    with contextlib.suppress(ValueError, SyntaxError, TypeError):
        if recorded.value.lstrip("-") in ("inf", "nan"):
            return float(recorded.value)
        value = ast.literal_eval(recorded.value)
        items = value if isinstance(value, list) else [value]
        if all(isinstance(item, int | float | complex) for item in items):
            return value
    return None


def kind_of(argument: Any) -> str:
    kind = str(argument.real_type).replace("SymInt", "int")
    return kind[len("Optional[") : -1] if kind.startswith("Optional[") else kind


def misfit(recorded: Input, argument: Any) -> int:
    """0 if the input is what the argument takes; 100 if it cannot be."""
    kind, value = kind_of(argument), value_of(recorded)
    if dtype_of(recorded.type):
        return 0 if kind == "Tensor" else 100
    if recorded.type == "TensorList":
        return 0 if kind.startswith("List") and "Tensor" in kind else 100
    if recorded.type in ("ScalarList", "GenericList"):
        return 100 if not kind.startswith("List") else 50 * ("Tensor" in kind)
    if not recorded.type:
        if str(argument.real_type).startswith("Optional") or kind in ("str", "Device"):
            return 0
        return 2 if kind.startswith("List") else 5
    if kind.startswith("List") or kind in ("Tensor", "str", "Device"):
        return 100
    if kind in ("number", "Scalar") or value is None or kind == type(value).__name__:
        return 0
    return 1 if type(value) is int else 50


def choose_overload() -> Any:
    namespace, _, name = OP.partition("::")
    packet = getattr(getattr(torch.ops, namespace, None), name, None)
    if not isinstance(packet, torch._ops.OpOverloadPacket):
        if namespace == "aten":
            sys.exit(f"PyTorch {torch.__version__} has no {OP!r}. Use the version that ran it.")
        sys.exit(f"{OP!r} is not registered. Load its library with --load MODULE or --load LIB.so.")

    def total_misfit(overload: Any) -> int:
        arguments = overload._schema.arguments  # Their number can differ between versions.
        total = 10 * abs(len(arguments) - len(INPUTS)) + sum(map(misfit, INPUTS, arguments))
        return total + 30 * (not torch._C._dispatch_has_kernel(overload.name()))  # TorchScript's.

    best = min((getattr(packet, name) for name in packet.overloads()), key=total_misfit)
    if len(best._schema.arguments) != len(INPUTS):
        guesses.append(
            f"{len(INPUTS)} inputs were recorded, and this overload is only the closest match"
        )
    return best


def guess_argument(argument: Any, recorded: Input, earlier: Arguments, device: Any) -> Any:
    name, kind = argument.name, kind_of(argument)
    first = next((one for one in earlier.values() if torch.is_tensor(one)), None)
    value: Any
    if argument.default_value is not None:
        value = argument.default_value
    elif kind == "List[Optional[Tensor]]" and first is not None:
        guesses.append(f"{name}=[every row, in order], which was not recorded")
        return [torch.arange(len(first), device=device)]
    elif name in ("size", "shape", "input_sizes") and first is not None:
        value = list(first.shape)
    elif name == "dims" and first is not None:
        value = list(range(first.dim()))
    elif kind in ("ScalarType", "MemoryFormat") and first is not None:
        value = first.dtype if kind == "ScalarType" else torch.contiguous_format
    elif kind in ("List[int]", "List[bool]") and name != "size":
        count = argument.N or (max(1, first.dim() - 2) if first is not None else 1)
        value = [USUAL_VALUES.get(name, 1 if kind == "List[int]" else True)] * count
    elif kind in ("int", "float", "bool", "number") or name == "reduce":
        value = USUAL_VALUES.get(name, True if kind == "bool" else 1)
    else:
        why = " PyTorch leaves out lists of over 30 items, and old versions all lists." * (
            "List" in kind
        )
        sys.exit(f"The trace does not hold `{name}`, a {kind}.{why} Set it in OVERRIDES.")
    guesses.append(f"{name}={value!r}, which was not recorded")
    return value


def make_argument(argument: Any, recorded: Input, earlier: Arguments, device: Any) -> Any:
    name, kind, value = argument.name, kind_of(argument), value_of(recorded)
    if name in OVERRIDES:
        return OVERRIDES[name]
    if dtype := dtype_of(recorded.type):
        tensor = make_tensor(dtype, recorded.sizes, recorded.strides, device)
        is_index = any(word in name for word in ("index", "indices", "offset", "target"))
        return tensor.zero_() if is_index and not dtype.is_floating_point else tensor
    if recorded.type == "TensorList" and recorded.sizes:
        dtype = dtype_of(NEARBY_DTYPE) or torch.float32
        guesses.append(f"the tensors in {name} are {dtype}, as in a call nearby")
        layouts = zip(recorded.sizes, recorded.strides or [()] * len(recorded.sizes), strict=True)
        return [make_tensor(dtype, sizes, strides, device) for sizes, strides in layouts]
    if kind == "Device":
        return device
    if name == "pin_memory" and value:
        guesses.append("the memory is not pinned, although it was")
        return False
    if kind == "ScalarType" and value in range(len(DTYPES)):
        return getattr(torch, list(DTYPES.values())[value])
    if kind == "MemoryFormat" and value is not None:
        return getattr(torch, MEMORY_FORMATS[value])
    if kind == "Layout" and value == 0:
        return torch.strided
    if value is not None:
        return value
    if not recorded.type and kind == "Tensor":
        return None  # An undefined tensor.
    if str(argument.real_type).startswith("Optional") and not (recorded.type and kind == "number"):
        if kind == "str" or kind.startswith("List") or recorded.type:
            guesses.append(f"{name}=None, as the trace holds no value")
        return None
    return guess_argument(argument, recorded, earlier, device)


# %% as_strided.*|_reshape_alias|.*(layer|rms)_norm.*|split_with.*|.*index_put.*|slice_backward
def guess_again(args: Arguments, name: str, value: Any) -> None:
    """Replaces a guess by one that fits the other arguments."""
    for position, guess in enumerate(guesses):
        if guess.startswith(f"{name}="):
            args[name] = value
            guesses[position] = f"{name}={shown(value)}, which was not recorded"


# %% (native_)?layer_norm(_backward)?|(_fused_)?rms_norm(_backward)?
@adjustments.append
def normalize_as_weight(args: Arguments) -> None:
    shape = args["input"].shape[-1:] if args["weight"] is None else args["weight"].shape
    guess_again(args, "normalized_shape", list(shape))


# %% split_with_sizes
@adjustments.append
def split_into_one(args: Arguments) -> None:
    guess_again(args, "split_sizes", [args["self"].size(args["dim"])])


# %% slice_backward
@adjustments.append
def slice_to_the_end(args: Arguments) -> None:
    guess_again(args, "end", sys.maxsize)


# %% as_strided(_|_copy)?|_reshape_alias
@adjustments.append
def enlarge_storage(args: Arguments) -> None:
    """The view can reach outside `self`, into a storage whose size is not recorded."""
    tensor = args["self"]
    if len(args["size"]) != len(args["stride"]):
        guess_again(args, "stride", list(torch.empty(args["size"], device="meta").stride()))
    last = sum(max(n - 1, 0) * step for n, step in zip(args["size"], args["stride"], strict=True))
    needed = ((args.get("storage_offset") or 0) + last + 1) * tensor.element_size()
    if needed > tensor.untyped_storage().nbytes():
        tensor.untyped_storage().resize_(needed)


# %% (add|sub|rsub|mul|div|floor_divide|true_divide|remainder|fmod)_?
@adjustments.append
def keep_number_on_cpu(args: Arguments) -> None:
    """The 2 of `x * 2` is recorded as a tensor of no dimensions."""
    other: Any = args.get("other")
    if not torch.is_tensor(other) or other.dim() > 0:
        return
    if other.dtype in (torch.float64, torch.int64):
        args["other"] = other.item()
        guesses.append(f"other was a Python number, and is {other.item():.3g} here")


# %% copy_|_to_copy|to
@adjustments.append
def copy_across_devices(args: Arguments) -> None:
    copies = " ".join(name for _, name in LONGEST_KERNELS)
    source = "src" if "src" in args else "self"
    destination = "self" if "src" in args else "device"
    name = source if "HtoD" in copies else destination if "DtoH" in copies else ""
    if name not in args or name in OVERRIDES:
        return
    args[name] = torch.device("cpu") if name == "device" else args[name].cpu()
    if name != "device" and "Pinned" in copies and torch.cuda.is_available():
        args[name] = args[name].pin_memory()
    guesses.append(f"{name} is on the CPU, as the name of the recorded copy says")


# %% embedding(_dense_backward|_backward)?|gather|scatter.*|index_(select|add|copy|fill)_?
@adjustments.append
def spread_indices(args: Arguments) -> None:
    name = "index" if "index" in args else "indices"
    if "num_weights" in args:
        bound = args["num_weights"]
    else:
        table = args["weight"] if "weight" in args else args["self"]
        bound = table.size(args.get("dim", 0)) if table.dim() else 1
    if name not in OVERRIDES and bound > 0:
        args[name].new_empty(0).set_(args[name].untyped_storage()).random_(bound)
        guesses.append(f"{name} is random below {bound}; real indices may repeat or be sorted")


# %% _?(unsafe_)?index_put(_impl)?_?
@adjustments.append
def index_as_many_as_values(args: Arguments) -> None:
    tensor, values = args["self"], args["values"]
    if values.dim() > 0:
        sizes = tensor.shape[: max(1, tensor.dim() - values.dim() + 1)]
        indices = [torch.randint(size, values.shape[:1], device=tensor.device) for size in sizes]
        guess_again(args, "indices", indices)


# %% (native_)?batch_norm(_backward)?|_batch_norm_impl_index|native_(layer|group)_norm_backward
@adjustments.append
def match_dtypes_for_cpu(args: Arguments) -> None:
    """A GPU saves float32 statistics for 16-bit weights. The CPU wants one dtype for both."""
    weight = args["weight"] if args["weight"] is not None else args["input"]
    for name in ("save_mean", "save_invstd", "mean", "rstd"):
        if args.get(name) is not None and weight.is_cpu and args[name].dtype != weight.dtype:
            args[name] = args[name].to(weight.dtype)
            guesses.append(f"{name} is {weight.dtype}, not as recorded, as the CPU requires")


# %% (cudnn|miopen|mkldnn)_(depthwise_)?convolution(_transpose)?|_?conv_depthwise[23]d
@equivalents.append
def any_convolution(args: Arguments) -> tuple[str, Call]:
    groups = args.get("groups", args["self"].size(1))
    return "aten::convolution", lambda: torch.convolution(
        args["self"], args["weight"], args.get("bias"), args["stride"], args["padding"],
        args["dilation"], "transpose" in OP, args.get("output_padding", [0]), groups,
    )  # fmt: skip


# %% (cudnn|miopen)_batch_norm
@equivalents.append
def any_batch_norm(args: Arguments) -> tuple[str, Call]:
    return "aten::native_batch_norm", lambda: torch.native_batch_norm(*list(args.values())[:8])


# %% (cudnn|miopen)_batch_norm_backward
@equivalents.append
def any_batch_norm_backward(args: Arguments) -> tuple[str, Call]:
    tensor, gradient, *statistics_and_weight = list(args.values())[:7]
    return "aten::native_batch_norm_backward", lambda: torch.ops.aten.native_batch_norm_backward(
        gradient, tensor, *statistics_and_weight, True, args["epsilon"], [True] * 3
    )


# %% _fused_rms_norm_backward
@equivalents.append
def any_rms_norm_backward(args: Arguments) -> tuple[str, Call]:
    leaves = [args[name].requires_grad_() for name in ("input", "weight") if args[name] is not None]
    out = torch.rms_norm(args["input"], args["normalized_shape"], args["weight"])
    return "the backward of aten::rms_norm", lambda: torch.autograd.grad(
        out, leaves, args["grad_out"], retain_graph=True
    )


# %% _(scaled_dot_product_)?(flash|efficient|cudnn)_attention(_forward|_backward)?
@equivalents.append
def any_attention(args: Arguments) -> tuple[str, Call]:
    if any(args.get(name) is not None for name in ("cum_seq_q", "cu_seqlens_q")):
        sys.exit("The lengths of the sequences were not recorded. Set them in OVERRIDES, on a GPU.")
    has_heads_first = "scaled_dot_product" in OP or "cudnn" in OP
    tensors = [args[name] for name in ("query", "key", "value")]
    gradient = next((args[name] for name in args if name.startswith("grad_out")), None)
    if not has_heads_first:
        tensors = [tensor.transpose(1, 2) for tensor in tensors]
        gradient = None if gradient is None else gradient.transpose(1, 2)

    def forward() -> Any:
        return torch.nn.functional.scaled_dot_product_attention(
            *tensors,
            attn_mask=args.get("attn_bias", args.get("bias")),
            dropout_p=args["dropout_p"],
            is_causal=bool(args.get("is_causal", args.get("custom_mask_type"))),
            scale=args.get("scale"),
            enable_gqa=tensors[0].size(1) != tensors[1].size(1),
        )

    if gradient is None:
        return "aten::scaled_dot_product_attention", forward
    tensors = [tensor.detach().requires_grad_() for tensor in tensors]
    out = forward()
    return "the backward of aten::scaled_dot_product_attention", lambda: torch.autograd.grad(
        out, tensors, gradient, retain_graph=True
    )


# %% all
def fresh_copy(value: Any) -> Any:
    if isinstance(value, list):
        return [fresh_copy(item) for item in value]
    if not torch.is_tensor(value):
        return value
    storage = value.untyped_storage().clone()
    return value.new_empty(0).set_(storage, value.storage_offset(), value.shape, value.stride())


def prepare(overload: Any, args: Arguments) -> Call:
    """What the op writes to is copied, so that every call starts from the same state."""
    positional, named = [], {}
    for argument in overload._schema.arguments:
        is_written = argument.alias_info is not None and argument.alias_info.is_write
        value = fresh_copy(args[argument.name]) if is_written else args[argument.name]
        if argument.kwarg_only:
            named[argument.name] = value
        else:
            positional.append(value)
    return lambda: overload(*positional, **named)


def seconds_of(call: Call, device: Any) -> float:
    synchronize = torch.get_device_module(device).synchronize
    synchronize(device)
    start = time.perf_counter()
    call()
    synchronize(device)
    return time.perf_counter() - start


def shown(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    if torch.is_tensor(value):
        return f"{value.dtype}{list(value.shape)} strides {list(value.stride())}"
    return repr(value)


def replay(device: Any, repeat: int, seconds: float) -> None:
    overload = choose_overload()
    print(f"{SOURCE!r} on {device}\n{overload._schema}")
    args: Arguments = {}
    for position, argument in enumerate(overload._schema.arguments):
        recorded = INPUTS[position] if position < len(INPUTS) else Input("")
        args[argument.name] = make_argument(argument, recorded, args, device)
    for adjust in adjustments:
        adjust(args)
    for name, value in args.items():
        print(f"  {name} = {shown(value)}")
    for guess in dict.fromkeys(guesses):
        print(f"Guessed: {guess}")

    equivalent = None
    try:
        times = [seconds_of(prepare(overload, args), device)]
    except RuntimeError as error:
        if not equivalents:
            raise
        name, equivalent = equivalents[0](args)
        print(f"NOT THE RECORDED OP: timing {name} instead. {str(error)[:100]!r}")
        times = [seconds_of(equivalent, device)]
    deadline = time.perf_counter() + seconds  # The first call may have loaded or tuned kernels.
    warm_up = 3
    while len(times) < warm_up + repeat and time.perf_counter() < deadline:
        times.append(seconds_of(equivalent or prepare(overload, args), device))
    warm_up = min(warm_up, len(times) - 1)
    timed = [one * 1e6 for one in times[warm_up:]]

    kernels = "no kernels seen" if RECORDED_GPU_US is None else f"{RECORDED_GPU_US} us in kernels"
    print(f"Recorded: {RECORDED_CPU_US} us on the CPU, {kernels}")
    print(f"Replayed: median {statistics.median(timed):.1f} us, min {min(timed):.1f} us", end="")
    print(f", from call to sync ({len(timed)} timed, {warm_up} to warm up)")
    if device.type != "cpu":
        call = equivalent or prepare(overload, args)
        with torch.profiler.profile() as profile:
            seconds_of(call, device)
        on_gpu = [event for event in profile.events() if event.device_type.name != "CPU"]
        print(f"Replayed: {sum(one.time_range.elapsed_us() for one in on_gpu):.1f} us in kernels")


def give_up() -> None:
    sys.stdout.flush()
    print("Stopped: the op is too slow here. Raise --timeout, or use a GPU.", file=sys.stderr)
    os._exit(1)  # A running op cannot be interrupted.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="default: the GPU if there is one, else the CPU")
    parser.add_argument("--repeat", type=int, default=100, help="time at most this many calls")
    parser.add_argument("--seconds", type=float, default=3, help="repeat for at most this long")
    parser.add_argument("--timeout", type=float, default=60, help="give up after this many seconds")
    parser.add_argument("--load", action="append", default=[], help="a custom op's module or .so")
    options = parser.parse_args()
    for library in options.load:
        (torch.ops.load_library if library.endswith(".so") else importlib.import_module)(library)
    gpu = "cuda" if torch.cuda.is_available() else "xpu" if torch.xpu.is_available() else None
    device = options.device or gpu or "cpu"
    torch.manual_seed(0)
    timer = threading.Timer(options.timeout, give_up)
    timer.start()
    try:
        replay(torch.device(device), options.repeat, options.seconds)
    except (RuntimeError, ValueError, IndexError, TypeError, AssertionError) as error:
        sys.exit(
            f"{OP!r} does not run on {device}: {str(error)[:200]!r}\n"
            "Use the kind of device that it was recorded on, or correct a guess in OVERRIDES."
        )
    finally:
        timer.cancel()


if __name__ == "__main__":
    main()
