// Reads handwritten digits with a small convolutional network: docs/digits.md.
#include <err.h>
#include <getopt.h>

#include "../common.h"
#include "network.h"

static const char usage[] =
    "usage: digits FOLDER [OPTIONS]\n"
    "FOLDER has the network's weights, images.npy and labels.npy, as examples/data/mnist does.\n"
    "  --f16          rounds weights and activations to f16\n"
    "  --batch N      takes N images in each launch; by default all\n"
    "  --device NAME  cpu, cuda:N or hip:N; by default a GPU if there is one\n"
    "  --logits       prints each image's digit and its ten scores\n"
    "  --time N       reads all the images N times more, and reports the time of a batch\n";

enum { PIXELS = 28 * 28, DIGITS = 10, MOST = 1 << 24 };

typedef struct {
  const char *folder, *device;
  long batch, timed_runs;
  bool is_f16, prints_logits;
} Options;

static Options parse_options(int count, char **arguments) {
  static const struct option known[] = {{"f16", no_argument, NULL, 'f'},
                                        {"batch", required_argument, NULL, 'b'},
                                        {"device", required_argument, NULL, 'd'},
                                        {"logits", no_argument, NULL, 'l'},
                                        {"time", required_argument, NULL, 't'},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};
  Options options = {.device = "auto", .batch = MOST};
  for (int option; (option = getopt_long(count, arguments, "", known, NULL)) != -1;) {
    switch (option) {
      case 'f': options.is_f16 = true; break;
      case 'b': options.batch = read_count("--batch", optarg, 1, MOST); break;
      case 'd': options.device = optarg; break;
      case 'l': options.prints_logits = true; break;
      case 't': options.timed_runs = read_count("--time", optarg, 1, MOST); break;
      case 'h': fputs(usage, stdout); exit(0);
      default: fputs(usage, stderr); exit(2);
    }
  }
  if (count - optind != 1) fputs(usage, stderr), exit(2);
  options.folder = arguments[optind];
  return options;
}

// Reads a row-major array of `*rows` rows, or sets that if it is 0. `rest` is the remainder of its
// shape as NumPy prints it, and `type` likewise.
static void *read_npy(const char *folder, const char *name, const char *type, long *rows,
                      const char *rest, size_t row_bytes) {
  char path[4096], header[1024] = "", wanted[128];
  snprintf(path, sizeof path, "%s/%s.npy", folder, name);
  FILE *file = fopen(path, "rb");
  if (!file) err(1, "%s", path);
  if (fread(header, 10, 1, file) != 1 || memcmp(header, "\x93NUMPY\1", 7) != 0 ||
      !fgets(header, sizeof header, file))
    errx(1, "%s: not a .npy file of version 1", path);
  const char *shape = strchr(header, '(');
  if (!*rows && shape) *rows = strtol(shape + 1, NULL, 10);
  if (*rows < 1 || *rows > MOST) errx(1, "%s: it must have from 1 to %d rows", path, MOST);
  snprintf(wanted, sizeof wanted, "'descr': '%s', 'fortran_order': False, 'shape': (%ld,%s)", type,
           *rows, rest);
  if (!strstr(header, wanted)) errx(1, "%s: its header must say %s", path, wanted);
  void *data = malloc((size_t)*rows * row_bytes);
  if (!data) errx(1, "out of memory");
  if (fread(data, row_bytes, (size_t)*rows, file) != (size_t)*rows)
    errx(1, "%s: it is cut short", path);
  fclose(file);
  return data;
}

static void *move_to_device(tilert_stream *stream, void *host, long count, size_t size) {
  void *memory = allocate_on(stream, count, size);
  require(tilert_copy(stream, memory, host, (size_t)count * size));
  free(host);
  return memory;
}

enum { FILTERS1, BIAS1, FILTERS2, BIAS2, WEIGHT, BIAS, WEIGHTS };

static void load_weights(tilert_stream *stream, const Options *options, void *weights[WEIGHTS]) {
  static const struct {
    const char *name, *rest;
    long rows, columns;
  } files[WEIGHTS] = {{"conv1_weight", " 1, 5, 5", 8, 25},   {"conv1_bias", "", 8, 1},
                      {"conv2_weight", " 8, 5, 5", 16, 200}, {"conv2_bias", "", 16, 1},
                      {"dense_weight", " 10", 256, 10},      {"dense_bias", "", 10, 1}};
  for (int i = 0; i < WEIGHTS; i++) {
    long rows = files[i].rows, count = rows * files[i].columns;
    void *host = read_npy(options->folder, files[i].name, "<f4", &rows, files[i].rest,
                          (size_t)files[i].columns * sizeof(float));
    float *wide = weights[i] = move_to_device(stream, host, count, sizeof(float));
    if (!options->is_f16) continue;
    weights[i] = allocate_on(stream, count, sizeof(uint16_t));
    require(to_f16(stream, wide, weights[i], count));
  }
}

// A graph with a launch for each batch.
static tilert_graph *capture_batches(tilert_stream *stream, const Options *options,
                                     const uint8_t *images, float *logits, uint8_t *digits,
                                     long count) {
  void *w[WEIGHTS];
  load_weights(stream, options, w);
  tilert_graph *graph;
  require(tilert_graph_create(tilert_stream_device(stream), &graph));
  require(tilert_capture_begin(stream));
  for (long first = 0; first < count; first += options->batch) {
    long size = count - first < options->batch ? count - first : options->batch;
    const uint8_t *batch = images + first * PIXELS;
    float *scores = logits + first * DIGITS;
    require(options->is_f16
                ? classify_f16(stream, batch, w[FILTERS1], w[BIAS1], w[FILTERS2], w[BIAS2],
                               w[WEIGHT], w[BIAS], scores, digits + first, size)
                : classify_f32(stream, batch, w[FILTERS1], w[BIAS1], w[FILTERS2], w[BIAS2],
                               w[WEIGHT], w[BIAS], scores, digits + first, size));
  }
  require(tilert_capture_end(stream, graph, NULL, 0, NULL));
  return graph;
}

static double time_runs(tilert_stream *stream, tilert_graph *graph, long runs) {
  double start = milliseconds_now();
  for (long run = 0; run < runs; run++) require(tilert_graph_launch(graph, stream));
  require(tilert_synchronize(stream));
  return milliseconds_now() - start;
}

static void *fetch(tilert_stream *stream, const void *memory, size_t bytes) {
  void *host = malloc(bytes);
  if (!host) errx(1, "out of memory");
  require(tilert_copy(stream, host, memory, bytes));
  require(tilert_synchronize(stream));
  return host;
}

int main(int argument_count, char **arguments) {
  Options options = parse_options(argument_count, arguments);
  long count = 0;
  uint8_t *pixels = read_npy(options.folder, "images", "|u1", &count, " 28, 28", PIXELS);
  uint8_t *labels = read_npy(options.folder, "labels", "|u1", &count, "", 1);
  tilert_stream *stream = open_stream(options.device);
  uint8_t *images = move_to_device(stream, pixels, count, PIXELS);
  float *logits = allocate_on(stream, count * DIGITS, sizeof(float));
  uint8_t *digits = allocate_on(stream, count, 1);
  tilert_graph *graph = capture_batches(stream, &options, images, logits, digits, count);
  require(tilert_graph_launch(graph, stream));

  uint8_t *read = fetch(stream, digits, (size_t)count);
  float *scores = fetch(stream, logits, (size_t)count * DIGITS * sizeof(float));
  long right = 0;
  for (long i = 0; i < count; i++) {
    right += read[i] == labels[i];
    if (!options.prints_logits) continue;
    printf("%d", read[i]);
    for (int d = 0; d < DIGITS; d++) printf(" %.9g", scores[i * DIGITS + d]);
    puts("");
  }
  printf("%ld of %ld digits match their labels, on %s\n", right, count,
         tilert_device_properties(tilert_stream_device(stream))->description);
  if (options.timed_runs) {
    long batches = options.timed_runs * ((count + options.batch - 1) / options.batch);
    printf("%.2f us a batch\n",
           1e3 * time_runs(stream, graph, options.timed_runs) / (double)batches);
  }
  flush_output();
  free(read);
  free(scores);
  free(labels);
  tilert_graph_destroy(graph);
  close_stream(stream);
}
