// The whole state, on the host: bodies over a unit square, and the heat of the plate under them.
#ifndef EXAMPLES_APPLICATIONS_SIMULATION_WORLD_H
#define EXAMPLES_APPLICATIONS_SIMULATION_WORLD_H

#include <stdint.h>

typedef struct {
  float x, y, mass, spare;
} Body;

typedef struct {
  float x, y;
} Velocity;

typedef struct {
  int64_t count, side;
  Body *bodies;
  Velocity *velocities;
  float *heat;  // side by side
} World;

// These end the program, with a message, if they fail.
World create_world(int64_t count, int64_t side);  // two discs, about to collide, on a cold plate
void destroy_world(World *world);
void create_folder(const char *folder);  // unless it exists
// Writes bodies.npy, velocities.npy, heat.npy and the picture heat.ppm.
void save_world(const World *world, const char *folder);

#endif
