/* Elements on the host. They are converted here, not by the library, whose results they are to check. */
#ifndef RICCI_CLI_ELEMENT_H
#define RICCI_CLI_ELEMENT_H

#include <complex.h>
#include <cutensor/types.h>
#include <stddef.h>

typedef long double complex Number;

typedef struct {
  const char *name, *other_names[3];
  cudaDataType_t code;
  int bytes;
  int precision_bits; /* 0 for an integer */
} ElementType;

/* Ends with an entry that has no name. */
extern const ElementType element_types[];

const ElementType *element_type_of(cudaDataType_t code);

Number element_load(const ElementType *type, const void *array, int64_t index);

/* Integers wrap. A 16-bit float must hold the value exactly, as a normal number or 0. */
void element_store(const ElementType *type, void *array, int64_t index, Number value);

/* The same on every run: in [-1, 1) with all the type's bits in use, or small integers. */
void element_fill_random(const ElementType *type, void *array, int64_t count, uint64_t seed);

uint64_t random_next(uint64_t *state);

#endif
