"""Usage: gpu.py LIBRARY

Times Keel beside torch.compile and a copy, on data that is on the GPU, with a cold L2.
LIBRARY is the build's libgpu-rows.so. It fails if a row is more than 5% slower than torch.compile.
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


def measure(library, kind, shape):
    halves = kind in ("nchw", "nhwc")
    x = torch.rand(shape, device="cuda")
    x = x.half() if halves else (x * 255).byte()
    x = x if kind == "nchw" else x.contiguous(memory_format=torch.channels_last)
    peer = torch.compile(reference(kind, shape[1]), dynamic=False)
    expected = peer(x)
    y = torch.empty_like(x if halves else expected)
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    row = ctypes.c_void_p(library.plan_row(kind.encode(), (ctypes.c_int64 * 4)(*shape), stream))
    assert row, kind

    def keel():
        library.run_row(row, ctypes.c_void_p(x.data_ptr()), ctypes.c_void_p(y.data_ptr()))

    keel()
    torch.testing.assert_close(y, expected, rtol=0.01, atol=1 if kind == "mean" else 0.01)
    source = torch.empty((x.nbytes + y.nbytes) // 2, dtype=torch.uint8, device="cuda")
    target = torch.empty_like(source)
    return [microseconds(run) for run in [keel, lambda: peer(x), lambda: target.copy_(source)]]


def main():
    library = ctypes.CDLL(sys.argv[1])
    library.plan_row.restype = ctypes.c_void_p
    print(f"Microseconds on {torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    print("| Work | Keel | torch.compile | Copy | torch.compile / Keel |\n|---|--:|--:|--:|--:|")
    slower = False
    with torch.cuda.stream(torch.cuda.Stream()):
        for kind, shape in ROWS:
            keel, peer, copy = measure(library, kind, shape)
            print(f"| {kind} {shape} | {keel:.1f} | {peer:.1f} | {copy:.1f} | {peer / keel:.2f} |")
            slower |= keel > 1.05 * peer
    sys.exit(slower)


if __name__ == "__main__":
    main()
