// Labels the bright parts of a picture, traces their contours, and draws both.
#include "picture.h"
// Written by tilec.
#include "components.h"
#include "contours.h"
#include "draw_contours.h"

static const char usage[] =
    "trace_contours INPUT OUTPUT.png [OPTIONS]\n"
    "Draws each connected component of a PNG or JPEG file in a colour, with bright contours.\n"
    "  --threshold N       components are of pixels whose grey is above this; 127\n"
    "  --dark              of the other pixels\n"
    "  --list FILE         writes a line for each contour: its parent, and then x and y in turn\n";

typedef struct {
  int32_t first, length, parent;
} Contour;

typedef struct {
  int32_t count, point_count;
  int32_t *contours, *points;  // on the device
} Tracing;

// The first launch has no room for results, and only counts them.
static Tracing trace(tilert_stream *stream, Picture mask) {
  int32_t *counts = device_memory(stream, 2 * sizeof *counts), found[2];
  require(find_contours(stream, mask.pixels, 0, NULL, NULL, counts, mask.height, mask.width, 0, 0));
  download(stream, found, counts, sizeof found);
  Tracing tracing = {found[0], found[1], device_memory(stream, found[0] * sizeof(Contour)),
                     device_memory(stream, found[1] * sizeof(int32_t[2]))};
  require(find_contours(stream, mask.pixels, 0, tracing.contours, tracing.points, counts,
                        mask.height, mask.width, tracing.count, tracing.point_count));
  require(tilert_synchronize(stream));
  release(stream, counts);
  return tracing;
}

static void write_list(tilert_stream *stream, const char *path, Tracing tracing) {
  Contour *contours = resize_memory(NULL, tracing.count * sizeof *contours);
  int32_t(*points)[2] = resize_memory(NULL, tracing.point_count * sizeof *points);
  download(stream, contours, tracing.contours, tracing.count * sizeof *contours);
  download(stream, points, tracing.points, tracing.point_count * sizeof *points);
  FILE *file = open_file(path, "w");
  for (const Contour *contour = contours; contour < contours + tracing.count; contour++) {
    fprintf(file, "%d", contour->parent);
    for (int i = contour->first; i < contour->first + contour->length; i++)
      fprintf(file, " %d %d", points[i][0], points[i][1]);
    fputc('\n', file);
  }
  close_file(file, path);
  free(contours);
  free(points);
}

int main(int count, char **arguments) {
  const char *level = "127", *dark = NULL, *list = NULL;
  Option options[] = {
      {"threshold", &level, false}, {"dark", &dark, true}, {"list", &list, false}, {0}};
  Command command = read_command(count, arguments, usage, options);
  int threshold;
  read_numbers("threshold", level, "N", 0, 255, &threshold);
  tilert_stream *stream = open_stream(command.device);
  Picture picture = read_picture(stream, command.input);
  int width = picture.width, height = picture.height;

  Picture mask = new_picture(stream, width, height, 1);
  require(select_pixels(stream, picture.pixels, threshold, dark, mask.pixels, height, width));
  int32_t *labels = device_memory(stream, sizeof *labels * width * height);
  int32_t *counted = device_memory(stream, sizeof *counted), components;
  require(label_components(stream, mask.pixels, 0, true, labels, counted, height, width));
  download(stream, &components, counted, sizeof components);
  Tracing tracing = trace(stream, mask);

  require(draw_contours(stream, labels, tracing.points, picture.pixels, height, width,
                        tracing.point_count));
  write_picture(stream, command.output, picture);
  if (list) write_list(stream, list, tracing);
  printf("components: %d, holes: %d, points on their contours: %d\n", components,
         tracing.count - components, tracing.point_count);
  void *used[] = {picture.pixels, mask.pixels, labels, counted, tracing.contours, tracing.points};
  for (size_t i = 0; i < sizeof used / sizeof *used; i++) release(stream, used[i]);
  close_stream(stream);
}
