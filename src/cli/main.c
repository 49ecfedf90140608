/* The `ricci` command. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/cli.h"

static const char usage[] =
    "Usage: ricci COMMAND [ARGUMENT...]\n\n"
    "  info      the library's versions, and the device\n"
    "  explain   how a problem is planned, also for a GPU that is not there\n"
    "  bench     run a problem, check it and time it\n"
    "  run       run a program on Ricci, even where NVIDIA's cuTENSOR is installed\n\n"
    "For example: ricci bench 'abk,kc->abc' a=64 b=32 c=48 k=100 --type f64\n"
    "The first letter of an operand is contiguous in memory. Each command has --help.\n";

void quit(int exit_code, const char *format, ...) {
  (void)fflush(stdout);
  (void)fputs("ricci: ", stderr);
  va_list arguments;
  va_start(arguments, format);
  (void)vfprintf(stderr, format, arguments);
  va_end(arguments);
  (void)fputs("\n", stderr);
  exit(exit_code);
}

void require(cutensorStatus_t status) {
  if (status != CUTENSOR_STATUS_SUCCESS)
    quit(EXIT_FAILURE, "%s (%s)", ricciGetLastError(), cutensorGetErrorString(status));
}

void *allocate_on_host(size_t bytes) {
  void *memory = malloc(bytes);
  if (!memory) quit(EXIT_FAILURE, "out of host memory for %zu bytes", bytes);
  return memory;
}

static void print_info(cutensorHandle_t handle) {
  static const char *const kinds[] = {"the CPU", "a GPU", "a model of a GPU, which can only plan"};
  ricciDeviceInfo_t info;
  require(ricciGetDeviceInfo(handle, &info));
  size_t interface = cutensorGetVersion(), cuda = cutensorGetCudartVersion();
  printf("Ricci            %s\n", ricciGetVersion());
  printf("interface        cuTENSOR %zu.%zu.%zu, CUDA %zu.%zu\n", interface / 10000, interface / 100 % 100,
         interface % 100, cuda / 1000, cuda / 10 % 100);
  printf("device           %s: %s\n", info.name, kinds[info.kind]);
  printf("bandwidth        %.0f GB/s, as the planner assumes\n", info.bytesPerSecond / 1e9);
  if (info.kind == RICCI_DEVICE_CPU) return;
  if (info.kind == RICCI_DEVICE_GPU) printf("ordinal          %d\n", info.ordinal);
  printf("architecture     sm_%d\n", info.architecture);
  printf("multiprocessors  %d\n", info.multiprocessors);
  printf("shared memory    %d KiB a block\n", info.sharedBytesPerBlock / 1024);
  printf("L2 cache         %.0f MiB\n", (double)info.l2Bytes / (1 << 20));
}

static bool run(Command command, int argc, char **argv) {
  Options options;
  options_parse(command, argc, argv, &options);
  cutensorHandle_t handle = nullptr;
  require(options.model ? ricciCreateForModel(&handle, options.model) : ricciCreate(&handle, options.device));
  bool right = true;
  if (command == COMMAND_INFO) {
    print_info(handle);
  } else {
    Job job = job_plan(handle, &options);
    job_print(&job, &options);
    if (command == COMMAND_BENCH) right = bench(&job, &options);
    require(cutensorDestroyPlan(job.plan));
  }
  require(cutensorDestroy(handle));
  return right;
}

static Command parse_command(const char *name) {
  static const char *const names[] = {"info", "explain", "bench"};
  for (Command command = COMMAND_INFO; command <= COMMAND_BENCH; command++)
    if (strcasecmp(name, names[command]) == 0) return command;
  quit(EXIT_USAGE, "unknown command '%s'; it must be info, explain, bench or run", name);
}

int main(int argc, char **argv) {
  if (argc < 2) {
    (void)fputs(usage, stderr);
    return EXIT_USAGE;
  }
  bool right = true;
  if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcasecmp(argv[1], "help") == 0)
    printf("%s", usage);
  else if (strcmp(argv[1], "--version") == 0)
    printf("ricci %s\n", ricciGetVersion());
  else if (strcasecmp(argv[1], "run") == 0)
    launch(argv + 2);
  else
    right = run(parse_command(argv[1]), argc - 1, argv + 1);
  if (fflush(stdout) != 0) quit(EXIT_FAILURE, "cannot write the output");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
