#!/bin/bash
# Usage: headers.sh LIBRARY INCLUDE_FOLDER CUDA_INCLUDE_FOLDER CC CXX [FLAG...]
source "$(dirname "$0")/expect.sh"
program=$(mktemp)
trap 'rm -f "$program"' EXIT
flags=(-Wall -Wextra -Wpedantic -Werror -I "$2" "${@:6}" -o "$program")
library=("$1" "-Wl,-rpath,$(dirname "$1")")

# Usage: check COMPILER ARGUMENT...
check() {
  expect 0 '' "$@" "${flags[@]}" "$(dirname "$0")/headers.c" -x none "${library[@]}"
  expect 0 '' "$program"
}

orders=(NO_CUDA)
if [ -f "$3/cuda_runtime.h" ]; then orders+=(CUDA_FIRST CUDA_LAST); else echo "Skipped with CUDA's headers: there are none"; fi
for order in "${orders[@]}"; do
  cuda=(-D"$order")
  [ "$order" = NO_CUDA ] || cuda+=(-isystem "$3")
  check "$4" -x c -std=c11 "${cuda[@]}"
  check "$5" -x c++ -std=c++11 "${cuda[@]}"
done
finish
