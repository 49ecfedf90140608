/* The command line's options, and its help. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/cli.h"

static const char *const summaries[] = {
    [COMMAND_INFO] = "Usage: ricci info [OPTION...]\n\n"
                     "Prints the library's versions, and the device that a handle gets.\n",
    [COMMAND_EXPLAIN] = "Usage: ricci explain EXPRESSION MODE=EXTENT... [OPTION...]\n\n"
                        "Prints the canonical problem, the ranked candidates and the chosen one's tile.\n",
    [COMMAND_BENCH] =
        "Usage: ricci bench EXPRESSION MODE=EXTENT... [OPTION...]\n\n"
        "Runs the problem on random data, checks sampled outputs, and prints its plan and speed.\n",
};

static const char problem_help[] =
    "\n"
    "  'abk,kc->abc' a=64 b=32 c=48 k=100    a contraction\n"
    "  'abc->cab' '*=200'                    a permutation; * sets every other extent\n"
    "  'abc->b' a=64 b=32 c=48               a reduction\n"
    "  'ab,bc,cd,da->' '*=300'               a network, of up to 64 inputs\n\n"
    "The FIRST letter of an operand is contiguous in memory, unless --row-major is given.\n\n"
    "  --row-major         the last letter is contiguous, as in C and NumPy\n"
    "  --type TYPE         f16 bf16 f32 (default) f64 c32 c64 i8 u8 i32 u32 i64 u64; c32 is two f32.\n"
    "                      For mixed types, list the inputs' and the output's: f32,c32,c32\n"
    "  --compute NAME      16F 16BF TF32 3XTF32 32F 64F 9X16BF 8XINT8 4X16F (default: by the type)\n"
    "  --op NAME           a reduction's operator: add (default), max or min\n"
    "  --workspace LIMIT   min, default, max, or bytes, with K, M or G for powers of 1024\n"
    "  --rank N            take candidate N of the ranking; 0 is the best\n"
    "  --jit               compile the kernels for this problem, and keep them if they are faster\n"
    "  --patient           time the best candidates, and take the fastest";

static const ComputeType compute_types[] = {
    {"16F", &CUTENSOR_COMPUTE_DESC_16F, 0x1p-11},       {"16BF", &CUTENSOR_COMPUTE_DESC_16BF, 0x1p-8},
    {"TF32", &CUTENSOR_COMPUTE_DESC_TF32, 0x1p-11},     {"3XTF32", &CUTENSOR_COMPUTE_DESC_3XTF32, 0x1p-24},
    {"32F", &CUTENSOR_COMPUTE_DESC_32F, 0x1p-24},       {"64F", &CUTENSOR_COMPUTE_DESC_64F, 0x1p-53},
    {"9X16BF", &CUTENSOR_COMPUTE_DESC_9X16BF, 0x1p-24}, {"8XINT8", &CUTENSOR_COMPUTE_DESC_8XINT8, 0x1p-53},
    {"4X16F", &CUTENSOR_COMPUTE_DESC_4X16F, 0x1p-24},   {},
};

[[noreturn]] static void print_help(Command command) {
  printf("%s%s\n", summaries[command], command == COMMAND_INFO ? "" : problem_help);
  puts("  --device NAME       auto, cpu, gpu or gpu:N (default: RICCI_DEVICE, or else auto)");
  if (command != COMMAND_BENCH)
    puts("  --gpu MODEL         a GPU that need not be there, by model (h100) or architecture (sm_86)");
  puts("  --help");
  exit(EXIT_SUCCESS);
}

static char *trimmed(char *text) {
  while (isspace((unsigned char)*text)) text++;
  for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);) *--end = '\0';
  return text;
}

static const ElementType *parse_type(const char *name) {
  for (const ElementType *type = element_types; type->name; type++) {
    if (strcasecmp(name, type->name) == 0) return type;
    for (size_t i = 0; i < sizeof type->other_names / sizeof *type->other_names; i++)
      if (type->other_names[i] && strcasecmp(name, type->other_names[i]) == 0) return type;
  }
  quit(EXIT_USAGE, "unknown type '%s'; --help lists them", name);
}

static void parse_types(char *list, Einsum *einsum) {
  const ElementType *types[MOST_INPUTS + 1] = {element_type_of(CUDA_R_32F)};
  int count = 0;
  for (; list && count <= einsum->input_count; count++)
    types[count] = parse_type(trimmed(strsep(&list, ",")));
  bool mixed = count > 1;
  if (list || (mixed && count <= einsum->input_count))
    quit(EXIT_USAGE, "--type takes one type, or %d: the inputs' and the output's", einsum->input_count + 1);
  for (int i = 0; i < einsum->input_count; i++) einsum->input[i].type = types[mixed ? i : 0];
  einsum->output.type = types[mixed ? einsum->input_count : 0];
}

static const ComputeType *parse_compute(const char *name) {
  for (const ComputeType *compute = compute_types; compute->name; compute++)
    if (strcasecmp(name, compute->name) == 0) return compute;
  quit(EXIT_USAGE, "unknown compute descriptor '%s'; --help lists them", name);
}

static cutensorOperator_t parse_reduction(const char *name) {
  if (strcasecmp(name, "add") == 0 || strcasecmp(name, "sum") == 0) return CUTENSOR_OP_ADD;
  if (strcasecmp(name, "max") == 0) return CUTENSOR_OP_MAX;
  if (strcasecmp(name, "min") == 0) return CUTENSOR_OP_MIN;
  quit(EXIT_USAGE, "--op is '%s'; it must be add, max or min", name);
}

/* Gives -1 unless the text starts with a number that is 0 or more. */
static int64_t parse_count(const char *text, char **end) {
  errno = 0;
  long long count = strtoll(text, end, 10);
  return *end == text || errno || count < 0 ? -1 : count;
}

static int32_t parse_rank(const char *text) {
  char *end = nullptr;
  int64_t rank = parse_count(text, &end);
  if (rank < 0 || rank > INT32_MAX || *end)
    quit(EXIT_USAGE, "--rank is '%s'; it must be a whole number, 0 or more", text);
  return (int32_t)rank;
}

static int64_t parse_bytes(const char *text) {
  static const char *const units[][3] = {
      {"", "B", "B"}, {"K", "KB", "KiB"}, {"M", "MB", "MiB"}, {"G", "GB", "GiB"}};
  char *unit = nullptr;
  int64_t count = parse_count(text, &unit);
  unit = trimmed(unit);
  for (int power = 0; power < 4; power++)
    for (int i = 0; i < 3; i++)
      if (strcasecmp(unit, units[power][i]) == 0 && count >= 0 && count <= INT64_MAX >> 10 * power)
        return count << 10 * power;
  quit(EXIT_USAGE, "--workspace is '%s'; it must be min, default, max, or a size like 64M", text);
}

static void parse_workspace(const char *text, Options *options) {
  options->workspace_limit = -1;
  if (strcasecmp(text, "min") == 0)
    options->workspace = CUTENSOR_WORKSPACE_MIN;
  else if (strcasecmp(text, "default") == 0)
    options->workspace = CUTENSOR_WORKSPACE_DEFAULT;
  else if (strcasecmp(text, "max") == 0)
    options->workspace = CUTENSOR_WORKSPACE_MAX;
  else
    options->workspace_limit = parse_bytes(text);
}

/* `info` takes only the last few. */
enum { PROBLEM_OPTION_COUNT = 8 };
static const struct option known_options[] = {
    {"row-major", no_argument, nullptr, 'R'},
    {"type", required_argument, nullptr, 't'},
    {"compute", required_argument, nullptr, 'c'},
    {"op", required_argument, nullptr, 'o'},
    {"workspace", required_argument, nullptr, 'w'},
    {"rank", required_argument, nullptr, 'r'},
    {"jit", no_argument, nullptr, 'j'},
    {"patient", no_argument, nullptr, 'p'},
    {"device", required_argument, nullptr, 'd'},
    {"gpu", required_argument, nullptr, 'g'},
    {"help", no_argument, nullptr, 'h'},
    {},
};

void options_parse(Command command, int argc, char **argv, Options *options) {
  *options =
      (Options){.reduction = CUTENSOR_OP_ADD, .workspace = CUTENSOR_WORKSPACE_DEFAULT, .workspace_limit = -1};
  const struct option *accepted = known_options + (command == COMMAND_INFO ? PROBLEM_OPTION_COUNT : 0);
  char *types = nullptr;
  for (int option; (option = getopt_long(argc, argv, ":h", accepted, nullptr)) != -1;) {
    switch (option) {
    case 'R': options->row_major = true; break;
    case 't': types = optarg; break;
    case 'c': options->compute = parse_compute(trimmed(optarg)); break;
    case 'o': options->reduction = parse_reduction(trimmed(optarg)); break;
    case 'w': parse_workspace(trimmed(optarg), options); break;
    case 'r': options->rank = parse_rank(trimmed(optarg)); break;
    case 'j': options->jit = true; break;
    case 'p': options->patient = true; break;
    case 'd': options->device = optarg; break;
    case 'g': options->model = optarg; break;
    case 'h': print_help(command);
    case ':': quit(EXIT_USAGE, "%s needs a value", argv[optind - 1]);
    default:
      if (optopt && strncmp(argv[optind - 1], "--", 2) != 0)
        quit(EXIT_USAGE, "unknown option '-%c'; try 'ricci %s --help'", optopt, argv[0]);
      quit(EXIT_USAGE, "unknown option '%s'; try 'ricci %s --help'", argv[optind - 1], argv[0]);
    }
  }
  if (options->model && options->device) quit(EXIT_USAGE, "give --device or --gpu, not both");
  if (options->model && command == COMMAND_BENCH)
    quit(EXIT_USAGE, "--gpu names a model, which cannot run: use --device, or 'ricci explain'");
  if (command == COMMAND_INFO) {
    if (optind < argc) quit(EXIT_USAGE, "info takes only options, not '%s'", argv[optind]);
    return;
  }
  if (optind == argc)
    quit(EXIT_USAGE, "no expression; try: ricci %s 'abk,kc->abc' a=64 b=32 c=48 k=100", argv[0]);
  einsum_parse(argc - optind, argv + optind, options->row_major, &options->einsum);
  parse_types(types, &options->einsum);
  if (options->reduction != CUTENSOR_OP_ADD && options->einsum.input_count > 1)
    quit(EXIT_USAGE, "--op is for reductions, which have one input");
}
