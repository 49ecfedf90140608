#include "suite/arguments.h"

Result result;

Argument one_of(void *const *objects, int count, int right, const char *name) {
  Argument argument = {.right = (Word)objects[right], .cause = name};
  for (int other = 0; other < count; other++)
    if (other != right) argument.wrong[argument.wrong_count++] = (Word)objects[other];
  return argument;
}

static cutensorStatus_t call(Function function, const Argument *arguments, int place, Word value) {
  Word w[MOST_ARGUMENTS];
  for (int i = 0; i < MOST_ARGUMENTS; i++) w[i] = i == place ? value : arguments[i].right;
  result.made = nullptr;
  return function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13],
                  w[14], w[15], w[16], w[17]);
}

void *check_arguments(const char *name, Function function, const Argument *arguments) {
  for (int i = 0; i < MOST_ARGUMENTS; i++)
    for (int j = 0; j < arguments[i].wrong_count; j++) {
      const cutensorStatus_t status = call(function, arguments, i, arguments[i].wrong[j]);
      if (status && strstr(ricciGetLastError(), arguments[i].cause) && !result.made) continue;
      fail_msg("%s, with %#lx as argument %d, gives %s: %s", name, (long)arguments[i].wrong[j], i + 1,
               cutensorGetErrorString(status), status ? ricciGetLastError() : "");
    }
  assert_success(call(function, arguments, -1, 0));
  return result.made;
}
