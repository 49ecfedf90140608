/* Each factor's blocks are sorted into lines by their coordinates in the output's modes, and along a line by
 * those in the modes that both factors sum. An output's pairs are where its two lines meet. */
#include "sparse/match.h"

#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"

typedef struct {
  uint32_t line, step, block;
  double depth; /* of the summed modes that are counted with this factor */
} Member;

typedef struct {
  Catalog lines;
  List members;
  uint32_t *line_start;
} Factor;

typedef struct {
  SparseProduct *product;
  Factor factor[2];
  Catalog steps;
  List outputs, pairs, spare_members;
} Matcher;

/* Takes the coordinates along the output's modes that the factor has, from a block of `source`. */
static int line_key(const SparseProduct *product, OperandIndex factor, OperandIndex source, uint32_t block,
                    int64_t *key) {
  const int64_t *coordinates = block_coordinates(product->tensor[source], block);
  int length = 0;
  for (const SparseMode *mode = product->mode; mode < product->mode + product->tensor[OPERAND_D]->rank;
       mode++)
    if (mode->axis[factor] != NO_MODE) key[length++] = coordinates[mode->axis[source]];
  return length;
}

static bool is_on_diagonal(const SparseProduct *product, OperandIndex x, uint32_t block) {
  const int64_t *coordinates = block_coordinates(product->tensor[x], block);
  for (int i = 0; i < product->tensor[x]->rank; i++) {
    const int m = product->mode_of_axis[x][i];
    if (m != NO_MODE && coordinates[i] != coordinates[product->mode[m].axis[x]]) return false;
  }
  return true;
}

static Status add_member(Matcher *matcher, OperandIndex x, uint32_t block) {
  const SparseProduct *product = matcher->product;
  const BlockTensor *tensor = product->tensor[x];
  Member member = {.block = block, .depth = 1};
  int64_t key[MAX_MODES];
  TRY(catalog_add(&matcher->factor[x].lines, key, line_key(product, x, x, block, key), &member.line));
  int length = 0;
  for (int m = product->tensor[OPERAND_D]->rank; m < product->mode_count; m++) {
    const int *axis = product->mode[m].axis;
    if (axis[x] == NO_MODE) continue;
    if (axis[OPERAND_B - x] != NO_MODE) key[length++] = block_coordinates(tensor, block)[axis[x]];
    if (x == OPERAND_A || axis[OPERAND_A] == NO_MODE)
      member.depth *= (double)block_axis(tensor, block, axis[x]).extent;
  }
  TRY(catalog_add(&matcher->steps, key, length, &member.step));
  return list_append(&matcher->factor[x].members, &member, 1, sizeof member);
}

/* A stable counting sort, by line or by step. It leaves the place of each key's first member in `start`. */
static void sort_members(const Member *from, Member *to, size_t count, bool by_line, uint32_t *start,
                         uint32_t keys) {
  memset(start, 0, ((size_t)keys + 1) * sizeof *start);
  for (size_t i = 0; i < count; i++) start[by_line ? from[i].line : from[i].step]++;
  for (uint32_t key = 0; key < keys; key++) start[key + 1] += start[key];
  for (size_t i = count; i-- > 0;) to[--start[by_line ? from[i].line : from[i].step]] = from[i];
}

static Status sort_factor(Matcher *matcher, OperandIndex x) {
  const BlockTensor *tensor = matcher->product->tensor[x];
  Factor *factor = &matcher->factor[x];
  TRY(list_reserve(&factor->members, tensor->block_count, sizeof(Member)));
  TRY(list_reserve(&matcher->spare_members, tensor->block_count, sizeof(Member)));
  for (uint32_t block = 0; block < tensor->block_count; block++)
    if (!block_is_empty(tensor, block) && is_on_diagonal(matcher->product, x, block))
      TRY(add_member(matcher, x, block));
  const uint32_t lines = factor->lines.count, steps = matcher->steps.count;
  factor->line_start = malloc(((size_t)max_i64(lines, steps) + 1) * sizeof *factor->line_start);
  if (!factor->line_start) return fail_to_allocate("an index of blocks");
  Member *members = factor->members.items, *spare = matcher->spare_members.items;
  sort_members(members, spare, factor->members.count, false, factor->line_start, steps);
  sort_members(spare, members, factor->members.count, true, factor->line_start, lines);
  return CUTENSOR_STATUS_SUCCESS;
}

typedef struct {
  const Member *next, *end;
} Line;

static Line line_of(const Matcher *matcher, OperandIndex x, uint32_t output_block) {
  const Factor *factor = &matcher->factor[x];
  int64_t key[MAX_MODES];
  const uint32_t line =
      catalog_find(&factor->lines, key, line_key(matcher->product, x, OPERAND_D, output_block, key));
  if (line == NOT_LISTED) return (Line){nullptr, nullptr};
  const Member *members = factor->members.items;
  return (Line){members + factor->line_start[line], members + factor->line_start[line + 1]};
}

/* Passes the members before that step in growing leaps, so that a long line costs little beside a short one.
 */
static void skip_to(Line *line, uint32_t step) {
  for (ptrdiff_t leap = 1; leap > 0;)
    if (leap <= line->end - line->next && line->next[leap - 1].step < step)
      line->next += leap, leap *= 2;
    else
      leap /= 2;
}

/* Moves both lines on to their next common step, if there is one. */
static bool meet(Line *a, Line *b) {
  while (a->next != a->end && b->next != b->end) {
    if (a->next->step == b->next->step) return true;
    if (a->next->step < b->next->step)
      skip_to(a, b->next->step);
    else
      skip_to(b, a->next->step);
  }
  return false;
}

/* Counts without listing, as a list of too many would take gigabytes before it was refused. */
static Status check_pair_count(const Matcher *matcher) {
  const BlockTensor *output = matcher->product->tensor[OPERAND_D];
  int64_t count = 0;
  for (uint32_t block = 0; block < output->block_count; block++) {
    if (block_is_empty(output, block)) continue;
    for (Line a = line_of(matcher, OPERAND_A, block), b = line_of(matcher, OPERAND_B, block); meet(&a, &b);
         a.next++)
      for (const Member *partner = b.next; partner < b.end && partner->step == a.next->step; partner++)
        if (++count > MAX_PAIRS)
          return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "the blocks form over %d pairs", MAX_PAIRS);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status add_pair(Matcher *matcher, OutputBlock *output, const Member *a, const Member *b) {
  const int64_t *extent = output->extent;
  const double depth = a->depth * b->depth;
  const double elements = (double)extent[ROLE_M] * (double)extent[ROLE_N] * (double)extent[ROLE_BATCH];
  if (matcher->pairs.count == MAX_PAIRS / 64) TRY(check_pair_count(matcher));
  if (elements * (depth + (double)extent[ROLE_K]) > 0x1p53)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "block %u of D takes over 2^53 products", output->block);
  const BlockPair pair = {{a->block, b->block}, (int64_t)depth};
  output->pair_count++;
  output->extent[ROLE_K] += pair.depth;
  matcher->product->flops += 2 * elements * depth;
  return list_append(&matcher->pairs, &pair, 1, sizeof pair);
}

/* Several members of a line share a step where their factor sums a mode alone. */
static Status add_pairs(Matcher *matcher, OutputBlock *output) {
  Line a = line_of(matcher, OPERAND_A, output->block), b = line_of(matcher, OPERAND_B, output->block);
  for (; meet(&a, &b); a.next++)
    for (const Member *partner = b.next; partner < b.end && partner->step == a.next->step; partner++)
      TRY(add_pair(matcher, output, a.next, partner));
  return CUTENSOR_STATUS_SUCCESS;
}

/* Whether C is D's own descriptor, with the modes in the same order. */
static bool addend_mirrors_output(const SparseProduct *product) {
  if (product->tensor[OPERAND_C] != product->tensor[OPERAND_D]) return false;
  for (int i = 0; i < product->tensor[OPERAND_C]->rank; i++)
    if (product->mode_of_axis[OPERAND_C][i] != i) return false;
  return true;
}

static uint32_t find_addend(const SparseProduct *product, uint32_t output_block) {
  if (addend_mirrors_output(product)) return output_block;
  const BlockTensor *addend = product->tensor[OPERAND_C];
  const int64_t *coordinates = block_coordinates(product->tensor[OPERAND_D], output_block);
  int64_t key[MAX_MODES];
  for (int i = 0; i < addend->rank; i++) {
    const int m = product->mode_of_axis[OPERAND_C][i];
    key[i] = m == NO_MODE ? 0 : coordinates[m];
  }
  return catalog_find(&addend->coordinates, key, addend->rank);
}

static Status add_output(Matcher *matcher, uint32_t block) {
  const SparseProduct *product = matcher->product;
  OutputBlock output = {.block = block,
                        .addend = find_addend(product, block),
                        .first_pair = (uint32_t)matcher->pairs.count,
                        .extent = {[ROLE_M] = 1, [ROLE_N] = 1, [ROLE_BATCH] = 1},
                        .addend_is_alike = true};
  Loop loop[MAX_SPARSE_MODES];
  sparse_loops(product, &output, nullptr, loop);
  for (int m = 0; m < product->tensor[OPERAND_D]->rank; m++) {
    output.extent[product->mode[m].role] *= loop[m].extent;
    output.addend_is_alike &=
        output.addend == NOT_LISTED || loop[m].stride[OPERAND_C] == loop[m].stride[OPERAND_D];
  }
  matcher->product->addends_are_alike &= output.addend_is_alike;
  matcher->product->addends_are_twins &= output.addend == block;
  TRY(add_pairs(matcher, &output));
  return list_append(&matcher->outputs, &output, 1, sizeof output);
}

static Status match(Matcher *matcher) {
  const BlockTensor *output = matcher->product->tensor[OPERAND_D];
  TRY(sort_factor(matcher, OPERAND_A));
  TRY(sort_factor(matcher, OPERAND_B));
  TRY(list_reserve(&matcher->outputs, output->block_count, sizeof(OutputBlock)));
  for (uint32_t block = 0; block < output->block_count; block++)
    if (!block_is_empty(output, block)) TRY(add_output(matcher, block));
  return CUTENSOR_STATUS_SUCCESS;
}

Status match_blocks(SparseProduct *product) {
  Matcher matcher = {.product = product};
  product->addends_are_twins = true;
  product->addends_are_alike = product->tensor[OPERAND_C]->type == product->tensor[OPERAND_D]->type;
  const Status status = match(&matcher);
  product->output = matcher.outputs.items;
  product->output_count = (uint32_t)matcher.outputs.count;
  product->pair = matcher.pairs.items;
  product->pair_count = (uint32_t)matcher.pairs.count;
  catalog_release(&matcher.steps);
  free(matcher.spare_members.items);
  for (int x = 0; x < COUNT_OF(matcher.factor); x++) {
    if (dtype_is_complex(product->tensor[x]->type)) product->flops *= 2;
    catalog_release(&matcher.factor[x].lines);
    free(matcher.factor[x].members.items);
    free(matcher.factor[x].line_start);
  }
  return status;
}
