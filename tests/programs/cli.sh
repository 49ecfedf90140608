#!/bin/bash
# Usage: cli.sh RICCI. The command, as people type it.
source "$(dirname "$0")/expect.sh"
ricci=$1
product=('abk,kc->abc' a=16 b=8 c=24 k=100)
export RICCI_DEVICE=cpu

expect 0 'contiguous' "$ricci" --help
for command in explain bench; do expect 0 'FIRST letter of an operand is contiguous' "$ricci" $command --help; done
expect 0 'Usage: ricci info' "$ricci" info --help
expect 0 'the CPU' "$ricci" info
expect 0 'sm_86' "$ricci" info --gpu SM_86

expect 0 'contract in f64' "$ricci" explain "${product[@]}" --type f64
expect 0 'contract in c32' "$ricci" EXPLAIN ' abk, kc -> abc ' '*=8' --type F32,c32,C32
expect 0 'candidates on NVIDIA H100' "$ricci" explain "${product[@]}" --gpu h100
expect 0 'candidates on NVIDIA A100' "$ricci" explain 'abc->cab' '*=200' --gpu ' SM_80 '
expect 0 ' K                3            1            4 ' "$ricci" explain ij,jk i=2 j=3 k=4 --row-major
expect 0 'nothing to compute' "$ricci" explain 'ab->ba' a=0 b=3

for type in f16 BF16 float f64 c32 complex128 i8 u64 f32,c32,c64; do
  expect 0 ': right' "$ricci" bench 'ab k, k c -> cab' a = 20, b=3 c=17 k=50 --type $type
done
expect 0 ': right' "$ricci" bench 'abc->cab' '*=9' --type f16 --compute 16f
expect 0 'GB/s' "$ricci" bench 'abc->cab' '*=20' --row-major
expect 0 'MAX over K' "$ricci" bench 'abc->b' '*=20' --op MAX --workspace '16 MiB' --patient

network=('awb,bstc,wvsp,vutq,duc->apqd' '*=2' a=12 b=13 c=14 d=15 w=3)
expect 0 'network of 5 inputs on NVIDIA H100' "$ricci" explain "${network[@]}" --gpu h100
expect 0 'slices: ' "$ricci" bench "${network[@]}" --workspace 4K
for type in f16 bf16 f32 c64 i32; do expect 0 ': right' "$ricci" bench "${network[@]}" --type $type --row-major; done
expect 0 ': right' "$ricci" bench 'aab,bc,d,,ce->ez' '*=7' --type f32,c32,f64,f16,f32,c64
expect 1 'even in slices' "$ricci" explain "${network[@]}" --workspace 0

expect 2 "unknown command 'frob'" "$ricci" frob
expect 2 'no expression' "$ricci" explain
expect 2 'quote the expression' "$ricci" explain 'ab,bc-' a=2
expect 2 "mode 'k' has no extent" "$ricci" explain 'ak,kc->ac' a=2 c=2
expect 2 "no mode 'z'" "$ricci" explain "${product[@]}" z=3
expect 2 'whole number' "$ricci" explain 'a->a' a=-1
expect 2 "cannot read 'b=1e3'" "$ricci" explain 'ab->a' a=2 b=1e3
expect 2 'one type, or 3' "$ricci" explain "${product[@]}" --type f32,f64
expect 2 "unknown type 'f128'" "$ricci" explain "${product[@]}" --type f128
expect 2 "unknown option '--frob'" "$ricci" explain "${product[@]}" --frob
expect 2 "unknown option '--patient'" "$ricci" info --patient
expect 1 'too large for f16' "$ricci" bench 'a,b,c,d->' '*=100000' --type f16
expect 2 'cannot run' "$ricci" bench "${product[@]}" --gpu h100
expect 1 "unknown GPU 'k80'" "$ricci" explain "${product[@]}" --gpu k80
expect 1 '2^62' "$ricci" bench 'abc->cba' '*=10000000'
expect 1 'complex output' "$ricci" explain 'a->a' a=2 --type c32,f32
finish
