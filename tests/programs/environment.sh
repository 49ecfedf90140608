#!/bin/bash
# Usage: environment.sh RICCI EMULATOR_FOLDER HAS_KERNELS. The choice of a device, and the logger's variables.
source "$(dirname "$0")/expect.sh"
ricci=$1
export LD_LIBRARY_PATH=$2
unset RICCI_DEVICE

if (($3)); then
  expect 0 'Emulated sm_90' "$ricci" info
  expect 0 'ordinal          1' env RICCI_DEVICE=' GPU:1 ' "$ricci" info
  expect 1 'sm_80 or later' env RICCI_EMULATOR_GPU=sm_75 "$ricci" info
  expect 0 'right' "$ricci" bench 'abc->cab' '*=9'
else
  expect 1 '-DRICCI_CUDA=ON, or set RICCI_DEVICE=cpu' "$ricci" info
fi
expect 0 'the CPU' env RICCI_DEVICE=$'CPU\r\n' "$ricci" info
expect 1 "RICCI_DEVICE is 'tpu'" env RICCI_DEVICE=tpu "$ricci" info
expect 0 'the CPU' env RICCI_EMULATOR_GPU=none "$ricci" info
expect 1 'has no GPU' env RICCI_EMULATOR_GPU=none RICCI_DEVICE=gpu "$ricci" info
expect 1 'driver does not start' env RICCI_EMULATOR_GPU=broken "$ricci" info
expect 0 'the CPU' env RICCI_EMULATOR_GPU=broken RICCI_DEVICE=cpu "$ricci" info

export RICCI_DEVICE=cpu
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
expect 0 '[Api][ricciCreate]' env CUTENSOR_LOG_LEVEL=5 "$ricci" info
expect 0 '[Info][ricciCreate]' env CUTENSOR_LOG_MASK=8 "$ricci" info
expect 0 "CUTENSOR_LOG_LEVEL is 'high'" env CUTENSOR_LOG_LEVEL=high "$ricci" info
expect 0 'the CPU' env CUTENSOR_LOG_LEVEL=5 CUTENSOR_LOG_FILE="$folder/100%s %i.log" "$ricci" info
expect 0 '[Api][cutensorDestroy]' cat "$folder/100%s "[0-9]*.log
finish
