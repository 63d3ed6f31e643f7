#include "compiler/tilec/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/passes/pipeline.h"

static const char help[] =
    "usage: tilec FILE.tile [OPTION ...]\n"
    "Compiles Tile kernels, in all their configurations, for tilert and tilerun.\n"
    "\n"
    "  -o OUTPUT       write OUTPUT (default: FILE.ptx); its extension picks the format:\n"
    "                    .ptx    NVIDIA assembly\n"
    "                    .cubin  NVIDIA machine code; needs ptxas\n"
    "                    .hsaco  an AMD code object (default target: gfx942)\n"
    "                    .so     a shared library for any mix of targets\n"
    "                    .o      an object for any mix of targets, to go with --header\n"
    "                    .h      a C header with typed launchers, which holds any mix of targets\n"
    "                    .ll     LLVM IR, for reading\n"
    "  --arch LIST     the targets, with commas between (default: sm_80; .so .o .h: sm_80,cpu)\n"
    "  --header FILE   with a .o, also write a C header with its typed launchers\n"
    "  --prefix TEXT   put TEXT before each name in the header\n"
    "  --cubin         in a .so, .o or .h, put machine code beside the PTX; needs ptxas\n"
    "  --tuned FILE    bake in the rules from 'tilerun tune', and drop what they do not need\n"
    "  -DNAME=VALUE    pin a const, tune, pick or case name\n"
    "  -I DIRECTORY    look for imports there too\n"
    "  -MD             also write OUTPUT's dependencies for make, with the extension .d\n"
    "  -g              add source lines for debuggers and profilers, and on ref variables\n"
    "  --kernel NAME   compile only this kernel, and those that it spawns\n"
    "  --check         report errors and warnings, and write nothing\n"
    "  --format        print FILE in the standard format, and write nothing\n"
    "  --explain       say what the compiler made of each loop and annotation, and what\n"
    "                  each stage takes of a GPU\n"
    "  --brief         with --explain, leave out what needs machine code: registers and occupancy\n"
    "  --dump WHAT     print the IR after a pass ('input', a pass's name or 'all'), or 'manifest'\n"
    "  --verify        check the IR after every pass\n"
    "  --help          print this text\n"
    "  --version       print the version\n"
    "\n"
    "Exit status: 0, 1 for a fault in the program or its files, 2 for a wrong command line.\n";

typedef struct {
  Arena *arena;
  char **next;  // the list ends with NULL
  Options *options;
  const char *architectures, *dump;
  bool failed;
} Parser;

// Reports only the first.
PRINTF_LIKE(2, 3) static void refuse(Parser *parser, const char *format, ...) {
  if (parser->failed) return;
  parser->failed = true;
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "tilec: error: %s\nTry 'tilec --help'.\n",
          arena_format_list(parser->arena, format, arguments));
  va_end(arguments);
}

// Takes `NAME VALUE`, `--NAME=VALUE` or `-NVALUE`. NULL if `word` is not that option.
static const char *take_value(Parser *parser, const char *word, const char *name) {
  size_t length = strlen(name);
  bool is_long = name[1] == '-';
  if (strncmp(word, name, length) != 0 || (is_long && word[length] && word[length] != '='))
    return NULL;
  const char *value = word[length] ? word + length + is_long : *parser->next ? *parser->next++ : "";
  if (!*value) refuse(parser, "'%s' needs a value", name);
  return value;
}

static bool take_single_valued(Parser *parser, const char *word) {
  const struct {
    const char *name, **value;
  } table[] = {{"-o", &parser->options->output},
               {"--arch", &parser->architectures},
               {"--kernel", &parser->options->kernel},
               {"--header", &parser->options->header},
               {"--prefix", &parser->options->prefix},
               {"--tuned", &parser->options->tuned},
               {"--dump", &parser->dump}};
  for (int index = 0; index < COUNT_OF(table); index++) {
    const char *value = take_value(parser, word, table[index].name);
    if (!value) continue;
    if (*table[index].value) refuse(parser, "'%s' is given twice", table[index].name);
    *table[index].value = value;
    return true;
  }
  return false;
}

static bool take_flag(Options *options, const char *word) {
  const struct {
    const char *name;
    bool *value;
  } table[] = {{"-MD", &options->write_dependencies}, {"--cubin", &options->cubin},
               {"--check", &options->check},          {"--format", &options->reformat},
               {"--explain", &options->explain},      {"--brief", &options->brief},
               {"--verify", &options->verify},        {"-g", &options->debug}};
  for (int index = 0; index < COUNT_OF(table); index++)
    if (!strcmp(word, table[index].name)) return *table[index].value = true;
  return false;
}

static void take_option(Parser *parser, const char *word) {
  Options *options = parser->options;
  const char *value;
  if (take_flag(options, word) || take_single_valued(parser, word)) return;
  if ((value = take_value(parser, word, "-I"))) {
    APPEND(parser->arena, options->include_directories, value);
  } else if ((value = take_value(parser, word, "-D"))) {
    const char *equals = strchr(value, '=');
    if (!equals || equals == value || !equals[1])
      refuse(parser, "'-D%s' is not of the form -DNAME=VALUE", value);
    APPEND(parser->arena, options->definitions, value);
  } else {
    refuse(parser, "unknown option '%s'", word);
  }
}

const char *path_extension(const char *path) {
  const char *dot = strrchr(path, '.');
  return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}

static void choose_dump(Parser *parser) {
  const char *dump = parser->dump;
  if (!dump) return;
  if (!strcmp(dump, "manifest"))
    parser->options->dump_manifest = true;
  else if (!strcmp(dump, "all") || is_pass_name(dump))
    parser->options->dump_pass = dump;
  else
    refuse(parser, "cannot dump '%s'; the choices are manifest, all, %s", dump,
           pass_names(parser->arena));
}

static void choose_output(Parser *parser) {
  Options *options = parser->options;
  if (options->check && (options->output || options->explain || options->dump_manifest))
    refuse(parser,
           "'--check' makes no code, so it cannot go with '-o', '--explain' or '--dump manifest'");
  if (options->brief && !options->explain) refuse(parser, "'--brief' needs '--explain'");
  if (options->reformat && (options->output || options->check || options->explain || parser->dump))
    refuse(parser,
           "'--format' only prints, so it cannot go with '-o', '--check', '--explain' or '--dump'");
  if (!options->output && !options->check && !options->reformat && !options->explain &&
      !parser->dump) {
    const char *slash = strrchr(options->input, '/'), *name = slash ? slash + 1 : options->input;
    options->output =
        arena_format(parser->arena, "%.*s.ptx", (int)(path_extension(name) - name), name);
  }
  if (!options->output) {
    if (options->write_dependencies) refuse(parser, "'-MD' needs an output file");
    return;
  }
  options->format = find_format(path_extension(options->output));
  if (!options->format)
    refuse(parser,
           "the format of '%s' is not supported; its name must end in .ptx, .cubin, .hsaco, .so, "
           ".o, .h or .ll",
           options->output);
}

static void check_embedding(Parser *parser) {
  const Options *options = parser->options;
  const OutputFormat *format = options->format;
  if (options->header && (!format || format->package != package_object))
    refuse(parser,
           "'--header' goes with a .o file; for a header that holds the code, use '-o NAME.h'");
  if (options->header && strcmp(path_extension(options->header), ".h") != 0)
    refuse(parser, "the name of header '%s' must end in .h", options->header);
  if (options->cubin && (!format || !format->holds_many_targets))
    refuse(parser, "'--cubin' goes with a .so, .o or .h file");
  if (!options->prefix) return;
  if (!options->header && (!format || !format->is_header))
    refuse(parser, "'--prefix' needs a header");
  for (const char *at = options->prefix; *at; at++)
    if (*at != '_' && !(at == options->prefix ? isalpha : isalnum)((unsigned char)*at))
      refuse(parser, "prefix '%s' cannot start a name in C", options->prefix);
}

static void add_target(Parser *parser, const char *name) {
  Options *options = parser->options;
  const OutputFormat *format = options->format;
  const Target *target = find_target(parser->arena, name);
  if (!target) {
    refuse(parser, "target '%s' is not supported; the targets are %s", name,
           target_names(parser->arena));
    return;
  }
  for (int index = 0; index < options->targets.count; index++)
    if (!strcmp(options->targets.items[index]->name, name)) return;
  if (format && format->only_code != CODE_HOST && target->code != format->only_code)
    refuse(parser, "a %s file cannot hold code for '%s'; write a .so", format->extension, name);
  if (format && !format->holds_many_targets && options->targets.count)
    refuse(parser, "a %s file holds one target; write a .so for several", format->extension);
  APPEND(parser->arena, options->targets, target);
}

static void choose_targets(Parser *parser) {
  const OutputFormat *format =
      parser->options->format ? parser->options->format : find_format(".ptx");
  const char *list = parser->architectures ? parser->architectures : format->default_targets;
  do {
    size_t length = strcspn(list, ",");
    add_target(parser, arena_copy(parser->arena, list, length));
    list += length;
  } while (*list++);
}

static void check_dumped_pass(Parser *parser) {
  const Options *options = parser->options;
  if (!options->dump_pass || !is_pass_name(options->dump_pass) || parser->failed) return;
  for (int index = 0; index < options->targets.count; index++)
    if (runs_pass(options->dump_pass, options->targets.items[index], options->check)) return;
  refuse(parser, "pass '%s' does not run for %s%s; '--dump all' shows those that do",
         options->dump_pass, options->targets.items[0]->name,
         options->check ? " with '--check'" : "");
}

int parse_options(Arena *arena, int count, char **arguments, Options *options) {
  *options = (Options){0};
  Parser parser = {.arena = arena, .next = arguments + (count > 0), .options = options};
  bool options_ended = false;
  while (*parser.next && !parser.failed) {
    const char *word = *parser.next++;
    if (options_ended || word[0] != '-') {
      if (options->input)
        refuse(&parser, "one source file at a time: '%s' follows '%s'", word, options->input);
      options->input = word;
    } else if (!strcmp(word, "--help") || !strcmp(word, "-h")) {
      printf("%s\nTargets: %s.\n", help, target_names(arena));
      return EXIT_SUCCESS;
    } else if (!strcmp(word, "--version")) {
      printf("tilec %s\n", TILE_VERSION);
      return EXIT_SUCCESS;
    } else if (!strcmp(word, "--")) {
      options_ended = true;
    } else {
      take_option(&parser, word);
    }
  }
  if (!options->input) {
    refuse(&parser, "no source file");
    return EXIT_USAGE;
  }
  choose_dump(&parser);
  choose_output(&parser);
  check_embedding(&parser);
  choose_targets(&parser);
  check_dumped_pass(&parser);
  return parser.failed ? EXIT_USAGE : KEEP_GOING;
}
