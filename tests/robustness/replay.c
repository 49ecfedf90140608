/* In the place of libFuzzer: gives a fuzz target the empty input, and then each file that is named. */
#include "robustness/fuzz.h"

int main(int argc, char **argv) {
  static uint8_t input[4096];
  require(argc > 1);
  LLVMFuzzerTestOneInput(input, 0);
  for (int i = 1; i < argc; i++) {
    fprintf(stderr, "%s\n", argv[i]);
    FILE *file = fopen(argv[i], "rb");
    require(file);
    const size_t bytes = fread(input, 1, sizeof input, file);
    require(feof(file) && fclose(file) == 0);
    LLVMFuzzerTestOneInput(input, bytes);
  }
  return 0;
}
