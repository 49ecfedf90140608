#include "api/objects.h"

#include <stdlib.h>
#include <string.h>

static const char *object_name(ObjectTag tag) {
  switch (tag) {
  case OBJECT_HANDLE: return "a handle";
  case OBJECT_MG_HANDLE: return "an Mg handle";
  case OBJECT_MG_TENSOR: return "an Mg tensor descriptor";
  case OBJECT_MG_COPY: return "an Mg copy descriptor";
  case OBJECT_MG_COPY_PLAN: return "an Mg copy plan";
  case OBJECT_MG_CONTRACTION: return "an Mg contraction descriptor";
  case OBJECT_MG_CONTRACTION_PLAN: return "an Mg contraction plan";
  case OBJECT_MG_FIND: return "an Mg contraction find";
  case OBJECT_MP_HANDLE: return "an Mp handle";
  case OBJECT_MP_TENSOR: return "an Mp tensor descriptor";
  case OBJECT_MP_OPERATION: return "an Mp operation descriptor";
  case OBJECT_MP_PREFERENCE: return "an Mp plan preference";
  case OBJECT_MP_PLAN: return "an Mp plan";
  case OBJECT_TENSOR: return "a tensor descriptor";
  case OBJECT_BLOCK_TENSOR: return "a block-sparse tensor descriptor";
  case OBJECT_COMPUTE: return "a compute descriptor";
  case OBJECT_OPERATION: return "an operation descriptor";
  case OBJECT_PREFERENCE: return "a plan preference";
  case OBJECT_PLAN: return "a plan";
  default: return "no live object";
  }
}

void *object_create(ObjectTag tag, size_t bytes) {
  ObjectTag *object = malloc(bytes);
  if (object)
    *object = tag;
  else
    fail_to_allocate(object_name(tag));
  return object;
}

Status object_destroy(void *object, ObjectTag tag, const char *argument, void (*release)(void *)) {
  if (!object) return CUTENSOR_STATUS_SUCCESS;
  TRY(check_object(object, tag, argument));
  if (release) release(object);
  free(object);
  return CUTENSOR_STATUS_SUCCESS;
}

void object_report(const void *object, ObjectTag tag, const char *argument) {
  fail(CUTENSOR_STATUS_INVALID_VALUE, "%s is %s; it must be %s", argument,
       object ? object_name(*(const ObjectTag *)object) : "NULL", object_name(tag));
}

Status attribute_copy(void *to, const void *from, size_t given_bytes, size_t bytes) {
  if (given_bytes != bytes)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "sizeInBytes is %zu, but the attribute takes %zu", given_bytes,
                bytes);
  if (bytes == 0) return CUTENSOR_STATUS_SUCCESS;
  if (!to || !from) return fail(CUTENSOR_STATUS_INVALID_VALUE, "buf is NULL");
  memcpy(to, from, bytes);
  return CUTENSOR_STATUS_SUCCESS;
}
