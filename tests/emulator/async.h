/* Asynchronous copies, and the barriers in shared memory that can wait for them. */
#ifndef RICCI_TESTS_ASYNC_H
#define RICCI_TESTS_ASYNC_H

/* Forgets the last block's. */
void async_reset(int threads);

#endif
