#include "support/job.h"

#include <string.h>

enum { USUAL_WORKSPACE_BYTES = 1 << 20 };

#define TWOS "2+2+2+2+2+2+2+2+2+2+2+2+2+2+2+2+2+2+2+2+2+2+2+2"

const Recipe recipes[RECIPE_COUNT] = {
    {"permutation", DENSE, PERMUTATION, C64, "abc->cab", .extents = "a=10 b=20 c=30"},
    {"padded permutation", DENSE, PERMUTATION, F32, "ab->ba", "a=90 b=70", .padded = true},
    {"binary", DENSE, BINARY, BF16, "ab->ba", .extents = "a=130 b=70"},
    {"trinary", DENSE, TRINARY, C32, "ab,ba->ba", .extents = "a=50 b=60"},
    {"long reduction", DENSE, REDUCTION, F32, "ka->a", .extents = "k=50000 a=3"},
    {"contraction", DENSE, CONTRACTION, F16, "ik,kj->ij", .extents = "i=128 j=128 k=64"},
    {"long contraction", DENSE, CONTRACTION, F64, "ik,kj->ij", .extents = "i=20 j=12 k=4000"},
    {"three factors", THREE_FACTORS, .type = C32, "ab,bc,cd->ad", "a=9 b=11 c=13 d=17"},
    {"network", NETWORK, .type = F64, "ab,bc,cd,de->ae", "a=5 b=6 c=7 d=8 e=9"},
    {"sliced network", NETWORK, .type = F32, "ab,bc,cd->ad", "a=29 b=31 c=23 d=37", .workspace_limit = 2048},
    {"block-sparse", BLOCK_SPARSE, .type = F64, "ik,kj->ij", "i=70+9 j=30+8 k=20+5"},
    {"many blocks", BLOCK_SPARSE, .type = F32, "ik,kj->ij", "i=" TWOS " j=" TWOS " k=3+5"},
};

const Recipe *recipe_named(const char *name) {
  const Recipe *recipe = recipes;
  while (strcmp(recipe->name, name) != 0) recipe++;
  return recipe;
}

static cutensorStatus_t begin_dense(Job *job, const Recipe *recipe, uint64_t seed) {
  Case problem = case_of(recipe->kind, recipe->type, recipe->modes, recipe->extents);
  problem.seed = seed;
  problem.workspace_limit = job->workspace_limit;
  if (recipe->padded) {
    problem.padded = true;
    problem.tensor[D].stride[1]++;
    problem.left[0] = problem.right[1] = 1;
  }
  TRY(trial_begin(&job->trial, job->handle, &problem));
  return trial_upload(&job->trial, &job->pointers);
}

cutensorStatus_t job_begin(Job *job, cutensorHandle_t handle, const Recipe *recipe, uint64_t seed) {
  *job = (Job){recipe->family, handle,
               .workspace_limit = recipe->workspace_limit ? recipe->workspace_limit : USUAL_WORKSPACE_BYTES};
  if (job->family == DENSE) {
    TRY(begin_dense(job, recipe, seed));
  } else if (job->family == BLOCK_SPARSE) {
    SparseCase problem = sparse_case_of(recipe->type, recipe->modes, recipe->extents);
    /* Its seed also orders the blocks, and jobs of one recipe must fit one plan. */
    problem.exponent[A] = (int)(seed % 32);
    TRY(sparse_trial_prepare(&job->sparse, handle, &problem));
  } else {
    job->network = network_of(recipe->type, recipe->modes, recipe->extents);
    job->network.is_trinary = job->family == THREE_FACTORS;
    job->network.expression = recipe->modes;
    job->network.seed = seed;
    TRY(network_data_create(handle, &job->network, &job->data));
  }
  const Tensor bytes = {.type = U8, .rank = 1, .extent = {(int64_t)job->workspace_limit}, .stride = {1}};
  return buffer_create(handle, &bytes, false, &job->workspace);
}

void job_end(Job *job) {
  cutensorDestroyPlan(job->plan);
  buffer_destroy(&job->workspace);
  switch (job->family) {
  case DENSE: trial_end(&job->trial); break;
  case BLOCK_SPARSE: sparse_trial_end(&job->sparse); break;
  default: network_data_destroy(&job->data);
  }
}

/* A block-sparse trial makes its calls with what it holds. */
static SparseTrial as_sparse_trial(const Job *job) {
  SparseTrial trial = job->sparse;
  trial.handle = job->handle;
  trial.plan = job->plan;
  trial.workspace = job->workspace.device;
  trial.workspace_bytes = job->workspace_limit;
  return trial;
}

cutensorStatus_t job_describe(const Job *job, cutensorOperationDescriptor_t *operation) {
  if (job->family == DENSE) return call_describe(job->handle, &job->trial.problem, operation);
  if (job->family != BLOCK_SPARSE) return network_describe(job->handle, &job->network, operation);
  const SparseTrial trial = as_sparse_trial(job);
  return sparse_trial_describe(&trial, operation);
}

cutensorStatus_t job_plan(Job *job) {
  cutensorOperationDescriptor_t operation = nullptr;
  cutensorDestroyPlan(job->plan);
  job->plan = nullptr;
  TRY(job_describe(job, &operation));
  const cutensorStatus_t status =
      cutensorCreatePlan(job->handle, &job->plan, operation, nullptr, job->workspace_limit);
  cutensorDestroyOperationDescriptor(operation);
  return status;
}

cutensorStatus_t job_run(const Job *job, cudaStream_t stream) {
  if (job->family == DENSE) {
    Pointers pointers = job->pointers;
    pointers.workspace = job->workspace.device;
    pointers.workspace_bytes = job->workspace_limit;
    pointers.stream = stream;
    return call_execute(job->handle, &job->trial.problem, job->plan, &pointers);
  }
  if (job->family != BLOCK_SPARSE)
    return network_execute(job->handle, &job->network, job->plan, job->data.pointer, job->workspace.device,
                           job->workspace_limit, stream);
  const SparseTrial trial = as_sparse_trial(job);
  return sparse_trial_execute(&trial, stream);
}

cutensorStatus_t job_reset(const Job *job) {
  TRY(buffer_upload(&job->workspace, job->workspace.host));
  switch (job->family) {
  case DENSE: return trial_reset(&job->trial);
  case BLOCK_SPARSE: return sparse_trial_reset(&job->sparse);
  default: return network_data_reset(&job->network, &job->data);
  }
}

const Buffer *job_output(const Job *job) {
  switch (job->family) {
  case DENSE: return &job->trial.buffer[D];
  case BLOCK_SPARSE: return &job->sparse.operand[D].buffer;
  default: return &job->data.buffer[job->network.input_count + 1];
  }
}

bool job_verify(Job *job) {
  if (job->family == BLOCK_SPARSE) return sparse_trial_verify(&job->sparse);
  if (job->family != DENSE) return network_data_verify(&job->network, &job->data);
  const bool right = trial_verify(&job->trial);
  if (!right) trial_report(&job->trial, stdout);
  return right;
}
