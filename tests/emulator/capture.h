/* The driver's calls that a program uses to capture a stream. The mock marks the stream, and builds no graph.
 */
#ifndef RICCI_TESTS_CAPTURE_H
#define RICCI_TESTS_CAPTURE_H

#include "card.h"

#pragma GCC visibility push(default)
CUresult cuStreamBeginCapture_v2(CUstream stream, int mode);
CUresult cuStreamEndCapture(CUstream stream, void **graph);
#pragma GCC visibility pop

#endif
