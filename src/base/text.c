#include "base/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void text_append(Text *text, const char *format, ...) {
  size_t room = text->length < text->capacity ? text->capacity - text->length : 0;
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(room ? text->buffer + text->length : nullptr, room, format, arguments);
  va_end(arguments);
  if (length > 0) text->length += (size_t)length;
}

bool text_to_int(const char *text, int *number) {
  char *end = nullptr;
  long long value = strtoll(text, &end, 10);
  if (end == text || value < INT_MIN || value > INT_MAX) return false;
  while (isspace((unsigned char)*end)) end++;
  *number = (int)value;
  return *end == '\0';
}

bool variable_is(const char *name, int value) {
  const char *text = getenv(name);
  int number = 0;
  return text && text_to_int(text, &number) && number == value;
}

bool text_to_word(const char *text, char *word, size_t capacity) {
  while (isspace((unsigned char)*text)) text++;
  size_t length = strlen(text);
  while (length > 0 && isspace((unsigned char)text[length - 1])) length--;
  if (length >= capacity) return false;
  for (size_t i = 0; i < length; i++) word[i] = (char)tolower((unsigned char)text[i]);
  word[length] = '\0';
  return true;
}
