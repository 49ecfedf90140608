/* Block-sparse products shaped for each of the GPU's kernels. */
#include <stdlib.h>

#include "suite/suite.h"

static const Type float_types[] = {F16, BF16, F32, F64, C32, C64};

/* The choice depends on the card, so it is checked on the emulator's usual one alone. */
static const char *on_small_hopper(const char *kernels) {
  return strstr(device.name, "Emulated sm_90") && heavy_scale() == 1 ? kernels : nullptr;
}

/* The first section of the first mode grows on a whole card, so that it too has work for the larger kernels.
 */
static SparseCase shaped(Type type, const char *modes, const char *cuts, const char *kernels) {
  char grown[128], *rest = nullptr;
  const long extent = strtol(cuts + 2, &rest, 10);
  snprintf(grown, sizeof grown, "%c=%ld%s", cuts[0], heavy_scale() > 1 ? 5 * extent + 1 : extent, rest);
  SparseCase problem = sparse_case_of(type, modes, grown);
  problem.kernels = on_small_hopper(kernels);
  problem.dense.seed = (uint64_t)type;
  return problem;
}

static void assert_right_with_addend(SparseCase problem) {
  const Type type = problem.dense.tensor[D].type;
  problem.dense.tensor[type % 2 ? A : B].unary = CUTENSOR_OP_CONJ;
  problem.dense.tensor[C].in_place = true;
  problem.dense.scalar[C] = (Value){.re = type % 3 == 1 ? 0 : 0.5};
  assert_sparse_case_right(&problem);
}

static void assert_right_in_every_type(const char *modes, const char *cuts, const char *kernels,
                                       bool frugal) {
  for (int t = 0; t < COUNT_OF(float_types); t++) {
    SparseCase problem = shaped(float_types[t], modes, cuts, kernels);
    problem.frugal = frugal;
    assert_right_with_addend(problem);
  }
}

static void small_blocks_take_a_warp_each(void **) {
  assert_right_in_every_type("ik,kj->ij", "i=1+33+2+7+5+9 j=17+1+3+8+2+6 k=9+1+4", ": sparse_small: ", true);
  assert_right_in_every_type("ikb,kjb->jbi", "b=40 i=2+3 j=3 k=2+1", "tiles of 1 warp", true);
}

static void warps_share_the_terms_of_a_few_small_blocks(void **) {
  assert_right_in_every_type("kil,ljk->ji", "i=2+3 j=11 k=17+1 l=5+2", " warps", true);
}

static void large_blocks_need_no_workspace(void **) {
  assert_right_in_every_type("ik,kj->ij", "i=256+135 j=128+83 k=9+88", ": sparse_tiles: ", true);
}

/* The parts of complex doubles are multiplied with signs that depend on both operators. */
static void large_blocks_take_any_conjugates(void **) {
  for (int conjugated = 0; conjugated < 4; conjugated++) {
    SparseCase problem = shaped(C64, "ik,kj->ij", "i=250 j=60 k=43", ": sparse_tiles: ");
    if (conjugated & 1) problem.dense.tensor[A].unary = CUTENSOR_OP_CONJ;
    if (conjugated & 2) problem.dense.tensor[B].unary = CUTENSOR_OP_CONJ;
    assert_sparse_case_right(&problem);
  }
}

static void long_sums_are_shared(void **) {
  assert_right_in_every_type("ki,kj->ij", "k=3000+90 i=20 j=11", "sparse_tiles, sparse_pieces", false);
  assert_right_with_addend(shaped(F64, "ik,kj->ji", "k=2500+600+1 i=66+2 j=63", "sparse_pieces"));
  assert_right_with_addend(shaped(C64, "ki,kj->ij", "k=500+300 i=120 j=59", "sparse_pieces"));
}

static void inner_products_spread_their_terms(void **) {
  assert_right_in_every_type("ab,ba->", "a=470+31 b=150+3", "sparse_dots, sparse_pieces", false);
  assert_right_in_every_type("kb,bk->b", "k=9000+31 b=2+1", "sparse_dots: ", true);
}

static void tall_blocks_meet_small_ones(void **) {
  assert_right_in_every_type("awc,wv->avc", "a=97+5 c=61+2 w=3+6 v=6+3", "sparse_thin", true);
  assert_right_in_every_type("vw,wac->cva", "a=70+5 c=61+2 w=3+6 v=2+3", "sparse_thin", true);
}

static void factors_that_are_read_often_are_packed(void **) {
  assert_right_with_addend(shaped(F64, "ki,jk->ij", "i=9000+3 j=125 k=70+3", "sparse_pack, "));
  for (Type type = F64; type <= C64; type += C64 - F64) {
    SparseCase problem = shaped(type, "ikb,kjb->ijb", "i=256+135 j=128+83 k=9+88 b=2", "sparse_pack, ");
    problem.dense.tensor[A].type = F32;
    assert_right_with_addend(problem);
  }
}

static void single_precision_is_split(void **) {
  static const Type types[] = {F16, BF16, F32, C32};
  for (int t = 0; t < COUNT_OF(types); t++) {
    SparseCase problem =
        shaped(types[t], t % 2 ? "ik,kj->ij" : "ki,jk->ji",
               types[t] == C32 ? "i=256+5 j=192+7 k=127+9" : "i=384+5 j=384+7 k=250+9", "sparse_split");
    problem.strided = t >= 2;
    assert_right_with_addend(problem);
  }
  SparseCase problem = shaped(C32, "ikb,kjb->ijb", "i=256 j=192 k=96 b=2", "sparse_split");
  assert_right_with_addend(problem);
  problem.dense.scalar[A] = (Value){};
  assert_right_with_addend(problem);
}

/* Missing blocks leave some outputs with short sums, which the tile kernel takes, and some with none. */
static void short_sums_stay_whole_beside_split_ones(void **) {
  for (uint64_t seed = 0; seed < 3; seed++) {
    SparseCase problem = shaped(F32, "ik,kj->ij", "i=384+256 j=384+7 k=250+20", nullptr);
    problem.share[A] = problem.share[B] = 0.8;
    problem.dense.seed = seed;
    assert_right_with_addend(problem);
  }
}

/* These values are hard on a split. */
static void single_precision_keeps_its_accuracy(void **) {
  static const struct {
    Data data;
    int exponent[2];
  } trials[] = {{DATA_POSITIVE, {0, 0}},    {DATA_NOT_FINITE, {0, 0}},    {DATA_WIDE, {0, 0}},
                {DATA_ORDINARY, {-70, 90}}, {DATA_ORDINARY, {-122, 120}}, {DATA_ORDINARY, {120, -130}}};
  for (int i = 0; i < COUNT_OF(trials); i++) {
    SparseCase problem = shaped(i % 2 ? C32 : F32, "ik,kj->ij",
                                i % 2 ? "i=256 j=192 k=127" : "i=384 j=384 k=250", "sparse_split");
    problem.dense.data = trials[i].data;
    memcpy(problem.exponent, trials[i].exponent, sizeof trials->exponent);
    assert_sparse_case_right(&problem);
  }
}

int run_sparse_shapes(void) {
  const struct CMUnitTest sparse_shapes[] = {
      cmocka_unit_test(small_blocks_take_a_warp_each),
      cmocka_unit_test(warps_share_the_terms_of_a_few_small_blocks),
      cmocka_unit_test(large_blocks_need_no_workspace),
      cmocka_unit_test(large_blocks_take_any_conjugates),
      cmocka_unit_test(long_sums_are_shared),
      cmocka_unit_test(inner_products_spread_their_terms),
      cmocka_unit_test(tall_blocks_meet_small_ones),
      cmocka_unit_test(factors_that_are_read_often_are_packed),
      cmocka_unit_test(single_precision_is_split),
      cmocka_unit_test(short_sums_stay_whole_beside_split_ones),
      cmocka_unit_test(single_precision_keeps_its_accuracy),
  };
  return cmocka_run_group_tests(sparse_shapes, nullptr, nullptr);
}
