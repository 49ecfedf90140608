/* Writing text to a fixed buffer, and reading what people type. */
#ifndef RICCI_BASE_TEXT_H
#define RICCI_BASE_TEXT_H

#include <stddef.h>

/* As with snprintf, the buffer is always terminated and `length` counts what did not fit too. */
typedef struct {
  char *buffer;
  size_t capacity, length;
} Text;

/* Short text that is returned by value, for messages. */
typedef struct {
  char text[32];
} Name;

void text_append(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Reads a decimal number, with any white space around it. */
bool text_to_int(const char *text, int *number);

/* Whether the environment variable holds that number. */
bool variable_is(const char *name, int value);

/* Copies the text in lower case, without the white space around it. Returns false if it does not fit. */
bool text_to_word(const char *text, char *word, size_t capacity);

#endif
