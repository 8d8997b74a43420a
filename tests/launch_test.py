"""Keel as people start it: gst-launch-1.0, the examples, and the launch lines of the docs."""

import io
import os
import re
import shutil
import socket
import subprocess
import unittest
from pathlib import Path

import gi
import numpy as np
from launching import InFolder, launch, output_of
from PIL import Image

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ["KEEL_BUILD"])
SAMPLES = Path("/usr/share/doc/opencv-doc/examples/data")


class Launch(InFolder):
    def through(self, array, layout, element):
        array.tofile(self.folder / "in.raw")
        dimensions = ":".join(map(str, reversed(array.shape)))
        caps = f"other/tensors,types={array.dtype},dimensions=(string){dimensions},layout={layout}"
        line = f"-q filesrc location=in.raw blocksize={array.nbytes} ! {caps} ! {element} ! fdsink"
        return np.frombuffer(launch(line, cwd=self.folder), np.float32)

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

    def test_the_decoder_reads_what_numpy_writes_and_numpy_what_the_encoder_writes(self):
        values = np.arange(24).reshape(2, 3, 4)
        arrays = [
            values.astype(code) for code in ["u1", "i1", ">u2", "<i2", "f2", ">f4", "i4", "?"]
        ]
        arrays += [np.asfortranarray(array) for array in arrays[2:6]]
        arrays += [np.array(2.5, np.float32), np.arange(5000, dtype=np.int16)]
        line = "-q filesrc location=in.npy ! keelnpydec ! keelnpyenc ! fdsink"
        for index, array in enumerate(arrays):
            with (self.folder / "in.npy").open("wb") as file:
                np.lib.format.write_array(file, array, (index % 3 + 1, 0))
            found = np.load(io.BytesIO(launch(line, cwd=self.folder)))
            np.testing.assert_array_equal(found, np.atleast_1d(array), strict=False)
            self.assertEqual(found.dtype.name, array.dtype.name.replace("bool", "uint8"))

    def test_files_that_hold_no_tensor_get_advice(self):
        np.savez(self.folder / "archive.npz", np.ones(3))
        np.save(self.folder / "objects.npy", np.array([{}, None]))
        np.save(self.folder / "records.npy", np.zeros(2, [("x", "f4")]))
        np.save(self.folder / "doubles.npy", np.ones(3))
        for name, advice in [
            ("archive.npz", "npz archive.*numpy.save"),
            ("objects.npy", "pickled.*astype"),
            ("records.npy", "records.*astype"),
            ("doubles.npy", r"float64.*astype\('float32'\)"),
        ]:
            line = f"gst-launch-1.0 filesrc location={name} ! keelnpydec ! fakesink"
            with subprocess.Popen(line.split(), cwd=self.folder, stderr=subprocess.PIPE) as process:
                self.assertRegex(process.stderr.readline().decode(), "keelnpydec0: .*" + advice)
                process.kill()

    def test_the_plugin_works_without_the_gpus_module_and_without_a_gpu(self):
        for library in [*BUILD.glob("*/libkeel*.so.0"), BUILD / "plugin/libgstkeel.so"]:
            shutil.copy(library, self.folder)
        alone = {"GST_PLUGIN_PATH": self.folder, "LD_LIBRARY_PATH": self.folder}
        alone["GST_REGISTRY"] = self.folder / "registry.bin"
        hidden = {"HIP_VISIBLE_DEVICES": "-1", "CUDA_VISIBLE_DEVICES": "-1"}
        built = (BUILD / "kernels/hip/libkeel-hip.so").exists()
        for changes, cause in [(alone, "module did not load"), (hidden, "no GPU")][: 1 + built]:
            line = "videotestsrc is-live=true num-buffers=1 ! keelmean backend={} ! fakesink"
            launch(line.format("auto"), env=os.environ | changes)
            command = ["gst-launch-1.0", *line.format("hip").split()]
            result = subprocess.run(command, capture_output=True, env=os.environ | changes)
            self.assertEqual(result.returncode, 1)
            self.assertRegex(result.stderr.decode(), f"keelmean0: backend hip .*{cause}.*scalar")

    def test_the_libraries_export_only_what_their_headers_declare(self):
        headers = [*ROOT.glob("*/include/keel/*.hpp"), ROOT / "elements/registration.hpp"]
        declared = set(re.findall(r"\w+", "".join(header.read_text() for header in headers)))
        for library in ["kernels/libkeel.so", "elements/libkeel-gst.so"]:
            text = output_of("nm", "-DCj", "--defined-only", BUILD / library).decode()
            for symbol in text.splitlines():
                name = re.match(r"(?:[\w ]+ for )?(keel::[\w:]+)", symbol)[1]
                self.assertLessEqual(set(re.findall(r"\w+", name)), declared, symbol)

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

    def test_flat_field(self):
        output_of(ROOT / "pipelines/flat-field.sh", cwd=self.folder)
        self.assertGreater(np.load(self.folder / "gain.npy").std(), 0.1)
        corrected = np.load(self.folder / "flat.npy")
        self.assertEqual(corrected.shape, (1, 240, 320, 1))
        self.assertGreater(corrected.min(), 5000)
        self.assertLessEqual(np.ptp(corrected), 1)

    def test_motion_mask(self):
        masks = np.frombuffer(output_of(ROOT / "pipelines/motion-mask.sh"), np.uint8)
        self.assertEqual(set(masks), {0, 255})
        areas = np.count_nonzero(masks.reshape(10, -1), axis=1)
        np.testing.assert_allclose(areas, np.pi * 20**2, rtol=0.1)

    def test_edge_filter(self):
        edges = np.asarray(Image.open(io.BytesIO(output_of(ROOT / "pipelines/edge-filter.sh"))))
        np.testing.assert_array_equal(edges[4, 5:11, 0], [0, 0, 255, 255, 0, 0])
        np.testing.assert_array_equal(edges[5:11, 4, 0], [0, 0, 255, 255, 0, 0])

    def test_two_processes(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = str(free.getsockname()[1])
        means = np.frombuffer(output_of(ROOT / "pipelines/two-processes.sh", port), np.float32)
        np.testing.assert_allclose(means, [2.2489, -2.0357, -1.8044] * 10, atol=0.01)

    def test_to_numpy(self):
        text = output_of(ROOT / "pipelines/to_numpy.py").decode()
        self.assertEqual(text.count("(1, 3, 224, 224) float32"), 3)

    def test_appsink_needs_no_installed_plugin(self):
        bare = os.environ | {"GST_PLUGIN_PATH": "", "GST_REGISTRY": self.folder / "registry.bin"}
        text = output_of(BUILD / "pipelines/keel-appsink", env=bare).decode()
        self.assertEqual(text, "(1, 3, 640, 640), centre 1, box 480 0 960 1080\n" * 3)

    def test_opencv_blob(self):
        values = [float(word) for word in output_of(BUILD / "pipelines/keel-opencv-blob").split()]
        np.testing.assert_allclose(values, [2.2489, 0.2052, -1.8044], atol=1e-4)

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

    def test_the_reference_has_each_elements_properties_and_no_others(self):
        gi.require_version("Gst", "1.0")
        from gi.repository import Gst

        Gst.init(None)
        parts = re.split(r"^## (.*)", (ROOT / "docs/elements.md").read_text(), flags=re.M)
        sections = dict(zip(parts[1::2], parts[2::2], strict=True))
        factories = Gst.Registry.get().get_feature_list_by_plugin("keel")
        self.assertEqual(len(factories), 7)
        for name in [factory.get_name() for factory in factories]:
            text = "".join(v for k, v in sections.items() if name in k or "every element" in k)
            tables = "".join(re.findall(r"^\| Property .*?\n\n", text, re.M | re.S))
            rows = re.findall(r"^\| (`.*?) \|(.*?)\|(.*)", tables, re.M)
            listed = {each: row for row in rows for each in re.findall(r"`([\w-]+)`", row[0])}
            specs = Gst.ElementFactory.make(name).list_properties()
            specs = [spec for spec in specs if spec.owner_type.name.startswith("GstKeel")]
            self.assertEqual({spec.name for spec in specs}, set(listed), name)
            for spec in specs:
                names, usual, _ = listed[spec.name]
                stated = usual.strip().split(", ")
                if len(stated) == names.count("`") // 2 and re.match(
                    r"[\d`]|true|false", stated[0]
                ):
                    stated = stated[re.findall(r"`([\w-]+)`", names).index(spec.name)].strip("`")
                    real = Gst.ElementFactory.make(name).get_property(spec.name)
                    real = getattr(real, "value_nick", real)
                    if isinstance(real, bool | str):
                        self.assertEqual(str(real).lower(), stated, spec.name)
                    elif real is not None:
                        self.assertEqual(real, float(stated), spec.name)


if __name__ == "__main__":
    unittest.main()
