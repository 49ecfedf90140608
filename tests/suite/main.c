/* The suite: one program for every device, which uses the public interface alone. */
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "suite/suite.h"

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77 };

static const struct {
  const char *name;
  int (*run)(void);
  bool by_default;
  const char *summary;
} groups[] = {
    {"random", run_random, true, "seeded random problems"},
    {"heavy", run_heavy, true, "the same, with products big enough for every strategy on this device"},
    {"far", run_far, true, "the same, with one tensor spread over 2^31 elements or more"},
    {"sparse-random", run_sparse_random, true, "the same, for block-sparse contraction"},
    {"reported", run_reported, true, "inputs that broke other libraries"},
    {"sparse-shapes", run_sparse_shapes, true, "block-sparse products shaped for each of the GPU's kernels"},
    {"sparse", run_sparse, true, "block-sparse contraction: operands, refusals, attributes and graphs"},
    {"values", run_values, true, "special values and rounding"},
    {"accuracy", run_accuracy, true, "single precision on hard data"},
    {"networks", run_networks, true, "trinary contractions and networks, whole and in slices"},
    {"chain", run_chain, true, "three factors in one GPU kernel, and tall products"},
    {"einsum", run_einsum, true, "expressions, orders, and what networks refuse"},
    {"refusals", run_refusals, true, "bad input, and the limits"},
    {"arguments", run_arguments, true, "each argument of each function wrong in turn"},
    {"objects", run_objects, true, "attributes, workspace, devices and versions"},
    {"cache", run_cache, true, "the plan cache, its file, and tuning"},
    {"process", run_process, true, "threads, contexts, and the order of destruction"},
    {"streams", run_streams, true, "every operation on several streams, and in graphs"},
    {"threads", run_threads, true, "16 threads that share a handle"},
    {"blas", run_blas, true, "what goes to cuBLASLt; needs the emulator"},
    {"jit", run_jit, true, "JIT, and the kernel cache's file"},
    /* It turns the logger off for good, so it follows the groups that listen. */
    {"logger", run_logger, true, "levels, masks, the callback and the file"},
    {"large", run_large, false, "tensors of over 2^32 elements in 45 GB, or over 2^31 in 7 GB on the CPU"},
    {"endurance", run_endurance, false, "a million plans take no more memory; needs the GPU to itself"},
    {"first-call", run_first_call, false, "captures operation number --first; the group 'streams' starts it"},
    {"fit", run_fit, false, "launches of big problems fit the card; needs RICCI_EMULATOR_MODE=dry"},
};

Options options = {.seed = 1,
                   .count = 300,
                   .ranks = 1,
                   .runs = 2,
                   .max_failures = 8,
                   .seconds = INFINITY,
                   .wishes = {ANY, ANY, 1, STYLE_USUAL}};
cutensorHandle_t handle;
ricciDeviceInfo_t device;

static void print_usage(void) {
  printf("Usage: %s [OPTION...] [GROUP...]\n"
         "RICCI_DEVICE chooses the device. With LD_LIBRARY_PATH=build/emulator, the GPU is the emulator.\n\n"
         "Groups (with none named, those with a star):\n",
         options.program);
  for (int i = 0; i < COUNT_OF(groups); i++)
    printf("  %c %-13s %s\n", groups[i].by_default ? '*' : ' ', groups[i].name, groups[i].summary);
  puts("\nOptions for random problems:\n"
       "  --seed N          (1)\n"
       "  --first N         the number of the first problem (0)\n"
       "  --count N         how many (300; a tenth of that in 'heavy' and 'far')\n"
       "  --seconds X       start no more of a group's problems after that long\n"
       "  --scale X         multiplies the limit of 2^18 elements a tensor (1)\n"
       "  --operation NAME  permutation, binary, trinary, reduction or contraction\n"
       "  --type NAME       of the output: f16, bf16, f32, f64, c32, c64, i8, u8, i32, u32, i64 or u64\n"
       "  --ranks N         candidates of each strategy to run at random, beside the best (1; 99 for all)\n"
       "  --runs N          of each candidate, which must all give the same bits (2)\n"
       "  --jit             plan with JIT on\n"
       "  --threads N       problems at a time (1; on a real GPU, one for each core)\n"
       "  --max-failures N  stop after that many (8)\n"
       "  --verbose         print each problem before it runs");
}

static void reject(const char *what, const char *text) {
  fprintf(stderr, "%s: '%s' is not %s; see --help\n", options.program, text, what);
  exit(EXIT_USAGE);
}

static double parse_number(const char *text, double least) {
  char *end = nullptr;
  double number = strtod(text, &end);
  if (end == text || *end || !(number >= least && number < 1e15)) reject("a number in range", text);
  return number;
}

static const char *kind_name(int i) { return kind_names[i]; }
static const char *type_name(int i) { return type_facts[i].name; }
static const char *group_name(int i) { return groups[i].name; }

static int parse_name(const char *text, const char *(*name)(int), int count, const char *what) {
  for (int i = 0; i < count; i++)
    if (strcasecmp(text, name(i)) == 0) return i;
  reject(what, text);
  return 0;
}

static void parse_options(int argc, char **argv) {
  static const struct option known[] = {
      {"seed", 1, nullptr, 's'},  {"first", 1, nullptr, 'f'},     {"count", 1, nullptr, 'c'},
      {"scale", 1, nullptr, 'x'}, {"operation", 1, nullptr, 'o'}, {"type", 1, nullptr, 't'},
      {"ranks", 1, nullptr, 'r'}, {"threads", 1, nullptr, 'j'},   {"max-failures", 1, nullptr, 'm'},
      {"jit", 0, nullptr, 'J'},   {"verbose", 0, nullptr, 'v'},   {"help", 0, nullptr, 'h'},
      {"runs", 1, nullptr, 'R'},  {"seconds", 1, nullptr, 'S'},   {nullptr, 0, nullptr, 0}};
  options.program = argv[0];
  for (int option; (option = getopt_long(argc, argv, "", known, nullptr)) != -1;) switch (option) {
    case 's': options.seed = (long)parse_number(optarg, 0); break;
    case 'f': options.first = (long)parse_number(optarg, 0); break;
    case 'c': options.count = (long)parse_number(optarg, 1); break;
    case 'S': options.seconds = parse_number(optarg, 0); break;
    case 'x': options.wishes.scale = parse_number(optarg, 1e-6); break;
    case 'o': options.wishes.kind = parse_name(optarg, kind_name, KIND_COUNT, "an operation"); break;
    case 't': options.wishes.type = parse_name(optarg, type_name, TYPE_COUNT, "a type"); break;
    case 'r': options.ranks = (long)fmin(parse_number(optarg, 0), MAX_CANDIDATES); break;
    case 'R': options.runs = (long)fmin(parse_number(optarg, 1), INT32_MAX); break;
    case 'j': options.threads = (long)parse_number(optarg, 1); break;
    case 'm': options.max_failures = (long)parse_number(optarg, 1); break;
    case 'J': options.jit = true; break;
    case 'v': options.verbose = true; break;
    case 'h': print_usage(); exit(EXIT_SUCCESS);
    default: exit(EXIT_USAGE);
    }
}

/* Only a GPU that is not there, or has no kernels in this build, is a reason to skip. */
static void open_device(void) {
  cutensorStatus_t status = cutensorCreate(&handle);
  if (status) {
    bool skipped = status == CUTENSOR_STATUS_NOT_SUPPORTED;
    printf("%s: %s\n", skipped ? "Skipped" : "Failed", ricciGetLastError());
    exit(skipped ? EXIT_SKIPPED : EXIT_FAILURE);
  }
  ricciGetDeviceInfo(handle, &device);
  printf("Device: %s\n", device.name);
}

int main(int argc, char **argv) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  parse_options(argc, argv);
  bool named[COUNT_OF(groups)] = {false};
  for (int i = optind; i < argc; i++)
    named[parse_name(argv[i], group_name, COUNT_OF(groups), "a group")] = true;
  open_device();
  int failed = 0;
  for (int i = 0; i < COUNT_OF(groups); i++)
    if (optind == argc ? groups[i].by_default : named[i]) failed += groups[i].run();
  cutensorDestroy(handle);
  printf("%d tests failed\n", failed);
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
