#!/bin/bash
# Usage: examples.sh FOLDER
source "$(dirname "$0")/expect.sh"
export RICCI_DEVICE=cpu

expect 0 ' 2734' "$1/contraction"
expect 0 '6 5 4' "$1/views"
finish
