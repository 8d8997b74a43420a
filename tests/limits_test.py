"""Long runs, large inputs and scarce memory. The first two are in .ci/full."""

import os
import resource
import shlex
import subprocess
import time
import unittest
from pathlib import Path

from launching import InFolder

MIB = 1 << 20
CHAIN = (
    "keelarith op=add operand=1 ! keeldepthwise weights=0,1,0,1,1,1,0,1,0 ! keelnormalize ! "
    "keelgroupnorm ! keelmean ! keelnpyenc ! keelnpydec"
)


def zeros(size, count=1):
    return f"fakesrc num-buffers={count} sizetype=fixed sizemax={size} filltype=zero"


def start(line, **options):
    return subprocess.Popen(["gst-launch-1.0", "-q", *shlex.split(line)], **options)


def peak_bytes(line):
    process = start(line)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, line
    return usage.ru_maxrss * 1024


def numbers_of(process, file):
    return Path(f"/proc/{process.pid}/{file}").read_text().split()


class Soak(unittest.TestCase):
    def test_a_million_frames_leave_resident_memory_flat(self):
        caps = "video/x-raw,format=RGB,width=8,height=8,framerate=30/1"
        line = f"videotestsrc ! {caps} ! {CHAIN} ! fdsink sync=false"
        pages = []
        with start(line, stdout=subprocess.PIPE) as process:
            for _ in range(10):
                self.assertEqual(len(process.stdout.read(100_000 * 12)), 100_000 * 12)
                pages.append(int(numbers_of(process, "statm")[1]))
            process.kill()
        print("resident pages after each 100,000 frames:", pages)
        # One byte lost for each frame would be 220 pages.
        self.assertLess(max(pages) - pages[0], 64)

    def test_an_idle_pipeline_uses_no_cpu(self):
        caps = "video/x-raw,format=RGB,width=1920,height=1080,framerate=1/3600"
        line = f"videotestsrc ! {caps} ! {CHAIN} ! fdsink sync=true"
        with start(line, stdout=subprocess.PIPE) as process:
            process.stdout.read(12)
            ticks = []
            for pause in [2, 3]:
                time.sleep(pause)
                ticks.append(sum(map(int, numbers_of(process, "stat")[13:15])))
            process.kill()
        self.assertEqual(ticks[0], ticks[1])


class Large(unittest.TestCase):
    def check_scratch(self, caps, size, element, made):
        baseline = peak_bytes(f"{zeros(size)} ! {caps} ! identity ! fakesink")
        scratch = peak_bytes(f"{zeros(size)} ! {caps} ! {element} ! fakesink") - baseline - made
        print(f"{element}: {scratch / MIB:.1f} MiB beyond the buffers, with the plugin's code")
        self.assertLess(scratch, 12 * MIB, element)

    def test_an_8k_frame(self):
        pixels = 7680 * 4320
        caps = "video/x-raw,format={},width=7680,height=4320,framerate=30/1"
        for element, made in [
            ("keelnormalize", 12 * pixels),
            ("keelnormalize filter=bicubic out-width=224 out-height=224", 12 * 224 * 224),
            ("keelmean zones=4x3", 0),
        ]:
            self.check_scratch(caps.format("NV12"), pixels * 3 // 2, element, made)
        for element, made in [
            ("keelgroupnorm", 12 * pixels),
            ("keelarith op=mul operand=0.5,1,2", 3 * pixels),
            ("keeldepthwise weights=1,1,1,1,1,1,1,1,1", 3 * pixels),
        ]:
            self.check_scratch(caps.format("RGB"), 3 * pixels, element, made)

    def test_a_tensor_of_one_gib(self):
        caps = "other/tensors,types=float32,layout=nchw,dimensions=2048:2048:64:1"
        for element, made in [
            ("keelnormalize axes=c", 1024 * MIB),
            ("keelgroupnorm groups=32 out-layout=nhwc", 1024 * MIB),
            ("keelmean axes=c", 16 * MIB),
            ("keelarith op=add operand=1", 1024 * MIB),
            ("keeldepthwise weights=1,1,1,1,1,1,1,1,1", 1024 * MIB),
            ("keelnpyenc", 1024 * MIB),
        ]:
            self.check_scratch(caps, 1024 * MIB, element, made)


class Scarce(InFolder):
    def check_refused(self, line, *words):
        """With 1 GiB of address space, so that what is refused cannot have been allocated."""
        process = start(
            line,
            cwd=self.folder,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"MALLOC_ARENA_MAX": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB,) * 2),
        )
        with process:
            # gst-launch-1.0 1.22 may go on running after an error.
            first = process.stderr.readline()
            process.kill()
        for word in ["ERROR: from element", "GstKeel", *words]:
            self.assertIn(word, first)

    def test_each_limit_is_refused_before_it_costs_memory(self):
        with (self.folder / "large.npy").open("wb") as file:
            file.truncate(2048 * MIB + 1)
        header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (30000, 30000)}\n"
        (self.folder / "claim.npy").write_bytes(b"\x93NUMPY\1\0%c\0%b" % (len(header), header))
        small = zeros(16) + " ! other/tensors,types=uint8,layout=hw,dimensions=(string)4:4"
        video = zeros(16) + " ! video/x-raw,framerate=30/1,format="
        tensor = zeros(16) + " ! other/tensors,types=uint8,dimensions="
        for line, word in [
            (f"{video}GRAY8,width=32769,height=1 ! keelmean", "32768"),
            (f"{video}RGBx,width=32768,height=32768 ! keelgroupnorm", "2 GiB"),
            (f"{video}RGB,width=20000,height=20000 ! keelnormalize", "2 GiB"),
            (f"{tensor}65536:32769:1 ! keelarith op=add operand=1", "2 GiB"),
            (f"{tensor}2:2:2:2:2:2:2 ! keelnpyenc", "rank 7"),
            (f"{small} ! keelnormalize out-width=32769", "32768"),
            (f"{small} ! keelnormalize out-width=32768 out-height=32768", "2 GiB"),
            (f"{small} ! keelnormalize mean=large.npy", "2 GiB"),
            (f"{small} ! keelnormalize mean=claim.npy", "2 GiB"),
            (f"{small} ! keeldepthwise weights=1,1,1,1,1,1,1,1,1 padding={'32768,' * 4}", "2 GiB"),
            ("filesrc location=claim.npy ! keelnpydec", "2 GiB"),
        ]:
            with self.subTest(line):
                self.check_refused(f"{line} ! fakesink", word)

    def test_an_allocation_that_fails_is_an_error(self):
        small = zeros(16) + " ! other/tensors,types=uint8,layout=hw,dimensions=(string)4:4"
        self.check_refused(
            f"{small} ! keelnormalize out-width=20000 out-height=20000 ! fakesink", "no memory"
        )
        caps = "other/tensors,types=uint8,dimensions=2:20000:20000"
        self.check_refused(
            f"{zeros(16)} ! {caps} ! keelmean axes=2 post-messages=true ! fakesink", "enough memory"
        )


if __name__ == "__main__":
    unittest.main()
