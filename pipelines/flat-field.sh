#!/usr/bin/env bash
# Dark-frame and flat-field correction of 16-bit video. It leaves dark.npy, gain.npy and the
# corrected frame, flat.npy, in the current folder.
set -euo pipefail

# Stands in for a camera that looks at an even light: its pixels differ in offset and in gain.
camera() {
  gst-launch-1.0 -q videotestsrc num-buffers="$1" pattern=zone-plate kx2=20 ky2=20 ! \
    video/x-raw,format=GRAY8,width=320,height=240 ! \
    keelnormalize mean=0 scale=$((2 + 4 * $2)) shift=$((900 + 1000 * $2)) ! \
    video/x-raw,format=GRAY16_LE ! fdsink
}
frames="other/tensors,types=uint16,dimensions=320:240:16,layout=nhw"
average=(keelmean axes=n keep-dims=false out-type=float32)
raw=$(mktemp)
trap 'rm -f "$raw"' EXIT

# Sixteen frames with the lens covered are one tensor, whose mean is the dark frame.
camera 16 0 >"$raw"
gst-launch-1.0 -q filesrc location="$raw" blocksize=$((16 * 320 * 240 * 2)) ! "$frames" ! \
  "${average[@]}" ! keelnpyenc ! filesink location=dark.npy

# Under an even light, each pixel's gain is the mean of all pixels over its own value.
camera 16 10 >"$raw"
gst-launch-1.0 -q filesrc location="$raw" blocksize=$((16 * 320 * 240 * 2)) ! "$frames" ! \
  "${average[@]}" ! keelarith op=sub operand=dark.npy ! tee name=lit \
  lit. ! queue ! keelmean ! keelarith name=ratio op=div ! keelnpyenc ! filesink location=gain.npy \
  lit. ! queue ! ratio.operand

camera 1 5 >"$raw"
gst-launch-1.0 -q filesrc location="$raw" blocksize=$((320 * 240 * 2)) ! \
  video/x-raw,format=GRAY16_LE,width=320,height=240,framerate=30/1 ! \
  keelarith op=sub operand=dark.npy ! keelarith op=mul operand=gain.npy ! \
  keelnpyenc ! filesink location=flat.npy
