// Shares a world among devices. Each part has a strip of the plate and a run of the bodies to move,
// and copies of what it needs of the others: a row on either side, and where every body is.
//
//   part 0   | halo | rows 0..5   | halo |
//                          row 5 \   / row 6         after each step, through the host's memory
//   part 1               | halo | rows 6..9 | halo |
#ifndef EXAMPLES_APPLICATIONS_SIMULATION_PARTS_H
#define EXAMPLES_APPLICATIONS_SIMULATION_PARTS_H

#include "tilert.h"
#include "world.h"

enum { MAX_PARTS = 64 };

// What a part tells the others, in pinned memory.
typedef struct {
  Body *bodies;
  float *first_row, *last_row;
} Outbox;

typedef struct {
  tilert_device *device;
  double share;  // beside the others'
  int64_t top, rows, first_body, bodies;
  tilert_stream *stream;
  tilert_event *start, *stop;
  float *heat[2];  // with halos. Steps take turns at these pairs
  Body *all_bodies[2];
  Outbox outboxes[2];
  Velocity *velocities;
} Part;

typedef struct {
  World *world;
  Part parts[MAX_PARTS];  // with the host's devices last, since a launch there blocks
  int count, turn;
} Team;

bool has_kernels_for(tilert_device *device);
// Divides the world by the parts' shares, and sends it out. Each gets at least one row.
void scatter_world(Team *team);
void take_step(Team *team);  // it may return before the step ends
void wait_for_all(Team *team);
double last_step_microseconds(const Part *part);  // of its own kernels
void gather_world(Team *team);
void release_parts(Team *team);  // all but their devices and shares

#endif
