#include "problem/problem.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "problem/operators.h"

int64_t problem_extent(const Problem *problem, LoopRole role) {
  int64_t extent = 1;
  for (int i = 0; i < problem->loop_count; i++)
    if (loop_role(&problem->loop[i]) == role) extent *= problem->loop[i].extent;
  return extent;
}

int64_t problem_elements(const Problem *problem, OperandIndex operand) {
  if (!problem->operand[operand].present) return 0;
  int64_t elements = 1;
  for (int i = 0; i < problem->loop_count; i++)
    if (problem->loop[i].stride[operand] != 0) elements *= problem->loop[i].extent;
  return elements;
}

static int real_parts(const Operand *operand) { return dtype_is_complex(operand->type) ? 2 : 1; }

int64_t problem_reach(const Problem *problem, OperandIndex operand) {
  int64_t reach = 1;
  for (int i = 0; i < problem->loop_count; i++)
    reach += (problem->loop[i].extent - 1) * max_i64(problem->loop[i].stride[operand], 0);
  return reach;
}

double problem_flops(const Problem *problem) {
  const Operand *a = &problem->operand[OPERAND_A], *b = &problem->operand[OPERAND_B];
  double iterations = 1;
  for (int i = 0; i < problem->loop_count; i++) iterations *= (double)problem->loop[i].extent;
  return iterations * real_parts(a) * (b->present ? 2 * real_parts(b) : 1);
}

double problem_bytes(const Problem *problem) {
  double bytes = 0;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++)
    if (i != OPERAND_C || problem->kind == PROBLEM_MAP)
      bytes += (double)problem_elements(problem, i) * dtype_bytes(problem->operand[i].type);
  return bytes;
}

/* By the size of D's stride, then A's, then B's; a stride of 0 counts as the largest. */
static bool runs_faster(const Loop *x, const Loop *y) {
  static const OperandIndex precedence[] = {OPERAND_D, OPERAND_A, OPERAND_B};
  for (int i = 0; i < COUNT_OF(precedence); i++) {
    int64_t x_step = abs_i64(x->stride[precedence[i]]), y_step = abs_i64(y->stride[precedence[i]]);
    if (x_step != y_step) return y_step == 0 || (x_step != 0 && x_step < y_step);
  }
  return false;
}

static bool continues(const Loop *inner, const Loop *outer) {
  for (int i = 0; i < OPERAND_COUNT; i++)
    if (outer->stride[i] != inner->stride[i] * inner->extent) return false;
  return true;
}

void problem_swap_factors(Problem *problem) {
  Operand first = problem->operand[OPERAND_A];
  problem->operand[OPERAND_A] = problem->operand[OPERAND_B];
  problem->operand[OPERAND_B] = first;
  for (int i = 0; i < problem->loop_count; i++) {
    int64_t *stride = problem->loop[i].stride, first_stride = stride[OPERAND_A];
    stride[OPERAND_A] = stride[OPERAND_B];
    stride[OPERAND_B] = first_stride;
  }
}

void problem_simplify(Problem *problem) {
  Loop *loop = problem->loop;
  int sorted = 0;
  for (int i = 0; i < problem->loop_count; i++) {
    Loop next = loop[i];
    if (next.extent == 1) continue;
    int place = sorted++;
    for (; place > 0 && runs_faster(&next, &loop[place - 1]); place--) loop[place] = loop[place - 1];
    loop[place] = next;
  }
  int merged = 0;
  for (int i = 0; i < sorted; i++) {
    if (merged > 0 && continues(&loop[merged - 1], &loop[i]))
      loop[merged - 1].extent *= loop[i].extent;
    else
      loop[merged++] = loop[i];
  }
  problem->loop_count = merged;
}

static void describe_operand(const Problem *problem, OperandIndex index, Text *text) {
  const Operand *operand = &problem->operand[index];
  bool plain = index == OPERAND_D || operand->unary == CUTENSOR_OP_IDENTITY;
  if (!plain) text_append(text, "%s(", operator_facts(operand->unary)->name);
  text_append(text, "%c:%s%s", operand_letter(index), dtype_name(operand->type), plain ? "" : ")");
}

/* The scalars are left out. */
static void describe_expression(const Problem *problem, Text *text) {
  bool map = problem->kind == PROBLEM_MAP;
  bool has_b = problem->operand[OPERAND_B].present, has_c = problem->operand[OPERAND_C].present;
  const char *outer = operator_facts(problem->outer)->name;
  describe_operand(problem, OPERAND_D, text);
  text_append(text, " = ");
  if (!map || has_c) text_append(text, "%s%s(", outer, map ? "" : " over K ");
  if (map && has_b) text_append(text, "%s(", operator_facts(problem->inner)->name);
  describe_operand(problem, OPERAND_A, text);
  if (has_b) {
    text_append(text, map ? ", " : " * ");
    describe_operand(problem, OPERAND_B, text);
  }
  if (!map || has_b) text_append(text, ")");
  if (!has_c) return;
  text_append(text, map ? ", " : " + ");
  describe_operand(problem, OPERAND_C, text);
  if (map) text_append(text, ")");
}

void problem_describe(const Problem *problem, Text *text) {
  static const char *const kinds[] = {"map", "fold", "contract"};
  static const char *const precisions[] = {", bf16 products", ", f16 products", ", tf32 products", ""};
  static const char *const roles[ROLE_COUNT] = {"M", "N", "K", "batch"};
  text_append(text, "%s in %s%s: ", kinds[problem->kind], dtype_name(problem->arithmetic),
              precisions[problem->precision]);
  describe_expression(problem, text);
  text_append(text, "\n  %-5s %12s", "loop", "extent");
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++)
    if (problem->operand[i].present) text_append(text, " %10s %c", "stride", operand_letter(i));
  for (int i = 0; i < problem->loop_count; i++) {
    const Loop *loop = &problem->loop[i];
    text_append(text, "\n  %-5s %12" PRId64, problem->kind == PROBLEM_MAP ? "-" : roles[loop_role(loop)],
                loop->extent);
    for (int j = 0; j < OPERAND_COUNT; j++)
      if (problem->operand[j].present) text_append(text, " %12" PRId64, loop->stride[j]);
  }
  text_append(text, "\n");
}
