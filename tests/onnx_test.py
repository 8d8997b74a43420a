"""ONNX's node tests, through gst-launch-1.0."""

import re
import unittest
from pathlib import Path

import numpy as np
import onnx
from launching import InFolder, launch
from onnx import helper, numpy_helper

DATA = Path("/usr/share/libonnx-testdata/data")
TYPES = {"uint8", "int8", "uint16", "int16", "int32", "float16", "float32"}
OPS = {
    "Add": "add",
    "Sub": "sub",
    "Mul": "mul",
    "Div": "div",
    "Min": "min",
    "Max": "max",
    "Pow": "pow",
    "PRelu": "prelu",
    "Equal": "equal",
    "Greater": "greater",
    "GreaterOrEqual": "greater-equal",
    "Less": "less",
    "LessOrEqual": "less-equal",
}
# docs/numerics.md gives the reasons.
LEFT_OUT = re.compile(
    r"(float64|int64|uint32|uint64)|test_pow_types_(float|int|float32_int32|int32_float32)$"
    r"|test_(basic_convinteger|convinteger_\w+|qlinearconv)$|training_mode"
)


class Nodes(InFolder):
    def through(self, array, elements, **files):
        for name, values in {"input": array, **files}.items():
            np.save(self.folder / f"{name}.npy", values)
        line = f"-q filesrc location=input.npy ! keelnpydec ! {elements}"
        line = line.replace("OUT", "keelnpyenc ! filesink location=output.npy")
        launch(line, cwd=self.folder)
        return np.load(self.folder / "output.npy")

    def arithmetic(self, op, x, *operands):
        for operand in operands:
            # ONNX's integers wrap, and its divisions truncate.
            overflow = "wrap" if x.dtype.kind in "iu" else "saturate"
            line = f"keelarith name=keel op={op} overflow={overflow} ! OUT "
            line += "filesrc location=y.npy ! keelnpydec ! keel.operand"
            x = self.through(x, line, y=operand)
        return x

    def convolution(self, given, x, weights, bias=0):
        padding = ",".join(map(str, given.get("pads", [0] * 4)))
        padding = "same" if "auto_pad" in given else padding
        stride = ",".join(map(str, given.get("strides", [1])))
        line = f"keeldepthwise in-layout=nchw weights=w.npy bias=b.npy padding={padding}"
        return self.through(x, f"{line} stride={stride} ! OUT", w=weights, b=bias)

    def compute(self, node, version, x, *more):
        kind = node.op_type
        given = {item.name: helper.get_attribute_value(item) for item in node.attribute}
        epsilon = given.get("epsilon", 1e-5)
        if kind == "PRelu" and version < 7:
            return self.arithmetic("prelu", x, more[0].reshape(-1, *[1] * (x.ndim - 2)))
        if kind in OPS:
            return self.arithmetic(OPS[kind], x, *(more or [x]))
        if kind == "Conv":
            return self.convolution(given, x, *more)
        if kind == "Mean":
            return self.through(np.stack([x, *more]), "keelmean axes=0 keep-dims=false ! OUT")
        if kind == "GlobalAveragePool":
            return self.through(x, "keelmean in-layout=nchw ! OUT")
        if kind == "ReduceMean":
            axes = ",".join(map(str, given.get("axes", ["all"])))
            keep = bool(given.get("keepdims", 1))
            return self.through(x, f"keelmean axes={axes} keep-dims={keep} ! OUT")
        if kind == "MeanVarianceNormalization":
            return self.through(x, "keelnormalize axes=0,2,3 ! OUT")
        if kind == "LayerNormalization":
            axes = ",".join(map(str, range(given.get("axis", -1) % x.ndim, x.ndim)))
            line = f"keelnormalize axes={axes} epsilon={epsilon} ! keelarith op=mul operand=g.npy"
            line += " ! keelarith op=add operand=b.npy ! OUT"
            return self.through(x, line, g=more[0], b=more[1])
        line = f"keelgroupnorm in-layout=nchw groups=0 epsilon={epsilon} gamma=g.npy beta=b.npy"
        line += " mean=m.npy variance=v.npy" if kind == "BatchNormalization" else ""
        return self.through(x, f"{line} ! OUT", **dict(zip("gbmv", more, strict=False)))

    def test_each_node_that_keel_has(self):
        kinds = {*OPS, "Conv", "Mean", "GlobalAveragePool", "ReduceMean"}
        kinds |= {f"{name}Normalization" for name in ["MeanVariance", "Layer", "Instance", "Batch"]}
        folders = [*DATA.glob("node/*"), *DATA.glob("pytorch-converted/*depthwise*")]
        ran = 0
        for folder in sorted([*folders, *DATA.glob("pytorch-converted/*PReLU*")]):
            model = onnx.load(folder / "model.onnx")
            node, *others = model.graph.node
            if others or node.op_type not in kinds or LEFT_OUT.search(folder.name):
                continue
            files = sorted(folder.glob("test_data_set_0/input_*.pb"))
            tensors = [*(onnx.load_tensor(file) for file in files), *model.graph.initializer]
            inputs = [numpy_helper.to_array(tensor) for tensor in tensors]
            expected = numpy_helper.to_array(onnx.load_tensor(files[0].parent / "output_0.pb"))
            with self.subTest(folder.name):
                self.assertLessEqual({array.dtype.name for array in inputs}, TYPES)
                found = self.compute(node, model.opset_import[0].version, *inputs)
                expected = expected * np.uint8(255) if expected.dtype == bool else expected
                self.assertEqual((found.shape, found.dtype), (expected.shape, expected.dtype))
                np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)
                ran += 1
        print(f"{ran} of ONNX's tests passed")
        self.assertGreater(ran, 100)


if __name__ == "__main__":
    unittest.main()
