/* Reading an expression and its extents. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

enum { UNSET = -1, EVERY_OTHER_MODE = '*' };

static const char *skip_space(const char *text) {
  while (isspace((unsigned char)*text)) text++;
  return text;
}

static bool is_letter(int c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

static const char *read_modes(const char *text, Shape *shape) {
  for (text = skip_space(text); is_letter(*text); text = skip_space(text + 1)) {
    if (shape->rank == MOST_MODES) quit(EXIT_USAGE, "an operand has over %d modes", MOST_MODES);
    shape->mode[shape->rank++] = (unsigned char)*text;
  }
  return text;
}

int shape_count(const Shape *shape, int letter) {
  int count = 0;
  for (int i = 0; i < shape->rank; i++) count += shape->mode[i] == letter;
  return count;
}

static int count_in_inputs(const Einsum *einsum, int letter) {
  int count = 0;
  for (int i = 0; i < einsum->input_count; i++) count += shape_count(&einsum->input[i], letter);
  return count;
}

static void read_expression(const char *expression, Einsum *einsum) {
  const char *rest = read_modes(expression, &einsum->input[einsum->input_count++]);
  while (*rest == ',' && einsum->input_count < MOST_INPUTS)
    rest = read_modes(rest + 1, &einsum->input[einsum->input_count++]);
  if (*rest == ',') quit(EXIT_USAGE, "'%s' has over %d inputs", expression, MOST_INPUTS);
  if (strcmp(rest, "-") == 0)
    quit(EXIT_USAGE, "'%s' ends at '-': quote the expression, or the shell takes its '>'", expression);
  if (strncmp(rest, "->", 2) == 0) {
    rest = read_modes(rest + 2, &einsum->output);
  } else {
    /* As in NumPy: the letters that occur once, in order. */
    for (int letter = 0; letter < LETTER_CODES; letter++)
      if (count_in_inputs(einsum, letter) == 1) einsum->output.mode[einsum->output.rank++] = letter;
  }
  if (*rest)
    quit(EXIT_USAGE, "cannot read '%s' at '%s': an expression is like 'abk,kc->abc'", expression, rest);
}

static bool uses(const Einsum *einsum, int letter) {
  return count_in_inputs(einsum, letter) + shape_count(&einsum->output, letter) > 0;
}

/* Reads one `a=64`, and returns what follows it. */
static const char *read_extent(const char *text, Einsum *einsum) {
  int letter = (unsigned char)*text;
  const char *equals = skip_space(text + 1);
  if (!(is_letter(letter) || letter == EVERY_OTHER_MODE) || *equals != '=')
    quit(EXIT_USAGE, "cannot read '%s': an extent is like a=64, or *=2 for all the others", text);
  char *end = nullptr;
  errno = 0;
  long long extent = strtoll(equals + 1, &end, 10);
  if (end == equals + 1 || errno || extent < 0 || (*end && *end != ',' && !isspace((unsigned char)*end)))
    quit(EXIT_USAGE, "cannot read '%s': an extent is a whole number, 0 or more", text);
  if (is_letter(letter) && !uses(einsum, letter)) quit(EXIT_USAGE, "the expression has no mode '%c'", letter);
  if (einsum->extent[letter] != UNSET && einsum->extent[letter] != extent)
    quit(EXIT_USAGE, "'%c' is given two extents", letter);
  einsum->extent[letter] = extent;
  return end;
}

static void read_extents(int word_count, char **words, Einsum *einsum) {
  /* Joined, as people put spaces round the '='. */
  size_t bytes = 1;
  for (int i = 0; i < word_count; i++) bytes += strlen(words[i]) + 1;
  char *joined = allocate_on_host(bytes), *end = joined;
  *end = '\0';
  for (int i = 0; i < word_count; i++) end = stpcpy(stpcpy(end, i ? " " : ""), words[i]);

  for (int letter = 0; letter < LETTER_CODES; letter++) einsum->extent[letter] = UNSET;
  for (const char *rest = skip_space(joined); *rest; rest = skip_space(rest))
    rest = *rest == ',' ? rest + 1 : read_extent(rest, einsum);
  free(joined);
  for (int letter = 0; letter < LETTER_CODES; letter++) {
    if (!uses(einsum, letter) || einsum->extent[letter] != UNSET) continue;
    einsum->extent[letter] = einsum->extent[EVERY_OTHER_MODE];
    if (einsum->extent[letter] == UNSET)
      quit(EXIT_USAGE, "mode '%c' has no extent: add, say, %c=64", letter, letter);
  }
}

static void reverse(Shape *shape) {
  const Shape before = *shape;
  for (int i = 0; i < shape->rank; i++) shape->mode[i] = before.mode[shape->rank - 1 - i];
}

void einsum_parse(int word_count, char **words, bool row_major, Einsum *einsum) {
  *einsum = (Einsum){};
  read_expression(words[0], einsum);
  read_extents(word_count - 1, words + 1, einsum);
  for (int letter = 0; letter < LETTER_CODES; letter++)
    if (count_in_inputs(einsum, letter) && !shape_count(&einsum->output, letter))
      einsum->summed.mode[einsum->summed.rank++] = letter;
  if (!row_major) return;
  for (int i = 0; i < einsum->input_count; i++) reverse(&einsum->input[i]);
  reverse(&einsum->output);
}

/* The library has refused any product that overflows, unless a later factor is 0. */
int64_t shape_elements(const Einsum *einsum, const Shape *shape) {
  uint64_t elements = 1;
  for (int i = 0; i < shape->rank; i++) elements *= (uint64_t)einsum->extent[shape->mode[i]];
  return (int64_t)elements;
}
