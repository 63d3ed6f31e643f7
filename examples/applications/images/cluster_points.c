// Clusters points in the plane with DBSCAN, and draws them.
#include "picture.h"
// Written by tilec.
#include "dbscan.h"
#include "draw_clusters.h"
// After the runtime's header.
#include <math.h>

static const char usage[] =
    "cluster_points INPUT OUTPUT.png --radius R [OPTIONS]\n"
    "Draws each cluster in a colour, and noise in grey. A line of INPUT is 'x,y' or 'x y'.\n"
    "  --radius R          points at most this far apart are neighbours\n"
    "  --min-points N      a core point has this many neighbours, itself included; 5\n"
    "  --list FILE         writes a line for each point: its cluster, or -1\n";

enum { SIDE = 800 };

typedef struct {
  double (*items)[2];
  size_t count;
} Points;

static bool read_point(const char *line, size_t length, double *point) {
  int end = 0;
  bool has_both = sscanf(line, "%lf ,%lf %n", &point[0], &point[1], &end) == 2 ||
                  sscanf(line, "%lf%*[ \t]%lf %n", &point[0], &point[1], &end) == 2;
  return has_both && (size_t)end == length && isfinite(point[0]) && isfinite(point[1]);
}

static Points read_points(const char *path) {
  FILE *file = open_file(path, "r");
  Points points = {0};
  char *line = NULL;
  size_t line_room = 0, room = 0, number = 1;
  for (ssize_t length; (length = getline(&line, &line_room, file)) > 0; number++) {
    if (number == 1 && strncmp(line, "\xef\xbb\xbf", 3) == 0)  // as spreadsheets start UTF-8
      memmove(line, line + 3, (length -= 3) + 1);
    if (*line == '#' || strspn(line, " \t\r\n") == (size_t)length) continue;
    if (points.count == room) {
      room = 2 * room + 1024;
      points.items = resize_memory(points.items, room * sizeof *points.items);
    }
    if (!read_point(line, length, points.items[points.count++]))
      errx(1, "%s:%zu: a line must be two finite numbers, or start with '#'", path, number);
  }
  close_file(file, path);
  free(line);
  return points;
}

int main(int count, char **arguments) {
  const char *reach = "", *least = "5", *list = NULL;
  Option options[] = {
      {"radius", &reach, false}, {"min-points", &least, false}, {"list", &list, false}, {0}};
  Command command = read_command(count, arguments, usage, options);
  char *rest;
  double radius = strtod(reach, &rest);
  if (*rest || !(radius >= 1e-150 && radius <= 1e150))
    errx(2, "give --radius a number from 1e-150 to 1e150");
  int min_points;
  read_numbers("min-points", least, "N", 1, INT32_MAX, &min_points);
  Points read = read_points(command.input);

  tilert_stream *stream = open_stream(command.device);
  double *points = upload(stream, read.items, read.count * sizeof *read.items);
  // The labels, and then the number of clusters.
  size_t bytes = (read.count + 1) * sizeof(int32_t);
  int32_t *labels = device_memory(stream, bytes), *found = resize_memory(NULL, bytes);
  require(dbscan(stream, points, radius, min_points, labels, labels + read.count, read.count));
  download(stream, found, labels, bytes);

  Picture picture = new_picture(stream, SIDE, SIDE, 3);
  require(draw_clusters(stream, points, labels, picture.pixels, read.count, SIDE));
  write_picture(stream, command.output, picture);
  if (list) {
    FILE *file = open_file(list, "w");
    for (size_t i = 0; i < read.count; i++) fprintf(file, "%d\n", found[i]);
    close_file(file, list);
  }
  size_t noise = 0;
  for (size_t i = 0; i < read.count; i++) noise += found[i] < 0;
  printf("points: %zu, clusters: %d, noise: %zu\n", read.count, found[read.count], noise);
  free(read.items);
  free(found);
  release(stream, points);
  release(stream, labels);
  release(stream, picture.pixels);
  close_stream(stream);
}
