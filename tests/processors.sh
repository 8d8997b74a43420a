# shellcheck shell=bash disable=SC2034
# The emulated processors of each architecture, each after the backend that it must lead to.

declare -A emulators=([amd64]=qemu-x86_64 [arm64]=qemu-aarch64 [armhf]=qemu-arm [riscv64]=qemu-riscv64)

# Poisoning the tail and the masked-off lanes shows code that counts on them.
rvv="rv64,v=true,vext_spec=v1.0,rvv_ta_all_1s=true,rvv_ma_all_1s=true"
declare -A processors=(
  [amd64]="sse4 Nehalem
    scalar qemu64"
  [arm64]="neon cortex-a53"
  [armhf]="neon cortex-a15
    scalar cortex-a9"
  [riscv64]="rvv $rvv,vlen=256
    rvv $rvv,vlen=1024
    rvv $rvv,vlen=128
    scalar rv64"
)
