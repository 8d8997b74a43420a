#!/usr/bin/env bash
# Usage: two-processes.sh [PORT]
# One process makes int8 tensors, and another takes their means and writes them to standard output.
# gdppay carries the caps, so layout and scale arrive too. For two machines, change the host.
set -euo pipefail
port=${1:-4953}

gst-launch-1.0 -q tcpserversrc host=127.0.0.1 port="$port" ! gdpdepay ! \
  keelmean out-type=float32 ! fdsink &
receiver=$!
trap 'kill "$receiver" 2>/dev/null || true' EXIT
until grep -q ":$(printf %04X "$port") 0*:0000 0A" /proc/net/tcp; do
  kill -0 "$receiver"
  sleep 0.05
done

gst-launch-1.0 -q videotestsrc num-buffers=10 pattern=red ! video/x-raw,format=RGB ! \
  keelnormalize preset=imagenet out-width=224 out-height=224 out-type=int8 out-scale=0.02 ! \
  gdppay ! tcpclientsink host=127.0.0.1 port="$port" sync=false
wait "$receiver"
