#!/bin/bash
# Usage: exports.sh LIBRARY INCLUDE_FOLDER. What the dynamic loader sees.
source "$(dirname "$0")/expect.sh"
library=$1
exports=$(nm -D --defined-only "$library" | awk '$2 != "A" && $3 !~ /^__odr_asan/ {print $3}')

# Programs that were linked against NVIDIA's library ask for these.
versioned=$(printf '%s\n' \
  cutensorGet{Version,CudartVersion,ErrorString}@@libcutensor.1.0.0 \
  cutensor{Create,Destroy}@@libcutensor.1.7.0 \
  cutensorCreate{Contraction,Reduction,Permutation,ElementwiseBinary,ElementwiseTrinary}@@libcutensor.2.0.0 \
  cutensor{Create,Destroy}{TensorDescriptor,PlanPreference,Plan}@@libcutensor.2.0.0 \
  cutensor{DestroyOperationDescriptor,EstimateWorkspaceSize,PlanGetAttribute}@@libcutensor.2.0.0 \
  cutensor{Contract,Reduce,Permute,Elementwise{Binary,Trinary}Execute}@@libcutensor.2.0.0 \
  CUTENSOR_COMPUTE_DESC_{16F,16BF,TF32,3XTF32,32F,64F}@@libcutensor.2.0.0)
expect 0 '' diff <(sort <<<"$versioned") <(grep @ <<<"$exports" | sort)

declared=$(grep -ohP '\b(cutensor|ricci)[A-Z]\w+(?=\()|CUTENSOR_COMPUTE_DESC_\w+(?=;)' "$2"/{cutensor,ricci}.h)
expect 0 '' diff <(sort -u <<<"$declared") <(cut -d @ -f 1 <<<"$exports" | sort)

# The other symbols' nodes are not known, so every release has one.
for minor in {1..8}; do expect 0 "Name: libcutensor.2.$minor.0" readelf --version-info "$library"; done
expect 0 'soname: [libcutensor.so.2]' readelf --dynamic "$library"
expect 1 '' grep -E 'NEEDED.*lib(cu|nv|stdc\+\+)' <(readelf --dynamic "$library")

mg=$(dirname "$library")/libcutensorMg.so.2
declared=$(grep -oP '\bcutensorMg[A-Z]\w+(?=\()' "$2/cutensorMg.h" | sed 's/$/@@libcutensorMg.1.4.0/')
expect 0 '' diff <(sort <<<"$declared") <(nm -D --defined-only "$mg" | awk '$2 != "A" {print $3}' | sort)
expect 0 'soname: [libcutensorMg.so.2]' readelf --dynamic "$mg"

mp=$(dirname "$library")/libcutensorMp.so.2
declared=$(grep -oP '\b(cutensor|ricci)Mp[A-Z]\w+(?=\()' "$2/cutensorMp.h")
expect 0 '' diff <(sort <<<"$declared") <(nm -D --defined-only "$mp" | awk '$2 != "A" {print $3}' | sort)
expect 0 'soname: [libcutensorMp.so.2]' readelf --dynamic "$mp"
expect 1 '' grep -E 'NEEDED.*lib(cuda|nccl|mpi)' <(readelf --dynamic "$library" "$mp")
finish
