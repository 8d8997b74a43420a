"""Usage: gpu.py LIBRARY [wide | sweep=SEED]

Times Keel beside torch.compile and a copy, on data that is on the GPU, with a cold L2.
LIBRARY is the build's libgpu-rows.so. It fails if a row is more than 5% slower than torch.compile.
With `wide` or `sweep`, it times the rows of the CPU's benchmark beside a copy.
"""

import ctypes
import statistics
import sys

import torch
from torch.nn import functional

FRAMES = (8, 3, 1080, 1920)
ROWS = [("supplied", FRAMES), ("computed", FRAMES), ("mean", FRAMES)]
for shape in [(2, 320, 64, 64), (1, 128, 512, 512)]:
    ROWS += [("nchw", shape), ("nhwc", shape)]


def reference(kind, channels):
    mean = torch.tensor([0.485, 0.456, 0.406], device="cuda").view(3, 1, 1)
    std = torch.tensor([0.229, 0.224, 0.225], device="cuda").view(3, 1, 1)
    gamma = torch.full((channels,), 1.5, device="cuda").half()

    def computed(x):
        spread, centre = torch.std_mean(x.float(), (2, 3), correction=0, keepdim=True)
        return ((x - centre) / spread).contiguous()

    return {
        "supplied": lambda x: ((x / 255 - mean) / std).contiguous(),
        "computed": computed,
        "mean": lambda x: x.float().mean((2, 3)).round().byte(),
    }.get(kind, lambda x: functional.silu(functional.group_norm(x, 32, gamma, gamma)))


def microseconds(run):
    evictor = torch.empty(1 << 29, dtype=torch.uint8, device="cuda")
    times = []
    for _ in range(50):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # This also keeps the GPU busy while the host queues the row.
        evictor.zero_()
        start.record()
        run()
        end.record()
        end.synchronize()
        times.append(1000 * start.elapsed_time(end))
    return statistics.median(times)


def time_copy(moved: int) -> float:
    source = torch.empty(moved // 2, dtype=torch.uint8, device="cuda")
    target = torch.empty_like(source)
    return microseconds(lambda: target.copy_(source))


def current_stream() -> ctypes.c_void_p:
    return ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)


def measure(library, kind, shape):
    halves = kind in ("nchw", "nhwc")
    x = torch.rand(shape, device="cuda")
    x = x.half() if halves else (x * 255).byte()
    x = x if kind == "nchw" else x.contiguous(memory_format=torch.channels_last)
    peer = torch.compile(reference(kind, shape[1]), dynamic=False)
    expected = peer(x)
    y = torch.empty_like(x if halves else expected)
    sizes = (ctypes.c_int64 * 4)(*shape)
    row = ctypes.c_void_p(library.plan_row(kind.encode(), sizes, current_stream()))
    assert row, kind

    def keel():
        library.run_row(row, ctypes.c_void_p(x.data_ptr()), ctypes.c_void_p(y.data_ptr()))

    keel()
    torch.testing.assert_close(y, expected, rtol=0.01, atol=1 if kind == "mean" else 0.01)
    return microseconds(keel), microseconds(lambda: peer(x)), time_copy(x.nbytes + y.nbytes)


def print_peer_rows(library: ctypes.CDLL) -> bool:
    library.plan_row.restype = ctypes.c_void_p
    print("| Work | Keel | torch.compile | Copy | torch.compile / Keel |\n|---|--:|--:|--:|--:|")
    keeps_up = True
    for kind, shape in ROWS:
        keel, peer, copy = measure(library, kind, shape)
        print(f"| {kind} {shape} | {keel:.1f} | {peer:.1f} | {copy:.1f} | {peer / keel:.2f} |")
        keeps_up &= keel <= 1.05 * peer
    return keeps_up


def print_cases(library: ctypes.CDLL, seed: str) -> bool:
    @ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int64)
    def time(title: bytes, runner: int, moved: int) -> None:
        keel = microseconds(lambda: library.run_case(ctypes.c_void_p(runner)))
        copy = time_copy(moved)
        print(f"| {title.decode()} | {keel:.1f} | {copy:.1f} | {keel / copy:.2f} |")

    library.time_cases.restype = ctypes.c_bool
    print("| Work | Keel | Copy | Keel / copy |\n|---|--:|--:|--:|")
    chosen = ctypes.byref(ctypes.c_uint(int(seed))) if seed else None
    return library.time_cases(chosen, current_stream(), time)


def main():
    library = ctypes.CDLL(sys.argv[1])
    print(f"Microseconds on {torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    with torch.cuda.stream(torch.cuda.Stream()):
        match [word.partition("=") for word in sys.argv[2:]]:
            case []:
                sys.exit(not print_peer_rows(library))
            case [("wide", "", "" as seed) | ("sweep", "=", seed)]:
                sys.exit(not print_cases(library, seed))
            case _:
                sys.exit(__doc__)


if __name__ == "__main__":
    main()
