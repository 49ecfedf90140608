#!/bin/bash
# Usage: examples.sh FOLDER
source "$(dirname "$0")/expect.sh"
export RICCI_DEVICE=cpu

expect 0 ' 2734' "$1/contraction"
expect 0 '6 5 4' "$1/views"
expect 0 'energy -0.750000000' "$1/dmrg"
expect 0 'network of 3 inputs' "$1/ccsd"
expect 0 'amplitude is 1.000000000' "$1/circuit"
expect 0 '. 43 50' "$1/block_sparse"
finish
