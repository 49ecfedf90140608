#include "network/einsum.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Characters from here on are labels too, as opt_einsum uses them when the letters run out. */
enum { FIRST_WIDE_LABEL = 0xC0, NOT_UTF8 = -1 };

/* One mode of one input. */
typedef struct {
  int32_t label, input;
  int64_t extent;
} Use;

typedef struct {
  const char *expression, *next;
  int ellipsis_rank; /* the widest so far */
  Use *use;          /* sorted by label, once all the inputs are read */
  size_t use_count;
} Parser;

/* The position counts characters from 0. */
__attribute__((format(printf, 3, 4))) static Status fail_at(const Parser *parser, const char *where,
                                                            const char *format, ...) {
  char cause[200];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);
  size_t position = 0;
  for (const char *c = parser->expression; c < where; c++) position += (*c & 0xC0) != 0x80;
  return fail(CUTENSOR_STATUS_INVALID_VALUE, "at position %zu of the expression: %s", position, cause);
}

static void skip_space(Parser *parser) { parser->next += strspn(parser->next, " \t\n\v\f\r"); }

static int32_t read_character(Parser *parser) {
  const unsigned char lead = (unsigned char)*parser->next++;
  if (lead < 0x80) return lead;
  if (lead < 0xC2 || lead > 0xF4) return NOT_UTF8;
  int more = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
  int32_t code = lead & 0x3F >> more;
  for (; more > 0; more--) {
    if ((*parser->next & 0xC0) != 0x80) return NOT_UTF8;
    code = code << 6 | (*parser->next++ & 0x3F);
  }
  return code;
}

static Status refuse_character(const Parser *parser, const char *where, int32_t code) {
  if (code == NOT_UTF8) return fail_at(parser, where, "the text is not UTF-8");
  if (code == '.') return fail_at(parser, where, "'.' is not part of an ellipsis, '...'");
  if (code == '-' || code == '>') return fail_at(parser, where, "'%c' is not part of an arrow, '->'", code);
  if (code > ' ' && code < 0x7F) return fail_at(parser, where, "'%c' is not a letter", code);
  return fail_at(parser, where, "U+%04X is not a letter", (unsigned)code);
}

static bool at_arrow(const Parser *parser) { return strncmp(parser->next, "->", 2) == 0; }

/* One operand's subscripts, as written. */
typedef struct {
  const char *start, *source[MAX_MODES];
  Subscripts named;
  int ellipsis_place; /* NONE without one */
} Written;

static Status read_operand(Parser *parser, Written *written) {
  skip_space(parser);
  written->start = parser->next;
  written->named.rank = 0;
  written->ellipsis_place = NONE;
  for (; *parser->next && *parser->next != ',' && !at_arrow(parser); skip_space(parser)) {
    const char *where = parser->next;
    if (strncmp(where, "...", 3) == 0) {
      if (written->ellipsis_place != NONE) return fail_at(parser, where, "an operand has a second ellipsis");
      written->ellipsis_place = written->named.rank;
      parser->next += 3;
      continue;
    }
    const int32_t code = read_character(parser);
    if (!label_is_letter(code) && code < FIRST_WIDE_LABEL) return refuse_character(parser, where, code);
    if (written->named.rank == MAX_MODES)
      return fail_at(parser, where, "an operand has over %d modes", MAX_MODES);
    written->source[written->named.rank] = where;
    written->named.label[written->named.rank++] = code;
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static void expand_ellipsis(const Written *written, int ellipsis_rank, Subscripts *subscripts) {
  subscripts->rank = 0;
  for (int i = 0; i <= written->named.rank; i++) {
    for (int j = 0; i == written->ellipsis_place && j < ellipsis_rank; j++)
      subscripts->label[subscripts->rank++] = j - ellipsis_rank;
    if (i < written->named.rank) subscripts->label[subscripts->rank++] = written->named.label[i];
  }
}

static Status read_input(Parser *parser, int input, const Tensor *tensor, Subscripts *subscripts) {
  Written written;
  TRY(read_operand(parser, &written));
  const int unnamed = tensor->rank - written.named.rank;
  if (unnamed < 0 || (unnamed > 0 && written.ellipsis_place == NONE))
    return fail_at(parser, written.start, "input %d has %d mode%s, but %d subscript%s", input, tensor->rank,
                   tensor->rank == 1 ? "" : "s", written.named.rank, written.named.rank == 1 ? "" : "s");
  if (unnamed > parser->ellipsis_rank) parser->ellipsis_rank = unnamed;
  expand_ellipsis(&written, unnamed, subscripts);
  for (int i = 0; i < tensor->rank; i++)
    parser->use[parser->use_count++] = (Use){subscripts->label[i], input, tensor->axis[i].extent};
  return CUTENSOR_STATUS_SUCCESS;
}

static int compare_labels(const void *x, const void *y) {
  const Use *first = x, *second = y;
  return (first->label > second->label) - (first->label < second->label);
}

static int compare_uses(const void *x, const void *y) {
  int by_label = compare_labels(x, y);
  return by_label ? by_label : ((const Use *)x)->input - ((const Use *)y)->input;
}

static Name subscript_name(int32_t label) {
  Name name;
  Text text = {name.text, sizeof name.text, 0};
  text_append(&text,
              label < 0                ? "mode %d of the ellipsis"
              : label_is_letter(label) ? "'%c'"
                                       : "U+%04X",
              label);
  return name;
}

/* Gives every use its label's extent. An extent of 1 is broadcast, except along a diagonal. */
static Status broadcast(Parser *parser) {
  Use *use = parser->use;
  qsort(use, parser->use_count, sizeof(Use), compare_uses);
  for (size_t first = 0, end = 0; first < parser->use_count; first = end) {
    Use widest = use[first];
    for (end = first + 1; end < parser->use_count && use[end].label == widest.label; end++) {
      const bool diagonal = use[end].input == use[end - 1].input;
      const Use other = diagonal ? use[end - 1] : widest;
      if (use[end].extent != other.extent && (diagonal || (use[end].extent != 1 && other.extent != 1)))
        return fail(CUTENSOR_STATUS_INVALID_VALUE,
                    "%s has extent %" PRId64 " in input %d, but %" PRId64 " in input %d",
                    subscript_name(other.label).text, use[end].extent, use[end].input, other.extent,
                    other.input);
      if (widest.extent == 1) widest = use[end];
    }
    for (size_t i = first; i < end; i++) use[i].extent = widest.extent;
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static const Use *find_use(const Parser *parser, int32_t label) {
  return bsearch(&(Use){.label = label}, parser->use, parser->use_count, sizeof(Use), compare_labels);
}

/* The ellipsis, then the labels that occur once, in order. */
static Status imply_output(const Parser *parser, Subscripts *output) {
  output->rank = 0;
  for (size_t i = 0; i < parser->use_count; i++) {
    const int32_t label = parser->use[i].label;
    if (i > 0 && parser->use[i - 1].label == label) continue;
    if (label >= 0 && i + 1 < parser->use_count && parser->use[i + 1].label == label) continue;
    if (output->rank == MAX_MODES)
      return fail_at(parser, parser->next, "the output has over %d modes", MAX_MODES);
    output->label[output->rank++] = label;
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status read_output(Parser *parser, Subscripts *output) {
  Written written;
  parser->next += strlen("->");
  TRY(read_operand(parser, &written));
  if (*parser->next) return fail_at(parser, parser->next, "there can be only one output");
  for (int i = 0; i < written.named.rank; i++) {
    const int32_t label = written.named.label[i];
    if (!find_use(parser, label))
      return fail_at(parser, written.source[i], "%s is in no input", subscript_name(label).text);
    for (int j = 0; j < i; j++)
      if (written.named.label[j] == label)
        return fail_at(parser, written.source[i], "%s is repeated in the output", subscript_name(label).text);
  }
  if (parser->ellipsis_rank > 0 && written.ellipsis_place == NONE)
    return fail_at(parser, written.start, "the output lacks the inputs' ellipsis");
  if (written.named.rank + parser->ellipsis_rank > MAX_MODES)
    return fail_at(parser, written.start, "the output has over %d modes", MAX_MODES);
  expand_ellipsis(&written, parser->ellipsis_rank, output);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status parse(Parser *parser, int input_count, const Tensor *const input[], Subscripts *subscripts,
                    int64_t *output_extent) {
  for (int i = 0; i < input_count; i++) {
    if (i > 0 && *parser->next != ',')
      return fail_at(parser, parser->next, "it has only %d of the %d inputs", i, input_count);
    parser->next += i > 0;
    TRY(read_input(parser, i, input[i], &subscripts[i]));
  }
  if (*parser->next == ',')
    return fail_at(parser, parser->next, "it has more inputs than the %d given", input_count);
  TRY(broadcast(parser));
  Subscripts *output = &subscripts[input_count];
  TRY(at_arrow(parser) ? read_output(parser, output) : imply_output(parser, output));
  for (int i = 0; i < output->rank; i++) output_extent[i] = find_use(parser, output->label[i])->extent;
  return CUTENSOR_STATUS_SUCCESS;
}

Status einsum_parse(const char *expression, int input_count, const Tensor *const input[],
                    Subscripts *subscripts, int64_t output_extent[MAX_MODES]) {
  size_t modes = 1;
  for (int i = 0; i < input_count; i++) modes += (size_t)input[i]->rank;
  Parser parser = {expression, expression, 0, calloc(modes, sizeof(Use)), 0};
  if (!parser.use) return fail_to_allocate("an expression");
  Status status = parse(&parser, input_count, input, subscripts, output_extent);
  free(parser.use);
  return status;
}
