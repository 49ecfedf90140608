#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "robustness/fuzz.h"
#include "support/container.h"

void specimen_create(Specimen *specimen, cutensorStatus_t (*write)(const char *path)) {
  snprintf(specimen->path, sizeof specimen->path, "specimen-%d", (int)getpid());
  require(!write(specimen->path));
  FILE *file = fopen(specimen->path, "rb");
  require(file);
  specimen->bytes = fread(specimen->whole, 1, sizeof specimen->whole, file);
  require(feof(file) && fclose(file) == 0 && remove(specimen->path) == 0);
  specimen->descriptor = memfd_create("specimen", 0);
  snprintf(specimen->path, sizeof specimen->path, "/proc/self/fd/%d", specimen->descriptor);
}

void specimen_damage(const Specimen *specimen, Input input) {
  enum { CUT = 0, KEEP_CHECKSUM = 1, SPARE_BYTES = 64 };
  uint8_t contents[sizeof specimen->whole + SPARE_BYTES + sizeof(uint64_t)] = {};
  memcpy(contents, specimen->whole, specimen->bytes);
  size_t bytes = specimen->bytes;
  bool sealed = true;
  while (input.next < input.end) {
    const int change = (int)take(&input, 1) % (KEEP_CHECKSUM + 1 + (int)sizeof(uint64_t));
    const size_t place = take(&input, 2) % (specimen->bytes + SPARE_BYTES);
    if (change == CUT) bytes = place;
    if (change == KEEP_CHECKSUM) sealed = false;
    for (int i = 0; i < change - KEEP_CHECKSUM; i++) contents[place + i] = (uint8_t)take(&input, 1);
  }
  if (sealed) container_seal(contents, bytes);
  require(ftruncate(specimen->descriptor, 0) == 0);
  require(pwrite(specimen->descriptor, contents, bytes, 0) == (ssize_t)bytes);
}
