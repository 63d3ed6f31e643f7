// Jacobi's steps on a small plate take less time to run than to launch. A graph launches them all
// at once: upload, then the captured steps, then download.
#include "common.h"
// Written by tilec.
#include "jacobi.h"

enum { SIDE = 64, STEPS = 500, BYTES = SIDE * SIDE * sizeof(float), ROUNDS = 5 };

typedef struct {
  tilert_stream *stream;
  float *start, *heat;  // pinned, and on the device
} Plate;

// The kernel has never run before, and that is no obstacle to capturing it.
static tilert_graph *build_graph(tilert_device *device, const Plate *plate, float *result) {
  tilert_graph *graph;
  int upload, steps;
  require(tilert_graph_create(device, &graph));
  require(tilert_graph_add_copy(graph, plate->heat, plate->start, BYTES, NULL, 0, &upload));
  require(tilert_capture_begin(plate->stream));
  require(jacobi(plate->stream, plate->heat, STEPS, SIDE, SIDE));
  require(tilert_capture_end(plate->stream, graph, &upload, 1, &steps));
  require(tilert_graph_add_copy(graph, result, plate->heat, BYTES, &steps, 1, NULL));
  return graph;
}

// The best of a few rounds, by the graph or else by single launches.
static double best_time(const Plate *plate, tilert_graph *graph, float *result) {
  double best = 0;
  for (int round = 0; round < ROUNDS; round++) {
    double start = milliseconds_now();
    if (graph) {
      require(tilert_graph_launch(graph, plate->stream));
    } else {
      require(tilert_copy(plate->stream, plate->heat, plate->start, BYTES));
      require(jacobi(plate->stream, plate->heat, STEPS, SIDE, SIDE));
      require(tilert_copy(plate->stream, result, plate->heat, BYTES));
    }
    require(tilert_synchronize(plate->stream));
    double time = milliseconds_now() - start;
    if (round == 0 || time < best) best = time;
  }
  return best;
}

int main(void) {
  tilert_device *device = open_any_device();
  Plate plate;
  float *results[2];
  require(tilert_stream_create(device, &plate.stream));
  require(tilert_allocate(device, BYTES, (void **)&plate.heat));
  require(tilert_allocate_pinned(device, BYTES, (void **)&plate.start));
  for (int i = 0; i < 2; i++) require(tilert_allocate_pinned(device, BYTES, (void **)&results[i]));
  for (int i = 0; i < SIDE * SIDE; i++) plate.start[i] = i < SIDE ? 100 : 0;  // a hot top edge

  tilert_graph *graph = build_graph(device, &plate, results[0]);
  double by_graph = best_time(&plate, graph, NULL), singly = best_time(&plate, NULL, results[1]);
  bool is_right = results[0][2 * SIDE + SIDE / 2] > 50;
  for (int i = 0; i < SIDE * SIDE; i++) is_right &= results[0][i] == results[1][i];
  printf("%d steps: launches %.2f ms, graph %.2f ms: %.2f times as fast, and %s\n", STEPS, singly,
         by_graph, singly / by_graph, is_right ? "right" : "WRONG");

  tilert_graph_destroy(graph);
  for (int i = 0; i < 2; i++) tilert_free_pinned(device, results[i]);
  tilert_free_pinned(device, plate.start);
  tilert_free(device, plate.heat);
  tilert_stream_destroy(plate.stream);
  tilert_device_close(device);
  return !is_right;
}
