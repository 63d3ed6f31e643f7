#include "runtime/tilerun/options.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/literal.h"
#include "runtime/trials.h"

static const char help[] =
    "usage: tilerun run   FILE [NAME=VALUE ...]   launch a kernel once\n"
    "       tilerun check FILE [NAME=VALUE ...]   compare every configuration with the reference\n"
    "       tilerun bench FILE [NAME=VALUE ...]   time the best configuration\n"
    "       tilerun tune  FILE [NAME=V1,V2 ...]   tune many shapes, and distil a rule from them\n"
    "       tilerun profile FILE [NAME=VALUE ...] say what holds a kernel back, and what to try\n"
    "       tilerun profile --list [WORD]         list the sets of metrics, or search for one\n"
    "       tilerun devices                       list the devices\n"
    "\n"
    "FILE is a .tile source, or a .ptx, .cubin, .hsaco or .so file. NAME=VALUE gives a size\n"
    "(M=4096), a scalar (alpha=2.5), a type (T=bf16) or a tensor (x=x.npy, x=[1,7,3],\n"
    "x=zeros, ids=randint:0:V). check, bench and tune take lists (N=0,1,129).\n"
    "\n"
    "  --device NAME        auto (the default), cpu, cuda:N, hip:N, ref or sim:ARCH\n"
    "  --kernel NAME        where the file has several\n"
    "  --config N           use that configuration only; for tune, compare with it\n"
    "  --seed N             of the inputs that are not given\n"
    "  -DNAME=VALUE, -I DIR passed to tilec\n"
    "  -g                   compile a source with line information, for debuggers\n"
    "run:\n"
    "  --tune               time the configurations first\n"
    "run and profile:\n"
    "  --save NAME=PATH     write a tensor as .npy\n"
    "  --expect NAME=VALUE  fail unless a tensor matches a .npy file or a literal\n"
    "check:\n"
    "  --reference FILE     the source, or a .so with ref:f64, ref:high and ref:low\n"
    "  --no-canaries        allocate tensors exactly, for compute-sanitizer\n"
    "  --random-results     start results as random values, not zeros\n"
    "run, check and profile:\n"
    "  --tolerance X        allow floats this much more relative error\n"
    "check, bench, tune and profile:\n"
    "  --offset N,...       misalign every tensor by N elements\n"
    "bench:\n"
    "  --all                time every allowed configuration\n"
    "  --csv, --json        print a row or an object for each time\n"
    "tune:\n"
    "  -o FILE              keep the results and the rule there, for TILERT_CACHE or tilec "
    "--tuned\n"
    "profile:\n"
    "  --metrics LIST       Nsight Compute's metrics, and sets, in place of the summary\n"
    "  --all                every allowed configuration\n"
    "  --json               print one object\n"
    "  --html FILE          write a page with a roofline plot and the configurations side by side\n"
    "  --backup WHERE       keep what a pass overwrites on the device, the host, or auto\n"
    "  --launches N         read counters for the plan's first N launches; 256 by default\n"
    "  --no-counters        give only times and rates\n"
    "  --list               list sets or metrics, and the passes that they take\n"
    "  --chip NAME          with --list: for a chip such as GH100, with no GPU\n"
    "run, bench, tune and profile:\n"
    "  --budget MS          of trials for each shape\n"
    "  --warmup MS          of untimed trials before them\n"
    "  --repeats N          time every configuration N times, and drop no loser early\n"
    "  --search-above N     search, and do not try all, among more configurations than this\n"
    "  --warm-cache         do not empty a GPU's cache before each trial or pass\n";

static const char *const command_names[] = {"run", "check", "bench", "tune", "profile", "devices"};

enum { RUN = 1 << COMMAND_RUN, CHECK = 1 << COMMAND_CHECK, BENCH = 1 << COMMAND_BENCH };
enum { TUNE = 1 << COMMAND_TUNE, PROFILE = 1 << COMMAND_PROFILE };
enum { TIMERS = RUN | BENCH | TUNE | PROFILE, LAUNCHERS = TIMERS | CHECK };
enum { MAX_OFFSET = 1 << 20, USUAL_LAUNCHES = 256, MAX_LAUNCHES = 1 << 16 };

// clang-format off
#define LONG_OPTIONS(X) /* spelling, takes a value, commands */            \
  X(OPTION_DEVICE,         "device",         true,  LAUNCHERS)             \
  X(OPTION_KERNEL,         "kernel",         true,  LAUNCHERS)             \
  X(OPTION_CONFIG,         "config",         true,  LAUNCHERS)             \
  X(OPTION_SEED,           "seed",           true,  LAUNCHERS)             \
  X(OPTION_SAVE,           "save",           true,  RUN | PROFILE)         \
  X(OPTION_EXPECT,         "expect",         true,  RUN | PROFILE)         \
  X(OPTION_TUNE,           "tune",           false, RUN)                   \
  X(OPTION_REFERENCE,      "reference",      true,  CHECK)                 \
  X(OPTION_NO_CANARIES,    "no-canaries",    false, CHECK)                 \
  X(OPTION_RANDOM_RESULTS, "random-results", false, CHECK)                 \
  X(OPTION_TOLERANCE,      "tolerance",      true,  RUN | CHECK | PROFILE) \
  X(OPTION_OFFSET,         "offset",         true,  LAUNCHERS & ~RUN)      \
  X(OPTION_BUDGET,         "budget",         true,  TIMERS)                \
  X(OPTION_WARMUP,         "warmup",         true,  TIMERS)                \
  X(OPTION_REPEATS,        "repeats",        true,  TIMERS)                \
  X(OPTION_SEARCH_ABOVE,   "search-above",   true,  TIMERS)                \
  X(OPTION_WARM_CACHE,     "warm-cache",     false, TIMERS)                \
  X(OPTION_ALL,            "all",            false, BENCH | PROFILE)       \
  X(OPTION_CSV,            "csv",            false, BENCH)                 \
  X(OPTION_JSON,           "json",           false, BENCH | PROFILE)       \
  X(OPTION_METRICS,        "metrics",        true,  PROFILE)               \
  X(OPTION_HTML,           "html",           true,  PROFILE)               \
  X(OPTION_BACKUP,         "backup",         true,  PROFILE)               \
  X(OPTION_LAUNCHES,       "launches",       true,  PROFILE)               \
  X(OPTION_NO_COUNTERS,    "no-counters",    false, PROFILE)               \
  X(OPTION_LIST,           "list",           false, PROFILE)               \
  X(OPTION_CHIP,           "chip",           true,  PROFILE)
// clang-format on

#define AS_OPTION(name, ...) name,
#define AS_GETOPT(name, spelling, takes_value, commands) {spelling, takes_value, NULL, name},
#define AS_COMMANDS(name, spelling, takes_value, commands) [name] = (commands),
enum { OPERAND = 1, LONG_OPTIONS(AS_OPTION) };  // getopt gives 1 for what is no option

const char *find_value(const Assignments *assignments, const char *name) {
  for (int i = 0; i < assignments->count; i++) {
    if (strcmp(assignments->items[i].name, name) == 0) return assignments->items[i].value;
  }
  return NULL;
}

static void add_assignment(Assignments *assignments, char *text) {
  char *equals = strchr(text, '=');
  if (!equals || equals == text || !equals[1]) WRONG_USAGE("'%s' is not NAME=VALUE", text);
  *equals = '\0';
  if (find_value(assignments, text)) WRONG_USAGE("'%s' is given twice", text);
  assignments->items[assignments->count++] = (Assignment){text, equals + 1};
}

static int64_t whole_number(const char *option, const char *text, int64_t highest) {
  tilert_argument number;
  if (parse_number(text, &number) && number.type == TILERT_I64 && number.value.integer >= 0 &&
      number.value.integer <= highest) {
    return number.value.integer;
  }
  WRONG_USAGE("--%s takes a whole number up to %lld, not '%s'", option, (long long)highest, text);
}

static void set_offsets(Options *options, char *list) {
  free(options->offsets);
  options->offsets = allocate_zeroed(strlen(list) + 1, sizeof *options->offsets);
  for (options->offset_count = 0; list;) {
    options->offsets[options->offset_count++] =
        (int)whole_number("offset", strsep(&list, ","), MAX_OFFSET);
  }
}

static double amount_in(const char *option, const char *text) {
  char *end;
  double amount = strtod(text, &end);
  if (end == text || *end || !(amount >= 0))
    WRONG_USAGE("--%s takes a number, not '%s'", option, text);
  return amount;
}

// To the runtime 0 means the default, so none is spelt `least`.
static double microseconds_in(const char *option, const char *text, double least) {
  double milliseconds = amount_in(option, text);
  return milliseconds > 0 ? 1000 * milliseconds : least;
}

static int count_in(const char *option, const char *text, int highest) {
  int count = (int)whole_number(option, text, highest);
  if (count == 0) WRONG_USAGE("--%s must be at least 1", option);
  return count;
}

static void set_output(Options *options, const char *path) {
  if (options->command != COMMAND_TUNE) WRONG_USAGE("only 'tune' takes -o");
  options->output = path;
}

static void set_format(Options *options, Format format) {
  if (options->format != FORMAT_TEXT) WRONG_USAGE("give only one of --csv and --json");
  options->format = format;
}

static Backup backup_named(const char *name) {
  static const char *const names[] = {"auto", "device", "host"};
  for (int i = 0; i < COUNT_OF(names); i++) {
    if (strcmp(name, names[i]) == 0) return (Backup)i;
  }
  WRONG_USAGE("--backup takes auto, device or host, not '%s'", name);
}

static void set_metrics(ProfileOptions *profile, const char *list) {
  if (profile->metrics) WRONG_USAGE("give --metrics once, with commas between the names");
  profile->metrics = list;
}

static void check_profile(const Options *options) {
  const ProfileOptions *profile = &options->profile;
  if (options->offset_count > 1) WRONG_USAGE("'profile' takes one --offset");
  if (profile->chip && !profile->lists) WRONG_USAGE("--chip is for --list");
  if (profile->no_counters && profile->metrics) WRONG_USAGE("--metrics needs counters");
  if (profile->lists && (options->given.count || (options->file && profile->metrics) ||
                         profile->page || options->format != FORMAT_TEXT))
    WRONG_USAGE("--list takes only a word or --metrics, and --chip or --device");
}

static void add_operand(Options *options, char *text) {
  if (options->command == COMMAND_DEVICES) WRONG_USAGE("'devices' takes no arguments");
  if (options->file) {
    add_assignment(&options->given, text);
  } else {
    options->file = text;
  }
}

static void apply_option(Options *options, int option, char *value) {
  tilert_tuning *tuning = &options->tuning;
  ProfileOptions *profile = &options->profile;
  switch (option) {
    case OPERAND: add_operand(options, value); break;
    case OPTION_DEVICE: options->device = value; break;
    case OPTION_KERNEL: options->kernel = value; break;
    case OPTION_CONFIG: options->configuration = (int)whole_number("config", value, INT_MAX); break;
    case OPTION_SEED: options->seed = (uint64_t)whole_number("seed", value, INT64_MAX); break;
    case OPTION_SAVE: add_assignment(&options->saves, value); break;
    case OPTION_EXPECT: add_assignment(&options->expectations, value); break;
    case OPTION_TUNE: options->tunes = true; break;
    case OPTION_REFERENCE: options->reference = value; break;
    case OPTION_NO_CANARIES: options->no_canaries = true; break;
    case OPTION_RANDOM_RESULTS: options->random_results = true; break;
    case OPTION_TOLERANCE: options->tolerance = amount_in("tolerance", value); break;
    case OPTION_OFFSET: set_offsets(options, value); break;
    case OPTION_BUDGET: tuning->budget_microseconds = microseconds_in("budget", value, 1); break;
    case OPTION_WARMUP: tuning->warmup_microseconds = microseconds_in("warmup", value, -1); break;
    case OPTION_REPEATS: tuning->repeats = count_in("repeats", value, MAX_SAMPLES); break;
    case OPTION_SEARCH_ABOVE:
      tuning->search_above = count_in("search-above", value, INT_MAX);
      break;
    case OPTION_WARM_CACHE: tuning->keeps_cache_warm = true; break;
    case 'g': options->debug = true; break;
    case 'o': set_output(options, value); break;
    case OPTION_ALL: options->times_all = true; break;
    case OPTION_CSV: set_format(options, FORMAT_CSV); break;
    case OPTION_JSON: set_format(options, FORMAT_JSON); break;
    case OPTION_METRICS: set_metrics(profile, value); break;
    case OPTION_HTML: profile->page = value; break;
    case OPTION_BACKUP: profile->backup = backup_named(value); break;
    case OPTION_LAUNCHES: profile->launches = count_in("launches", value, MAX_LAUNCHES); break;
    case OPTION_NO_COUNTERS: profile->no_counters = true; break;
    case OPTION_LIST: profile->lists = true; break;
    case OPTION_CHIP: profile->chip = value; break;
    default:
      options->compiler_flags[options->compiler_flag_count++] = option == 'D' ? "-D" : "-I";
      options->compiler_flags[options->compiler_flag_count++] = value;
  }
}

static Command find_command(int count, char **arguments) {
  for (int i = 1; i < count; i++) {
    bool wants_help = strcmp(arguments[i], "--help") == 0 || strcmp(arguments[i], "-h") == 0;
    if (!wants_help && strcmp(arguments[i], "--version") != 0) continue;
    fputs(wants_help ? help : "tilerun " TILE_VERSION "\n", stdout);
    stop(0);
  }
  if (count < 2) WRONG_USAGE("a command is missing; see tilerun --help");
  for (Command command = 0; command < COMMAND_COUNT; command++) {
    if (strcmp(arguments[1], command_names[command]) == 0) return command;
  }
  WRONG_USAGE("unknown command '%s'; use run, check, bench, tune, profile or devices",
              arguments[1]);
}

static void read_arguments(Options *options, int count, char **arguments) {
  static const struct option known[] = {LONG_OPTIONS(AS_GETOPT){0}};
  static const int commands[] = {LONG_OPTIONS(AS_COMMANDS)};
  for (int option, index;
       (option = getopt_long(count, arguments, "-:D:I:o:g", known, &index)) != -1;) {
    if (option == ':') WRONG_USAGE("%s needs a value", arguments[optind - 1]);
    if (option == '?' && optopt >= COUNT_OF(commands)) WRONG_USAGE("unknown option '-%c'", optopt);
    if (option == '?')
      WRONG_USAGE("unknown option '%s'; see tilerun --help", arguments[optind - 1]);
    if (option > OPERAND && option < COUNT_OF(commands) &&
        !(commands[option] >> options->command & 1)) {
      WRONG_USAGE("'%s' does not take --%s", command_names[options->command], known[index].name);
    }
    apply_option(options, option, optarg);
  }
  for (; optind < count; optind++) add_operand(options, arguments[optind]);  // those after --
}

Options parse_options(int count, char **arguments) {
  size_t room = (size_t)count;
  Options options = {.command = find_command(count, arguments),
                     .device = "auto",
                     .given.items = allocate_zeroed(room, sizeof(Assignment)),
                     .saves.items = allocate_zeroed(room, sizeof(Assignment)),
                     .expectations.items = allocate_zeroed(room, sizeof(Assignment)),
                     .compiler_flags = allocate_zeroed(2 * room, sizeof(char *)),
                     .offsets = allocate_zeroed(1, sizeof(int)),
                     .offset_count = 1,
                     .profile.launches = USUAL_LAUNCHES,
                     .configuration = TILERT_BEST};
  read_arguments(&options, count - 1, arguments + 1);
  if (options.command == COMMAND_PROFILE) check_profile(&options);
  if (options.command != COMMAND_DEVICES && !options.profile.lists && !options.file)
    WRONG_USAGE("a file is missing; see tilerun --help");
  return options;
}

void free_options(Options *options) {
  free(options->given.items);
  free(options->saves.items);
  free(options->expectations.items);
  free(options->compiler_flags);
  free(options->offsets);
}
