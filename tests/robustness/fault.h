/* Makes one of the library's allocations or driver calls fail, and counts what it holds. */
#ifndef RICCI_TESTS_FAULT_H
#define RICCI_TESTS_FAULT_H

typedef enum { FAULT_HOST, FAULT_DRIVER, FAULT_KIND_COUNT } FaultKind;

/* Of blocks of host and device memory, files, events and pushed contexts. */
typedef struct {
  int host, driver;
} Holdings;

typedef struct {
  FaultKind kind;
  bool armed;         /* outside the library's calls, nothing fails or is counted */
  int countdown;      /* the call that takes it to 0 fails */
  const char *struck; /* the function that has failed */
  Holdings held;
} Fault;

extern Fault fault __attribute__((visibility("default")));

#endif
