/* Images are compiled with -fsanitize=alignment. Its report comes here, so that it fails one launch only. */
#include "emulator.h"

typedef struct {
  const char *file;
  uint32_t line, column;
  const void *type;
  unsigned char alignment_log2;
} MisalignedAccess;

void report_misaligned(const MisalignedAccess *access,
                       const void *address) __asm__("__ubsan_handle_type_mismatch_v1_abort")
    __attribute__((visibility("default")));

void report_misaligned(const MisalignedAccess *access, const void *address) {
  emulator_fault("%s:%u: %p is not aligned to %d", access->file, access->line, address,
                 1 << access->alignment_log2);
}
