// Continues a prompt with GPT-2: docs/gpt2.md.
#include <err.h>
#include <getopt.h>
#include <math.h>

#include "../common.h"
#include "files.h"
#include "generator.h"
#include "tokenizer.h"

static const char usage[] =
    "usage: gpt2 FOLDER PROMPT [OPTIONS]\n"
    "FOLDER has config.json, tokenizer.json and model.safetensors. A PROMPT of - is read from\n"
    "standard input.\n"
    "  --tokens N       generates at most N tokens; 64\n"
    "  --temperature T  draws each token; at 0, the default, takes the likeliest\n"
    "  --seed N         of those draws; 0\n"
    "  --device NAME    cpu, cuda:N or hip:N; by default a GPU if there is one\n"
    "  --ids            prints the tokens' numbers in place of their text\n"
    "  --tokenize       prints only the prompt, and needs only tokenizer.json\n"
    "  --time N         generates N times more, and reports the speed of the best\n";

typedef struct {
  const char *folder, *prompt, *device;
  int64_t tokens, seed, timed_runs;
  float temperature;
  bool prints_ids, only_tokenizes;
} Options;

static double parse_number(const char *option, bool is_whole) {
  char *end;
  double value = strtod(optarg, &end);
  if (end == optarg || *end || !(value >= 0 && value <= 1e15) ||
      (is_whole && value != floor(value)))
    errx(2, "--%s takes a %snumber from 0 to 1e15, and not '%s'", option, is_whole ? "whole " : "",
         optarg);
  return value;
}

static Options parse_options(int count, char **arguments) {
  static const struct option known[] = {{"tokens", required_argument, NULL, 'n'},
                                        {"temperature", required_argument, NULL, 't'},
                                        {"seed", required_argument, NULL, 's'},
                                        {"device", required_argument, NULL, 'd'},
                                        {"ids", no_argument, NULL, 'i'},
                                        {"tokenize", no_argument, NULL, 'k'},
                                        {"time", required_argument, NULL, 'r'},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};
  Options options = {.device = "auto", .tokens = 64};
  for (int option; (option = getopt_long(count, arguments, "", known, NULL)) != -1;) {
    switch (option) {
      case 'n': options.tokens = (int64_t)parse_number("tokens", true); break;
      case 't': options.temperature = (float)parse_number("temperature", false); break;
      case 's': options.seed = (int64_t)parse_number("seed", true); break;
      case 'r': options.timed_runs = (int64_t)parse_number("time", true); break;
      case 'd': options.device = optarg; break;
      case 'i': options.prints_ids = true; break;
      case 'k': options.only_tokenizes = true; break;
      case 'h': fputs(usage, stdout); exit(0);
      default: fputs(usage, stderr); exit(2);
    }
  }
  if (count - optind != 2) fputs(usage, stderr), exit(2);
  options.folder = arguments[optind];
  options.prompt = arguments[optind + 1];
  return options;
}

static int32_t *tokenize_prompt(const Tokenizer *tokenizer, const char *prompt, int64_t *count) {
  enum { MOST_BYTES = 1024 * 128 };  // GPT-2's longest token, at every position
  char *input = strcmp(prompt, "-") == 0 ? allocate(MOST_BYTES + 1, 1) : NULL;
  size_t size = input ? fread(input, 1, MOST_BYTES + 1, stdin) : strlen(prompt);
  if (ferror(stdin)) err(1, "standard input");
  if (size == 0) errx(1, "the prompt is empty; to start a new text, give '<|endoftext|>'");
  if (size > MOST_BYTES) errx(1, "the prompt is too long: it has over %d bytes", MOST_BYTES);
  int32_t *tokens = allocate(size, sizeof *tokens);
  *count = (int64_t)tokenize(tokenizer, input ? input : prompt, size, tokens);
  free(input);
  return tokens;
}

static void print_tokens(const Options *options, const Tokenizer *tokenizer, const int32_t *tokens,
                         int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    if (options->prints_ids)
      printf("%d ", tokens[i]);
    else
      print_token(tokenizer, tokens[i], stdout);
  }
  flush_output();
}

// Gives how many tokens it made. It prints them if there is a tokenizer.
static int64_t continue_text(const Options *options, Generator *generator,
                             const Tokenizer *tokenizer) {
  enum { BATCH = 32 };  // a GPU makes that many in less time than a reader notices
  int64_t batch =
      tilert_device_properties(tilert_stream_device(generator->stream))->is_host ? 1 : BATCH;
  for (int64_t made = 0; made < options->tokens; made += batch) {
    int32_t tokens[BATCH];
    int64_t count = options->tokens - made < batch ? options->tokens - made : batch, kept = 0;
    generate(generator, tokens, count);
    while (kept < count && tokens[kept] != generator->config.last_token) kept++;
    if (tokenizer) print_tokens(options, tokenizer, tokens, kept);
    if (kept < count) return made + kept + 1;
  }
  return options->tokens;
}

static void report_speed(const Options *options, Generator *generator, const int32_t *prompt,
                         int64_t count) {
  double reading = INFINITY, writing = INFINITY;
  int64_t made = 0;
  for (int64_t run = 0; run < options->timed_runs; run++) {
    double start = milliseconds_now();
    start_sequence(generator, prompt, count);
    double middle = milliseconds_now();
    made = continue_text(options, generator, NULL);
    writing = fmin(writing, milliseconds_now() - middle);
    reading = fmin(reading, middle - start);
  }
  fprintf(stderr, "%s: read %lld tokens in %.3f ms, and generated %lld in %.3f ms: %.1f a second\n",
          tilert_device_properties(tilert_stream_device(generator->stream))->description,
          (long long)count, reading, (long long)made, writing, 1e3 * (double)made / writing);
}

static void run_model(Options *options, const Tokenizer *tokenizer, const int32_t *prompt,
                      int64_t count) {
  char *config_path = join_path(options->folder, "config.json");
  char *weights_path = join_path(options->folder, "model.safetensors");
  Config config = read_config(config_path);
  if (count > config.positions)
    errx(1, "the prompt is too long: it has %lld tokens, and the model takes %lld",
         (long long)count, (long long)config.positions);
  for (int64_t i = 0; i < count; i++) {
    if (prompt[i] >= config.vocabulary)
      errx(1, "the tokenizer's token %d is not one of the model's", prompt[i]);
  }
  if (options->tokens > config.positions + 1 - count) {
    options->tokens = config.positions + 1 - count;
    warnx("the model has room for only %lld more tokens", (long long)options->tokens);
  }

  tilert_stream *stream = open_stream(options->device);
  Weights weights = load_weights(stream, weights_path, &config);
  Generator generator =
      make_generator(stream, &config, &weights, options->temperature, (uint64_t)options->seed);
  print_tokens(options, tokenizer, prompt, count);
  start_sequence(&generator, prompt, count);
  continue_text(options, &generator, tokenizer);
  puts("");
  flush_output();
  if (options->timed_runs) report_speed(options, &generator, prompt, count);
  tilert_graph_destroy(generator.next_token);
  close_stream(stream);
  free(config_path);
  free(weights_path);
}

int main(int argument_count, char **arguments) {
  Options options = parse_options(argument_count, arguments);
  char *path = join_path(options.folder, "tokenizer.json");
  Tokenizer *tokenizer = load_tokenizer(path);
  int64_t count;
  int32_t *prompt = tokenize_prompt(tokenizer, options.prompt, &count);
  if (options.only_tokenizes) {
    print_tokens(&options, tokenizer, prompt, count);
    puts("");
  } else {
    run_model(&options, tokenizer, prompt, count);
  }
  free(prompt);
  free_tokenizer(tokenizer);
  free(path);
}
