/* Libraries that are loaded at run time, as they may be missing. */
#ifndef RICCI_BASE_LIBRARY_H
#define RICCI_BASE_LIBRARY_H

typedef struct {
  const char *name;
  void **address;
} LibraryFunction;

/* Takes the first of the files, listed up to a NULL, that is in the process; else the first that loads.
 * Returns NULL if there is none. It is never closed. */
void *library_open(const char *const *files);

/* Sets every address. Returns the name of a function that the library lacks, or NULL. */
const char *library_find(void *library, const LibraryFunction *functions, int count);

/* For a list of functions, X(name), makes the members of a structure that points to them. */
#define LIBRARY_MEMBER(name) typeof(name) *(name);

#endif
