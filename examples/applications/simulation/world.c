#include "world.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

// A disc's bodies lie as a sunflower's seeds do, and circle its centre.
static void place_body(World *world, int64_t index) {
  const double disc_radius = 0.12, golden_angle = 2.399963229728653, mass = 0.1;
  double which = index % 2 ? 1 : -1, share = ((double)index + 1) / (double)world->count;
  double radius = disc_radius * sqrt(share), angle = golden_angle * (double)(index >> 1);
  double speed = sqrt(mass / 2 * share / (radius + 0.05));
  world->bodies[index] =
      (Body){(float)(0.5 + 0.2 * which + radius * cos(angle)), (float)(0.5 + radius * sin(angle)),
             (float)(mass / (double)world->count), 0};
  world->velocities[index] =
      (Velocity){(float)(-speed * sin(angle)), (float)(0.19 * which + speed * cos(angle))};
}

World create_world(int64_t count, int64_t side) {
  World world = {count, side, calloc((size_t)count, sizeof(Body)),
                 calloc((size_t)count, sizeof(Velocity)),
                 calloc((size_t)(side * side), sizeof(float))};
  if (!world.bodies || !world.velocities || !world.heat) err(1, "cannot allocate the world");
  for (int64_t index = 0; index < count; index++) place_body(&world, index);
  return world;
}

void destroy_world(World *world) {
  free(world->bodies);
  free(world->velocities);
  free(world->heat);
}

typedef struct {
  char path[PATH_MAX];
  FILE *file;
} Output;

static Output open_output(const char *folder, const char *name) {
  Output output;
  snprintf(output.path, sizeof output.path, "%s/%s", folder, name);
  output.file = fopen(output.path, "wb");
  if (!output.file) err(1, "cannot write '%s'", output.path);
  return output;
}

static void close_output(Output *output) {
  if (ferror(output->file) || fclose(output->file)) err(1, "cannot write '%s'", output->path);
}

static void save_table(const char *folder, const char *name, const void *values, int64_t rows,
                       int64_t columns) {
  enum { HEADER_BYTES = 118 };  // so that the values start at byte 128
  char header[HEADER_BYTES];
  snprintf(header, sizeof header,
           "{'descr': '<f4', 'fortran_order': False, 'shape': (%" PRId64 ", %" PRId64 ")}", rows,
           columns);
  Output output = open_output(folder, name);
  fprintf(output.file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, HEADER_BYTES, 0, HEADER_BYTES - 1, header);
  fwrite(values, sizeof(float), (size_t)(rows * columns), output.file);
  close_output(&output);
}

// From black through red and yellow to white.
static void save_picture(const World *world, const char *folder) {
  int64_t cells = world->side * world->side;
  float hottest = 1e-30F;
  for (int64_t cell = 0; cell < cells; cell++) hottest = fmaxf(hottest, world->heat[cell]);
  Output output = open_output(folder, "heat.ppm");
  fprintf(output.file, "P6 %" PRId64 " %" PRId64 " 255\n", world->side, world->side);
  for (int64_t cell = 0; cell < cells; cell++) {
    float glow = 3 * sqrtf(world->heat[cell] / hottest);
    for (int channel = 0; channel < 3; channel++)
      putc((int)(255 * fminf(fmaxf(glow - (float)channel, 0), 1)), output.file);
  }
  close_output(&output);
}

void create_folder(const char *folder) {
  if (mkdir(folder, 0777) && errno != EEXIST) err(1, "cannot create '%s'", folder);
}

void save_world(const World *world, const char *folder) {
  save_table(folder, "bodies.npy", world->bodies, world->count, 4);
  save_table(folder, "velocities.npy", world->velocities, world->count, 2);
  save_table(folder, "heat.npy", world->heat, world->side, world->side);
  save_picture(world, folder);
}
