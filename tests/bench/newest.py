"""Usage: newest.py FOLDER

Times the newest peers, which are Python packages, on the case that keel-bench left in a folder.
Prints a line for each way that gives Keel's result: the peer, a tab, and microseconds.
"""

import json
import sys
import timeit
from pathlib import Path
from types import SimpleNamespace

import cv2
import flatbuffers
import numpy as np
import onnxruntime
import openvino as ov
from ai_edge_litert import schema_py_generated as lite
from ai_edge_litert.interpreter import Interpreter
from onnx import helper, numpy_helper

MEAN = 255 * np.float32([0.485, 0.456, 0.406])
STD = 255 * np.float32([0.229, 0.224, 0.225])


def onnx_model(work):
    nodes, constants = [], []

    def node(kind, *inputs, **attributes):
        names = [
            item if isinstance(item, str) else f"c{len(nodes)}_{at}"
            for at, item in enumerate(inputs)
        ]
        for name, item in zip(names, inputs, strict=True):
            if not isinstance(item, str):
                constants.append(numpy_helper.from_array(np.asarray(item), name))
        nodes.append(helper.make_node(kind, names, [f"t{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def quantization(index):
        return np.float32(work.scales[index]), np.uint8(work.zero_points[index])

    def planar():
        return node("Transpose", "x", perm=[0, 3, 1, 2]) if work.layout == "nhwc" else "x"

    def as_input(name):
        return node("Transpose", name, perm=[0, 2, 3, 1]) if work.layout == "nhwc" else name

    if work.kind == "normalize":
        x = node("Cast", planar(), to=1)
        if work.computed:
            node("InstanceNormalization", x, np.ones_like(MEAN), np.zeros_like(MEAN), epsilon=0.0)
        else:
            node("Mul", node("Sub", x, MEAN.reshape(3, 1, 1)), 1 / STD.reshape(3, 1, 1))
    elif work.kind == "group norm":
        gamma, beta = np.float32(work.gamma), np.float32(work.beta)
        y = node("GroupNormalization", planar(), gamma, beta, num_groups=32)
        as_input(node("Mul", y, node("Sigmoid", y)) if work.silu else y)
    elif work.kind == "mean":
        extra = {"domain": "com.microsoft", "channels_last": 1}
        node("QLinearGlobalAveragePool", "x", *quantization(0), *quantization(2), **extra)
    elif work.kind == "arith":
        scale, zero_point = quantization(1)
        sides = ["x", *quantization(0), "y", -scale, zero_point]
        node("QLinearAdd", *sides, *quantization(2), domain="com.microsoft")
    else:
        channels = work.x.shape[3]
        weights = np.tile(np.int8(work.weights).reshape(3, 3), (channels, 1, 1, 1))
        kernel = [weights, np.float32(work.weight_scale), np.int8(0)]
        sides = [planar(), *quantization(0), *kernel, *quantization(2)]
        as_input(node("QLinearConv", *sides, group=channels, pads=[1] * 4))

    def described(name, array):
        return helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
        )

    inputs = [described(name, array) for name, array in work.inputs.items()]
    graph = helper.make_graph(
        nodes, "row", inputs, [described(nodes[-1].output[0], work.out)], constants
    )
    sets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=sets, ir_version=10).SerializeToString()


def onnx_runtime(work):
    if work.resizes:
        return
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = work.threads
    session = onnxruntime.InferenceSession(onnx_model(work), options)
    binding = session.io_binding()
    for name, array in work.inputs.items():
        binding.bind_cpu_input(name, array)
    output = onnxruntime.OrtValue.ortvalue_from_numpy(work.out)
    binding.bind_ortvalue_output(session.get_outputs()[0].name, output)
    yield lambda: session.run_with_iobinding(binding), lambda: work.out


def preprocessing(work):
    """OpenVINO's preprocessing in front of a model that does nothing, or only pads."""
    side = work.out.shape[3]
    picture = ov.opset13.parameter([1, 3, work.rows, side], np.float32)
    model = ov.Model([ov.opset13.result(picture)], [picture])
    steps = ov.preprocess.PrePostProcessor(model)
    tensor, before = steps.input().tensor(), steps.input().preprocess()
    tensor.set_element_type(ov.Type.u8).set_spatial_static_shape(work.height, work.width)
    colours = ov.preprocess.ColorFormat
    if work.format == "RGB":
        tensor.set_layout(ov.Layout("NHWC"))
    else:
        tensor.set_color_format(getattr(colours, f"{work.format}_SINGLE_PLANE"))
        before.convert_color(colours.RGB)
    if work.resizes:
        before.resize(ov.preprocess.ResizeAlgorithm.RESIZE_LINEAR)
    before.convert_element_type(ov.Type.f32).mean(list(MEAN)).scale(list(STD))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    return steps.build()


def openvino(work):
    if work.kind not in ("normalize", "group norm") or work.format == "YUY2":
        return
    core = ov.Core()
    supplied = work.kind == "normalize" and not work.computed
    model = preprocessing(work) if supplied else core.read_model(onnx_model(work))
    options = {"INFERENCE_NUM_THREADS": work.threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(model, "CPU", options).create_infer_request()
    request.set_input_tensor(ov.Tensor(work.x.reshape(model.input().shape), shared_memory=True))
    yield lambda: request.infer(share_outputs=True), lambda: request.get_output_tensor().data


def litert(work):
    if work.kind not in ("mean", "arith", "depthwise"):
        return
    buffers, tensors = [lite.BufferT()], []

    def tensor(array, scale=None, zero_point=0, constant=False):
        kind = getattr(lite.TensorType, array.dtype.name.upper())
        tensors.append(lite.TensorT(shape=list(array.shape), type=kind, name=f"t{len(tensors)}"))
        if scale is not None:
            tensors[-1].quantization = lite.QuantizationParametersT(
                scale=[scale], zeroPoint=[zero_point]
            )
        if constant:
            tensors[-1].buffer = len(buffers)
            buffers.append(lite.BufferT(data=np.frombuffer(array.tobytes(), np.uint8)))
        return len(tensors) - 1

    inputs = [
        tensor(array, work.scales[at], work.zero_points[at])
        for at, array in enumerate(work.inputs.values())
    ]
    output = tensor(work.out, work.scales[2], work.zero_points[2])
    code, options, more = "SUB", lite.SubOptionsT(), []
    if work.kind == "mean":
        code, options = "MEAN", lite.ReducerOptionsT(keepDims=True)
        more = [tensor(np.int32([1, 2]), constant=True)]
    if work.kind == "depthwise":
        code = "DEPTHWISE_CONV_2D"
        options = lite.DepthwiseConv2DOptionsT(strideW=1, strideH=1, depthMultiplier=1)
        channels = work.x.shape[3]
        weights = np.uint8(np.int32(work.weights) + 128).repeat(channels).reshape(1, 3, 3, -1)
        more = [tensor(weights, work.weight_scale, 128, True)]
        more += [tensor(np.zeros(channels, np.int32), work.weight_scale, 0, True)]
    kind = getattr(lite.BuiltinOptions, type(options).__name__[:-1])
    step = lite.OperatorT(
        inputs=inputs + more, outputs=[output], builtinOptionsType=kind, builtinOptions=options
    )
    number = getattr(lite.BuiltinOperator, code)
    graph = lite.SubGraphT(tensors=tensors, inputs=inputs, outputs=[output], operators=[step])
    codes = [lite.OperatorCodeT(deprecatedBuiltinCode=number, builtinCode=number)]
    builder = flatbuffers.Builder()
    model = lite.ModelT(version=3, operatorCodes=codes, subgraphs=[graph], buffers=buffers)
    builder.Finish(model.Pack(builder), b"TFL3")
    interpreter = Interpreter(model_content=bytes(builder.Output()), num_threads=work.threads)
    interpreter.allocate_tensors()
    for index, array in zip(inputs, work.inputs.values(), strict=True):
        interpreter.set_tensor(index, array)
    yield interpreter.invoke, lambda: interpreter.get_tensor(output)


def opencv(work):
    cv2.setNumThreads(work.threads)
    if work.kind == "depthwise" and work.format:
        kernel = np.float32(work.weights).reshape(3, 3) * work.weight_scale
        options = {"dst": work.out[0], "borderType": cv2.BORDER_CONSTANT}
        yield lambda: cv2.filter2D(work.x[0], -1, kernel, **options), lambda: work.out
    if work.kind == "arith" and work.inputs["y"].size == work.x.size:
        x, y, out = (array.reshape(work.height, -1) for array in [*work.inputs.values(), work.out])
        gains = np.array(work.scales[:2]) / work.scales[2] * [1, -1]
        bias = work.zero_points[2] - gains @ work.zero_points[:2]
        yield lambda: cv2.addWeighted(x, gains[0], y, gains[1], bias, out), lambda: work.out
    if work.kind != "normalize":
        return
    blob = np.empty((1, 3, work.rows, work.out.shape[3]), np.float32)
    size = blob.shape[:1:-1]
    rgb = work.x[0] if work.format == "RGB" else np.empty((work.height, work.width, 3), np.uint8)
    small = np.empty((*size[::-1], 3), np.uint8) if work.resizes else rgb
    planes = [np.empty(size[::-1], np.uint8) for _ in range(3)]

    def run():
        if work.format != "RGB":
            frame = work.x.reshape(-1, work.width, 2 if work.format == "YUY2" else 1)
            cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2RGB_{work.format}"), rgb)
        if work.resizes:
            cv2.resize(rgb, size, small)
        cv2.split(small, planes)
        for plane, out, mean, std in zip(planes, blob[0], MEAN.tolist(), STD.tolist(), strict=True):
            if work.computed:
                mean, std = (value.item() for value in cv2.meanStdDev(plane))
            cv2.addWeighted(plane, 1 / std, plane, 0, -mean / std, out, cv2.CV_32F)

    yield run, lambda: blob


def main():
    folder = Path(sys.argv[1])
    work = SimpleNamespace(**json.loads((folder / "case.json").read_text()))
    work.inputs = {path.stem: np.load(path) for path in sorted(folder.glob("[xy].npy"))}
    work.x = work.inputs["x"]
    expected = np.load(folder / "expected.npy")
    work.out = np.empty_like(expected)
    if work.kind == "normalize":
        # These peers are spared the borders of a letterbox.
        top = (expected.shape[2] - work.rows) // 2
        expected = expected[:, :, top : top + work.rows]
    peers = {"ONNX Runtime": onnx_runtime, "OpenVINO": openvino, "LiteRT": litert}
    for name, peer in (peers | {f"OpenCV {cv2.__version__[0]}": opencv}).items():
        for run, result in peer(work):
            work.out.fill(0)
            run()
            distance = np.abs(np.float64(result()) - expected).mean()
            # Their float32 sums of a large frame are off in the third digit.
            assert distance <= max(work.bound, 0.01), f"{name} differs from Keel by {distance}"
            count = 1 + int(0.01 / timeit.timeit(run, number=1))
            print(f"{name}\t{1e6 * min(timeit.repeat(run, number=count, repeat=15)) / count}")


if __name__ == "__main__":
    main()
