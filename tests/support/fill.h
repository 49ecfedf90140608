/* Random values for a case's inputs. */
#ifndef RICCI_TESTS_FILL_H
#define RICCI_TESTS_FILL_H

#include "support/case.h"

/* Writes the input's elements, and nothing between them. */
void fill_input(const Case *problem, TensorIndex index, char *origin);

#endif
