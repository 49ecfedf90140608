#include "support/trial.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "support/fill.h"

enum { SHOWN_ELEMENTS = 4 };

__attribute__((format(printf, 2, 3))) static bool complain(Trial *trial, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(trial->complaints, format, arguments);
  va_end(arguments);
  return false;
}

static bool succeeded(Trial *trial, cutensorStatus_t status) {
  return !status || complain(trial, "%s: %s\n", cutensorGetErrorString(status), ricciGetLastError());
}

static int element_bytes(const Trial *trial, TensorIndex index) {
  return type_facts[trial->problem.tensor[index].type].bytes;
}

/* An element's place in its buffer's image. */
static int64_t place_of(const Trial *trial, TensorIndex index, int64_t element) {
  return trial->buffer[index].origin + trial->offsets[index][element] * element_bytes(trial, index);
}

cutensorStatus_t trial_begin(Trial *trial, cutensorHandle_t handle, const Case *problem) {
  *trial = (Trial){.handle = handle, .problem = *problem, .runs = 2};
  trial->complaints = open_memstream(&trial->complaint, &trial->complaint_length);
  for (TensorIndex i = A; i <= D; i++) {
    if (!case_has(problem, i)) continue;
    Tensor tensor = i == D ? case_output_box(problem) : problem->tensor[i];
    Buffer *buffer = &trial->buffer[i];
    cutensorStatus_t status =
        buffer_create(handle, &tensor, i == D || tensor.in_place || problem->seed % 2, buffer);
    if (!succeeded(trial, status)) return status;
    trial->offsets[i] = tensor_offsets(&problem->tensor[i]);
    if (i != D && case_reads(problem, i)) fill_input(problem, i, buffer->host + buffer->origin);
  }
  const Tensor *output = &problem->tensor[D];
  for (int axis = 0; problem->padded && axis < output->rank; axis++)
    for (int64_t i = 0, count = tensor_elements(output); i < count; i++)
      trial->offsets[D][i] += problem->left[axis] * output->stride[axis];
  trial->result = allocate(trial->buffer[D].bytes, 1);
  return CUTENSOR_STATUS_SUCCESS;
}

void trial_end(Trial *trial) {
  for (TensorIndex i = A; i <= D; i++) {
    buffer_destroy(&trial->buffer[i]);
    free(trial->offsets[i]);
  }
  fclose(trial->complaints);
  free(trial->complaint);
  free(trial->expected);
  free(trial->result);
  free(trial->description);
}

void *trial_input(const Trial *trial, TensorIndex index, int64_t element) {
  return trial->buffer[index].host + place_of(trial, index, element);
}

Value trial_output(const Trial *trial, int64_t element) {
  return value_load(trial->problem.tensor[D].type, trial->result + place_of(trial, D, element));
}

cutensorStatus_t trial_reset(const Trial *trial) {
  TensorIndex first = A;
  while (first < D && !trial->problem.tensor[first].in_place) first++;
  return buffer_upload(&trial->buffer[D], trial->buffer[first].host);
}

cutensorStatus_t trial_upload(Trial *trial, Pointers *pointers) {
  cutensorStatus_t status = trial_reset(trial);
  *pointers = (Pointers){};
  for (TensorIndex i = A; i <= D && !status; i++) {
    if (!case_has(&trial->problem, i)) continue;
    const Buffer *used = &trial->buffer[trial->problem.tensor[i].in_place ? D : i];
    Tensor tensor = i == D ? case_output_box(&trial->problem) : trial->problem.tensor[i];
    pointers->tensor[i] = tensor_elements(&tensor) ? used->device + used->origin : nullptr;
    if (i != D) status = buffer_upload(&trial->buffer[i], trial->buffer[i].host);
  }
  return status;
}

/* ---- Checks ---- */

static void show_element(Trial *trial, int64_t element) {
  const Tensor *output = &trial->problem.tensor[D];
  const Expected *expected = &trial->expected[element];
  Value wanted = {.re = (double)expected->re, .im = (double)expected->im};
  if (is_integer(output->type)) wanted = value_rounded(output->type, (Value){.integer = expected->integer});
  complain(trial, "  at");
  for (int64_t axis = 0, rest = element; axis < output->rank; rest /= output->extent[axis++])
    complain(trial, " %c=%" PRId64, output->label[axis], rest % output->extent[axis]);
  complain(trial, ": got ");
  value_print(trial->complaints, output->type, trial_output(trial, element));
  complain(trial, ", expected ");
  value_print(trial->complaints, output->type, wanted);
  complain(trial, " within %.2g\n", expected->error.re);
}

static bool elements_are_right(Trial *trial) {
  if (!trial->expected) {
    char *origin[D];
    for (TensorIndex i = A; i < D; i++)
      origin[i] = trial->buffer[i].host ? trial->buffer[i].host + trial->buffer[i].origin : nullptr;
    trial->expected = reference_compute(&trial->problem, origin);
  }
  const Tensor *output = &trial->problem.tensor[D];
  int64_t count = tensor_elements(output), wrong = 0;
  for (int64_t i = 0; i < count; i++)
    if (!reference_accepts(&trial->expected[i], output->type, trial_output(trial, i)) &&
        wrong++ < SHOWN_ELEMENTS)
      show_element(trial, i);
  return wrong == 0 || complain(trial, "%" PRId64 " of %" PRId64 " elements are wrong\n", wrong, count);
}

static bool images_match(Trial *trial, const char *got, const char *wanted, int64_t bytes, int64_t origin,
                         const char *what) {
  if (memcmp(got, wanted, (size_t)bytes) == 0) return true;
  int64_t place = 0;
  while (got[place] == wanted[place]) place++;
  return complain(trial, "%s, first at %" PRId64 " bytes from the pointer\n", what, place - origin);
}

static bool surroundings_are_right(Trial *trial) {
  const Buffer *buffer = &trial->buffer[D];
  Tensor box = case_output_box(&trial->problem);
  int bytes = element_bytes(trial, D);
  char *wanted = memcpy(allocate(buffer->bytes, 1), buffer->host, (size_t)buffer->bytes);
  if (trial->problem.padded) {
    int64_t *offsets = tensor_offsets(&box);
    for (int64_t i = 0, count = tensor_elements(&box); i < count; i++)
      value_store(box.type, wanted + buffer->origin + offsets[i] * bytes, trial->problem.padding_value);
    free(offsets);
  }
  for (int64_t i = 0, count = tensor_elements(&trial->problem.tensor[D]); i < count; i++)
    memcpy(wanted + place_of(trial, D, i), trial->result + place_of(trial, D, i), (size_t)bytes);
  bool right = images_match(trial, trial->result, wanted, buffer->bytes, buffer->origin,
                            "the padding, a gap or a guard band of the output is wrong");
  free(wanted);
  return right;
}

/* Whether the device holds that image. */
static bool holds(Trial *trial, const Buffer *buffer, const char *image, const char *otherwise) {
  char *got = allocate(buffer->bytes, 1);
  bool same = succeeded(trial, buffer_download(buffer, got)) &&
              images_match(trial, got, image, buffer->bytes, buffer->origin, otherwise);
  free(got);
  return same;
}

bool trial_verify(Trial *trial) {
  bool right = succeeded(trial, buffer_download(&trial->buffer[D], trial->result)) &&
               elements_are_right(trial) && surroundings_are_right(trial);
  for (TensorIndex i = A; i < D && right; i++)
    right = !case_has(&trial->problem, i) ||
            holds(trial, &trial->buffer[i], trial->buffer[i].host, "an input has changed");
  return right;
}

/* ---- Runs ---- */

/* The workspace starts out full of that byte, and its guard bands must survive. */
static bool execute(Trial *trial, cutensorPlan_t plan, Pointers pointers, int filler) {
  pointers.workspace_bytes = plan_workspace(trial->handle, plan);
  if (pointers.workspace_bytes > trial->problem.workspace_limit)
    return complain(trial, "the workspace is over the limit\n");
  if (pointers.workspace_bytes == 0)
    return succeeded(trial, call_execute(trial->handle, &trial->problem, plan, &pointers));

  Tensor bytes = {.type = U8,
                  .rank = 1,
                  .extent = {(int64_t)pointers.workspace_bytes},
                  .stride = {1},
                  .offset = filler ? 0 : 128};
  Buffer workspace;
  bool right = succeeded(trial, buffer_create(trial->handle, &bytes, true, &workspace));
  char *after = allocate(workspace.bytes, 1);
  if (right) {
    pointers.workspace = workspace.device + workspace.origin;
    memset(workspace.host + workspace.origin, filler, pointers.workspace_bytes);
    right = succeeded(trial, buffer_upload(&workspace, workspace.host)) &&
            succeeded(trial, call_execute(trial->handle, &trial->problem, plan, &pointers)) &&
            succeeded(trial, buffer_download(&workspace, after));
    memset(after + workspace.origin, filler, pointers.workspace_bytes);
  }
  right = right && images_match(trial, after, workspace.host, workspace.bytes, workspace.origin,
                                "a guard band of the workspace has changed");
  free(after);
  buffer_destroy(&workspace);
  return right;
}

bool trial_run(Trial *trial, int kernel_rank) {
  cutensorPlan_t plan = nullptr;
  free(trial->description);
  trial->description = nullptr;
  if (!succeeded(trial, call_plan(trial->handle, &trial->problem, kernel_rank, &plan))) return false;
  trial->description = plan_description(plan);
  Pointers pointers;
  bool right = succeeded(trial, trial_upload(trial, &pointers)) && execute(trial, plan, pointers, POISON) &&
               trial_verify(trial);
  for (int run = 1; run < trial->runs && right; run++)
    right = succeeded(trial, trial_reset(trial)) && execute(trial, plan, pointers, run % 2 ? 0 : POISON) &&
            holds(trial, &trial->buffer[D], trial->result, "a later run gives other bits");
  cutensorDestroyPlan(plan);
  return right;
}

void trial_report(Trial *trial, FILE *file) {
  case_print(file, &trial->problem);
  /* Of the ranking, only the chosen row matters. */
  const char *line = trial->description;
  for (bool ranking = false; line && *line; line += strspn(line, "\n")) {
    int length = (int)strcspn(line, "\n");
    if (!ranking || *line != ' ') fprintf(file, "%.*s\n", length, line);
    ranking |= strncmp(line, "candidates", strlen("candidates")) == 0;
    line += length;
  }
  fflush(trial->complaints);
  fputs(trial->complaint, file);
}
