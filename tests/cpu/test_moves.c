/* Moves, streams and permutations of random boxes against a plain loop, on each instruction set that the
 * processor has. Through the public interface, only outputs of many megabytes would be streamed. */
#include <stdlib.h>
#include <string.h>

#include "cpu/permute.h"
#include "support/cmocka.h"
#include "support/random.h"

enum { BOXES = 3000, MOST_LOOPS = 12, MOST_BYTES = 64 << 10, ROOM = 32 * MOST_BYTES, UNTOUCHED = 0xA5 };

typedef struct {
  int element, count;
  MoveLoop loop[MOST_LOOPS];
  int64_t to_start, from_start, to_bytes;
} Layouts;

static char source[ROOM], expected[ROOM], written[ROOM];

/* Some boxes are of qubits, or of other powers of two. */
static void draw_extents(Layouts *box, Random *random) {
  int64_t room = MOST_BYTES / box->element;
  bool powers = random_chance(random, 0.3);
  int wanted = random_int(random, 1, powers ? MOST_LOOPS : 8), longest = 4 << 10 / wanted;
  for (box->count = 0; box->count < wanted && room > 1; box->count++) {
    int extent = random_int(random, 2, (int)min_i64(room, longest));
    while (powers && extent & (extent - 1)) extent--;
    room /= box->loop[box->count].extent = extent;
  }
}

/* The destination is in the loops' order. The source is in any, and may repeat, skip or run backwards. */
static Layouts draw_layouts(Random *random) {
  Layouts box = {.element = 1 << random_int(random, 0, 4)};
  draw_extents(&box, random);
  int order[MOST_LOOPS];
  int64_t stride = box.element;
  for (int i = 0; i < box.count; stride *= box.loop[i++].extent) {
    if (random_chance(random, 0.2) && stride >= 4 * (int64_t)box.element) stride += box.element;
    box.loop[i].to = stride;
    int other = i == 1 && random_chance(random, 0.3) ? i : random_int(random, 0, i);
    order[i] = i;
    order[i] = order[other];
    order[other] = i;
  }
  box.to_start = (int64_t)box.element * random_int(random, 0, LINE_BYTES) + LINE_BYTES;
  box.to_bytes = box.to_start + stride + LINE_BYTES;
  stride = random_chance(random, 0.1) ? 2 * box.element : box.element;
  for (int i = 0; i < box.count; i++) {
    MoveLoop *loop = &box.loop[order[i]];
    if (random_chance(random, 0.1)) continue;
    loop->from = random_chance(random, 0.05) ? -stride : stride;
    if (loop->from < 0) box.from_start += stride * (loop->extent - 1);
    stride *= loop->extent;
  }
  return box;
}

static void copy_plainly(const Layouts *box, int depth, char *to, const char *from) {
  if (depth == 0) {
    memcpy(to, from, box->element);
    return;
  }
  const MoveLoop *loop = &box->loop[depth - 1];
  for (int64_t i = 0; i < loop->extent; i++)
    copy_plainly(box, depth - 1, to + i * loop->to, from + i * loop->from);
}

/* Returns false if that way does not apply to the box. */
typedef bool Way(const InstructionSet *isa, MoveNest nest, int element, char *to, const char *from);

static bool by_move(const InstructionSet *isa, MoveNest nest, int element, char *to, const char *from) {
  Move move;
  move_plan(&move, isa, &nest, element);
  move_run(&move, to, from, &(Lookahead){});
  return true;
}

static bool is_planned_for(MoveKernel *kernel, const InstructionSet *isa, MoveNest nest, int element) {
  Move move;
  move_plan(&move, isa, &nest, element);
  return move.kernel == kernel;
}

static bool by_butterfly(const InstructionSet *isa, MoveNest nest, int element, char *to, const char *from) {
  return is_planned_for(isa->move->butterfly, isa, nest, element) && by_move(isa, nest, element, to, from);
}

static bool by_braid(const InstructionSet *isa, MoveNest nest, int element, char *to, const char *from) {
  return is_planned_for(isa->move->braid, isa, nest, element) && by_move(isa, nest, element, to, from);
}

static bool by_repeats(const InstructionSet *isa, MoveNest nest, int element, char *to, const char *from) {
  MoveNest repeats;
  return move_nest_take_repeats(&nest, element, &repeats) && by_move(isa, nest, element, to, from) &&
         by_move(isa, repeats, element, to, to);
}

static bool by_stream(const InstructionSet *isa, MoveNest nest, int element, char *to, const char *from) {
  Stream stream;
  if (!stream_plan(&stream, isa, nest.loop, nest.count, element, (ParcelSize){.bytes = 8 << 10}))
    return false;
  stream_run(&stream, to, from, &(Lookahead){});
  return true;
}

static bool by_permutation(const InstructionSet *isa, MoveNest nest, int element, char *to,
                           const char *from) {
  Permutation permutation;
  bool defers_stores = nest.loop[0].extent % 2;
  if (!permutation_plan(&permutation, isa, defers_stores, nest.loop, nest.count, element)) return false;
  /* These boxes are too small to need several bands. */
  permutation.bands = min_i64(permutation.row, 1 + nest.count % 3);
  assert_int_equal(permutation_run(&permutation, 1 + nest.count % 2, to, from), CUTENSOR_STATUS_SUCCESS);
  return true;
}

static void check(Way *way) {
  const InstructionSet *widest;
  assert_int_equal(isa_choose(&widest), CUTENSOR_STATUS_SUCCESS);
  if ((way == by_stream || way == by_permutation) && !widest->move->drain) skip();
  if (way == by_butterfly && !widest->move->butterfly) skip();
  if (way == by_braid && !widest->move->braid) skip();
  Random random = {1};
  for (int i = 0; i < ROOM; i++) source[i] = (char)random_bits(&random);
  int applied = 0;
  for (int i = 0; i < BOXES; i++) {
    Layouts box = draw_layouts(&random);
    MoveNest nest = {};
    for (int j = 0; j < box.count; j++) move_nest_add(&nest, box.loop[j]);
    memset(expected, UNTOUCHED, box.to_bytes);
    copy_plainly(&box, box.count, expected + box.to_start, source + box.from_start);
    for (const InstructionSet *isa = widest; isa; isa = isa->narrower) {
      memset(written, UNTOUCHED, box.to_bytes);
      if (!way(isa, nest, box.element, written + box.to_start, source + box.from_start)) continue;
      /* With AVX-512, other kernels compete for the same boxes. */
      applied += way == by_braid ? !isa->move->shuffle : isa == widest;
      if (memcmp(written, expected, box.to_bytes) != 0) fail_msg("box %d is wrong with %s", i, isa->name);
    }
  }
  assert_in_range(applied, way == by_butterfly || way == by_braid ? BOXES / 100 : BOXES / 20, BOXES);
}

static void moves_are_exact(void **) { check(by_move); }

static void repeats_complete_a_move(void **) { check(by_repeats); }

static void streams_are_exact(void **) { check(by_stream); }

static void butterflies_are_exact(void **) { check(by_butterfly); }

static void braids_are_exact(void **) { check(by_braid); }

static void permutations_are_exact(void **) { check(by_permutation); }

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(moves_are_exact),   cmocka_unit_test(repeats_complete_a_move),
      cmocka_unit_test(streams_are_exact), cmocka_unit_test(butterflies_are_exact),
      cmocka_unit_test(braids_are_exact),  cmocka_unit_test(permutations_are_exact)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
