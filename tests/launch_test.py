"""Keel as people start it: gst-launch-1.0, the examples, and the launch lines of the docs."""

import io
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ["KEEL_BUILD"])
SAMPLES = Path("/usr/share/doc/opencv-doc/examples/data")


def output_of(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=60, **options).stdout


def launch(line, **options):
    return output_of("gst-launch-1.0", *shlex.split(line), **options)


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def through(self, array, layout, element):
        array.tofile(self.folder / "in.raw")
        dimensions = ":".join(map(str, reversed(array.shape)))
        caps = f"other/tensors,types={array.dtype},dimensions=(string){dimensions},layout={layout}"
        line = f"-q filesrc location=in.raw blocksize={array.nbytes} ! {caps} ! {element} ! fdsink"
        return np.frombuffer(launch(line, cwd=self.folder), np.float32)


class Launch(InFolder):
    def test_verbose_names_the_best_backend_of_the_processor(self):
        flags = set(Path("/proc/cpuinfo").read_text().split())
        ladder = {"avx512bw": "avx512", "avx2": "avx2", "sse4_2": "sse4", "asimd": "neon"}
        best = next((backend for flag, backend in ladder.items() if flag in flags), r"\w+")
        text = launch(
            "-v videotestsrc num-buffers=1 ! keelnormalize ! keelmean ! fakesink"
        ).decode()
        self.assertEqual(len(re.findall(f"active-backend = {best}\n", text)), 2)

    def test_the_first_error_is_keels_and_the_status_is_not_zero(self):
        for element in ["keelnormalize std=0", "keelgroupnorm groups=-1", "keelmean backend=rvv"]:
            # gst-launch-1.0 1.22 can hang on any error that comes before its main loop runs.
            line = f"gst-launch-1.0 videotestsrc is-live=true num-buffers=1 ! {element} ! fakesink"
            result = subprocess.run(line.split(), capture_output=True, text=True, timeout=60)
            self.assertEqual(result.returncode, 1)
            self.assertRegex(re.search("ERROR.*", result.stderr)[0], element.split()[0])

    def test_a_size_given_only_on_the_tensor_side_is_used(self):
        for element in ["keelnormalize", "keelgroupnorm"]:
            caps = "other/tensors,dimensions=3:10:20:1"
            data = launch(f"-q videotestsrc num-buffers=1 ! {element} ! {caps} ! fdsink")
            self.assertEqual(len(data), 3 * 10 * 20 * 4)

    def test_parameters_as_numpy_saves_them(self):
        values = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
        mean = np.arange(6).reshape(2, 3)
        for saved in [mean, np.asfortranarray(mean), mean.astype(">f8"), mean.astype(np.float16)]:
            np.save(self.folder / "the mean.npy", saved)
            found = self.through(values, "hwc", "keelnormalize 'mean=the mean.npy'")
            np.testing.assert_array_equal(found, (values - mean[..., None]).ravel())

    def test_filters_match_pillows_floating_point_mode(self):
        photo = np.asarray(Image.open(SAMPLES / "baboon.jpg").convert("F"))[:200, :311].copy()
        for name, theirs in [("antialias", Image.BILINEAR), ("bicubic", Image.BICUBIC)]:
            for width, height in [(64, 47), (224, 224), (700, 333), (1, 1), (311, 20)]:
                element = (
                    f"keelnormalize mean=0 filter={name} out-width={width} out-height={height}"
                )
                for source in [photo, photo.round().astype(np.uint8)]:
                    expected = Image.fromarray(source.astype(np.float32)).resize(
                        (width, height), theirs
                    )
                    bound = 0.05 if source.dtype == np.uint8 else 4e-6 * source.max()
                    found = self.through(source, "hw", element)
                    np.testing.assert_allclose(found, np.ravel(expected), rtol=0, atol=bound)


class Examples(InFolder):
    def test_classifier_input(self):
        tensors = np.frombuffer(output_of(ROOT / "pipelines/classifier-input.sh"), np.float32)
        red = tensors.reshape(10, 3, 224, 224)[:, 0]
        np.testing.assert_allclose(
            [red.min(), red.max()], [-0.485 / 0.229, 0.515 / 0.229], atol=0.01
        )

    def test_detector_input(self):
        tensors = np.frombuffer(output_of(ROOT / "pipelines/detector-input.sh"), np.int8)
        tensors = tensors.reshape(10, 640, 640, 3)
        np.testing.assert_array_equal(tensors[:, :140], 114 - 128)
        np.testing.assert_array_equal(tensors[:, 140, 0], 127)

    def test_thermal_view(self):
        picture = np.asarray(Image.open(io.BytesIO(output_of(ROOT / "pipelines/thermal-view.sh"))))
        self.assertEqual(picture.shape, (512, 640))
        self.assertAlmostEqual(picture.std(), 51, delta=1)

    def test_exposure_metering(self):
        lines = output_of(ROOT / "pipelines/exposure-metering.sh").decode().splitlines()
        self.assertEqual(len(lines), 10)
        self.assertIn("< 1, 3, 4, 3 >", lines[0])

    def test_region_batch(self):
        text = output_of(BUILD / "pipelines/keel-region-batch").decode()
        self.assertEqual(re.findall(r"count=\(int\)(\d)", text), ["1", "2", "3"])

    def test_demo_on_a_clip_and_on_pictures_with_awkward_names(self):
        for sample, frames in [("tree.avi", r"\d\d+"), ("fruits.jpg", "1"), ("box.png", "1")]:
            own = shutil.copy(SAMPLES / sample, self.folder / f'my "x" ! {sample}')
            text = output_of(BUILD / "pipelines/keel-demo", own, self.folder / "out.png").decode()
            self.assertRegex(text, f"frames: +{frames},")
            picture = np.asarray(Image.open(self.folder / "out.png").convert("L"))
            self.assertEqual(picture.shape, (448, 896))
            self.assertGreater(min(picture[:, :448].std(), picture[:, 448:].std()), 20)


class Docs(InFolder):
    def test_each_launch_line_runs(self):
        pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
        text = "".join(page.read_text() for page in pages).replace("\\\n", " ")
        lines = re.findall(r"^gst-launch-1\.0 (.*)", text, re.MULTILINE)
        self.assertGreater(len(lines), 3)
        for line in lines:
            with self.subTest(line):
                launch(line, cwd=self.folder)

    def test_the_reference_names_each_property(self):
        reference = (ROOT / "docs/elements.md").read_text()
        for element in re.findall(
            r"^  (keel\w+):", output_of("gst-inspect-1.0", "keel").decode(), re.M
        ):
            text = output_of("gst-inspect-1.0", element).decode().split("Element Properties:")[1]
            for name in set(re.findall(r"^  ([\w-]+) *:", text, re.M)) - {"name", "parent", "qos"}:
                self.assertIn(f"`{name}`", reference, element)


if __name__ == "__main__":
    unittest.main()
