#!/bin/sh
# Usage: launch.sh MPIRUN RANKS PROGRAM [ARGUMENT...]. Starts Open MPI on this machine alone, with a time limit.
# The ranks talk through shared memory, and to mpirun through the loopback. PROGRAM is in the build's bin folder.
mpirun=$1 ranks=$2
shift 2
libraries=$(cd "$(dirname "$1")/../mp-loopback" && pwd) || exit
export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" LD_PRELOAD=libloopback.so
export OMP_NUM_THREADS=1 HWLOC_COMPONENTS=-gl,-opencl
exec "$mpirun" --allow-run-as-root --oversubscribe --bind-to none --timeout 300 -n "$ranks" -x LD_PRELOAD= \
  --mca plm isolated --mca oob_tcp_if_include lo \
  --mca pml ob1 --mca btl self,vader --mca osc sm --mca btl_vader_single_copy_mechanism none \
  --mca mpi_yield_when_idle 1 --mca odls_base_sigkill_timeout 0 "$@"
