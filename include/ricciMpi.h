/* Ricci's cuTENSORMp on MPI. This is compiled with the program, so the libraries depend on no MPI, and suit
 * any. */
#ifndef RICCI_MPI_H
#define RICCI_MPI_H

#include <cutensorMp.h>
#include <mpi.h>
#include <ricci.h>

/* The context is the communicator's Fortran handle, which is an integer in every MPI. */
static inline MPI_Comm ricciMpiComm(void *context) { return MPI_Comm_f2c((MPI_Fint)(intptr_t)context); }

static inline int ricciMpiAllGather(void *context, const void *own, void *all, int bytes) {
  return MPI_Allgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, ricciMpiComm(context));
}

static inline int ricciMpiExchange(void *context, const void *out, int outBytes, int to, void *in,
                                   int inBytes, int from) {
  return MPI_Sendrecv(out, outBytes, MPI_BYTE, outBytes ? to : MPI_PROC_NULL, 0, in, inBytes, MPI_BYTE,
                      inBytes ? from : MPI_PROC_NULL, 0, ricciMpiComm(context), MPI_STATUS_IGNORE);
}

static inline void ricciMpiRelease(void *context) {
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized) return;
  MPI_Comm comm = ricciMpiComm(context);
  MPI_Comm_free(&comm);
}

/* As ricciMpCreate, on a duplicate of the communicator. Destroying the handle is collective too. */
static inline cutensorStatus_t ricciMpCreateMpi(cutensorMpHandle_t *handle, MPI_Comm comm, const char *device,
                                                cudaStream_t stream) {
  int initialized = 0, finalized = 0;
  MPI_Comm own = MPI_COMM_NULL;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  if (!initialized || finalized)
    return ricciFail(CUTENSOR_STATUS_NOT_INITIALIZED, "MPI is not running: call MPI_Init first");
  if (comm == MPI_COMM_NULL || MPI_Comm_dup(comm, &own) != MPI_SUCCESS)
    return ricciFail(CUTENSOR_STATUS_INVALID_VALUE, "comm is not a communicator that MPI can duplicate");
  MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
  ricciMpTransport_t transport = {
      (void *)(intptr_t)MPI_Comm_c2f(own), 0, 0, ricciMpiAllGather, ricciMpiExchange, ricciMpiRelease};
  MPI_Comm_rank(own, &transport.rank);
  MPI_Comm_size(own, &transport.size);
  return ricciMpCreate(handle, &transport, device, stream);
}

#endif
