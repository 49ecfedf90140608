/* The objects behind the interface's opaque pointers, and the checks that entry points share. */
#ifndef RICCI_API_OBJECTS_H
#define RICCI_API_OBJECTS_H

#include <ricci.h>

#include "base/log.h"
#include "network/cache.h"
#include "plan/cache.h"
#include "sparse/cache.h"

/* Every object starts with one, so that a pointer to another kind is refused. */
typedef enum {
  OBJECT_HANDLE = 0x52696300,
  OBJECT_MG_HANDLE,
  OBJECT_MG_TENSOR,
  OBJECT_MG_COPY,
  OBJECT_MG_COPY_PLAN,
  OBJECT_MG_CONTRACTION,
  OBJECT_MG_CONTRACTION_PLAN,
  OBJECT_MG_FIND,
  OBJECT_MP_HANDLE,
  OBJECT_MP_TENSOR,
  OBJECT_MP_OPERATION,
  OBJECT_MP_PREFERENCE,
  OBJECT_MP_PLAN,
  OBJECT_TENSOR,
  OBJECT_BLOCK_TENSOR,
  OBJECT_COMPUTE,
  OBJECT_OPERATION,
  OBJECT_PREFERENCE,
  OBJECT_PLAN
} ObjectTag;

struct cutensorHandle {
  ObjectTag tag;
  const Device *device;
  bool forbids_tf32;
  PlanCache cache;
  Recent programs, sparse_plans;
};

struct cutensorTensorDescriptor {
  ObjectTag tag;
  Tensor tensor;
};

struct cutensorBlockSparseTensorDescriptor {
  ObjectTag tag;
  BlockTensor *tensor;
};

struct cutensorComputeDescriptor {
  ObjectTag tag;
  Compute compute;
};

struct cutensorOperationDescriptor {
  ObjectTag tag;
  int32_t reproducible; /* kept only to be read back: results always are */
  const Device *device; /* that it was described for; it may be planned for any */
  double moved_bytes;
  Operation *operation;  /* of a network, a stand-in that has its output and its scalar type */
  Network *network;      /* NULL for the other operations */
  SparseProduct *sparse; /* likewise; `operation` is then its miniature */
};

enum { PREFERENCE_COUNT = CUTENSOR_PLAN_PREFERENCE_GPU_ARCH + 1 };

struct cutensorPlanPreference {
  ObjectTag tag;
  int32_t value[PREFERENCE_COUNT];
};

struct cutensorPlan {
  ObjectTag tag;
  Choice choice;
  Plan *plan;
  /* For a network, in place of those two. */
  Program *program;
  Choice *choices;
  SparsePlan *sparse; /* in place of all the others */
};

/* NULL, with the error recorded, if there is no memory. Only the tag is set. */
void *object_create(ObjectTag tag, size_t bytes);

/* Accepts NULL. `release`, unless NULL, frees what the object owns. */
Status object_destroy(void *object, ObjectTag tag, const char *argument, void (*release)(void *));

/* Records why the pointer is not an object of that kind. */
void object_report(const void *object, ObjectTag tag, const char *argument) __attribute__((cold));

static inline Status check_object(const void *object, ObjectTag tag, const char *argument) {
  if (object && *(const ObjectTag *)object == tag) return CUTENSOR_STATUS_SUCCESS;
  object_report(object, tag, argument);
  return CUTENSOR_STATUS_INVALID_VALUE;
}

static inline Status check_handle(cutensorHandle_t handle) {
  return check_object(handle, OBJECT_HANDLE, "handle");
}

static inline Status check_not_null(const void *pointer, const char *argument) {
  if (pointer) return CUTENSOR_STATUS_SUCCESS;
  fail(CUTENSOR_STATUS_INVALID_VALUE, "%s is NULL", argument);
  return CUTENSOR_STATUS_INVALID_VALUE;
}

/* Copies an attribute's value to or from the caller's buffer, whose size must be the attribute's own. */
Status attribute_copy(void *to, const void *from, size_t given_bytes, size_t bytes);

/* Refuses a GPU that is only imagined. */
Status check_device_present(const Device *device);

/* Refuses a plan for another device than the handle's, or for one that is only imagined. */
Status check_plan_device(cutensorHandle_t handle, const Device *device);

/* Gives a zeroed plan object its plan or its program, with no candidate chosen yet; and takes that back. */
Status plan_object_obtain(cutensorHandle_t handle, cutensorOperationDescriptor_t desc,
                          cutensorPlanPreference_t pref, uint64_t limit, cutensorPlan_t plan);
void plan_object_release(void *object);

/* What a plan computes, for messages. */
const char *plan_object_name(cutensorPlan_t plan);

/* `suffix` follows "desc" and "mode" in messages. */
Status translate_tensor(cutensorTensorDescriptor_t desc, const int32_t *modes, cutensorOperator_t unary,
                        const char *suffix, LabelledTensor *tensor);

/* Gives NULL for the default. */
Status translate_compute(cutensorHandle_t handle, cutensorComputeDescriptor_t given, const Compute **compute);

/* The descriptor's network is NULL. */
Status descriptor_create(cutensorHandle_t handle, const OperationRequest *request,
                         cutensorOperationDescriptor_t *desc);

cudaDataType_t dtype_to_public(Dtype type);
Status dtype_from_public(cudaDataType_t public_type, Dtype *type);

struct cutensorPlanPreference preference_default(void);

/* What a preference, or NULL for the default one, asks of the planner. The operation and limit are left. */
Status preference_apply(cutensorHandle_t handle, cutensorPlanPreference_t pref, PlanRequest *request,
                        bool *cached);

#endif
