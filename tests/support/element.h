/* Element types, and their values. */
#ifndef RICCI_TESTS_ELEMENT_H
#define RICCI_TESTS_ELEMENT_H

#include <ricci.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef enum { F16, BF16, F32, F64, C32, C64, I8, U8, I32, U32, I64, U64, TYPE_COUNT } Type;

typedef struct {
  const char *name;
  cudaDataType_t public_type;
  int bytes;
  double roundoff, smallest, largest; /* of a floating-point type */
} TypeFacts;
extern const TypeFacts type_facts[TYPE_COUNT];

static inline bool is_complex(Type type) { return type == C32 || type == C64; }
static inline bool is_double(Type type) { return type == F64 || type == C64; }
static inline bool is_integer(Type type) { return type >= I8; }
static inline bool is_unsigned(Type type) { return type == U8 || type == U32 || type == U64; }

/* Holds any element exactly. Its type says which member does. */
typedef union {
  struct {
    double re, im;
  };
  __int128 integer;
} Value;

enum { MAX_ELEMENT_BYTES = 16 };

/* As a floating-point number of any width, it is NaN. */
enum { POISON = 0xFF };

Value value_load(Type type, const void *element);
/* Rounds to nearest, or wraps. */
void value_store(Type type, void *element, Value value);
Value value_rounded(Type type, Value value);
Value value_of(Type type, double real);
bool value_is(Type type, Value value, double real);
void value_print(FILE *file, Type type, Value value);

#endif
