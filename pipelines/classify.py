#!/usr/bin/env python3
"""Classifies photographs with ResNet-18, from Keel's tensor and from the model's own preprocessing.

Needs `pip install timm`, and downloads the model from huggingface.co:

    meson devenv -C build python3 "$PWD/pipelines/classify.py" [PHOTO...]
"""

import subprocess
import sys
from pathlib import Path

import timm
import torch
from PIL import Image

SAMPLES = Path("/usr/share/doc/opencv-doc/examples/data")
PHOTOGRAPHS = (
    "aero1 aero3 aloeL apple baboon board building butterfly fruits ela_original home left leuvenA "
    "licenseplate_motion messi5 orange right squirrel_cls left01 stuff"
).split()


def tensor_from_keel(photo: Path, side: int, crop_fraction: float) -> torch.Tensor:
    # The photograph comes on standard input, so its name never enters the launch line.
    line = (
        "gst-launch-1.0 -q filesrc location=/dev/stdin ! decodebin ! videoconvert ! "
        f"keelnormalize preset=imagenet fit=crop crop-fraction={crop_fraction} filter=antialias ! "
        f"other/tensors,types=float32,dimensions={side}:{side}:3:1 ! fdsink"
    )
    with photo.open("rb") as file:
        data = subprocess.run(line.split(), stdin=file, stdout=subprocess.PIPE, check=True).stdout
    return torch.frombuffer(bytearray(data), dtype=torch.float32).reshape(3, side, side)


def main() -> int:
    photos = [Path(name) for name in sys.argv[1:]] or [SAMPLES / f"{n}.jpg" for n in PHOTOGRAPHS]
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    config = timm.data.resolve_model_data_config(model) | {"interpolation": "bilinear"}
    preprocess = timm.data.create_transform(**config)
    label = timm.data.ImageNetInfo().index_to_description

    agreed = 0
    for photo in photos:
        keel = tensor_from_keel(photo, config["input_size"][-1], config["crop_pct"])
        own = preprocess(Image.open(photo).convert("RGB"))
        with torch.inference_mode():
            from_keel, from_own = model(torch.stack([keel, own])).argmax(1).tolist()
        agreed += from_keel == from_own
        other = "" if from_keel == from_own else f"; its own preprocessing: {label(from_own)}"
        print(f"{photo.name}: {label(from_keel)}{other}")
    print(f"The top class is the same for {agreed} of {len(photos)}.")
    return 0 if 20 * agreed >= 19 * len(photos) else 1


if __name__ == "__main__":
    sys.exit(main())
