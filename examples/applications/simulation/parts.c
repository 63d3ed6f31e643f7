#include "parts.h"

#include <math.h>

#include "../common.h"
// Written by tilec.
#include "physics.h"

bool has_kernels_for(tilert_device *device) {
  tilert_binding binding;
  return warm_strip_bind(device, &(warm_strip_arguments){0}, &binding) != TILERT_NO_IMAGE;
}

static void divide(Team *team) {
  double total = 0, so_far = 0;
  for (int index = 0; index < team->count; index++) total += team->parts[index].share;
  int64_t row = 0, body = 0, spare_rows = team->world->side - team->count;
  for (int index = 0; index < team->count; index++) {
    Part *part = &team->parts[index];
    so_far += part->share;
    part->top = row;
    part->first_body = body;
    row = index + 1 + llround(so_far / total * (double)spare_rows);
    body = llround(so_far / total * (double)team->world->count);
    part->rows = row - part->top;
    part->bodies = body - part->first_body;
  }
}

static void *on_device(Part *part, int64_t count, size_t size) {
  void *memory = allocate_on(part->stream, count, size);
  require(tilert_zero(part->stream, memory, (size_t)count * size));
  return memory;
}

static void *pinned(Part *part, int64_t count, size_t size) {
  void *memory;
  require(tilert_allocate_pinned(part->device, (size_t)count * size, &memory));
  return memory;
}

#define COPY(part, to, from, count) \
  require(tilert_copy((part)->stream, to, from, (size_t)(count) * sizeof *(to)))

static void set_up(Part *part, const World *world) {
  int64_t side = world->side;
  require(tilert_stream_create(part->device, &part->stream));
  require(tilert_event_create(part->device, &part->start));
  require(tilert_event_create(part->device, &part->stop));
  for (int turn = 0; turn < 2; turn++) {
    part->heat[turn] = on_device(part, (part->rows + 2) * side, sizeof(float));
    part->all_bodies[turn] = on_device(part, world->count, sizeof(Body));
    part->outboxes[turn] =
        (Outbox){pinned(part, part->bodies, sizeof(Body)), pinned(part, side, sizeof(float)),
                 pinned(part, side, sizeof(float))};
  }
  part->velocities = on_device(part, part->bodies, sizeof(Velocity));

  int64_t above = part->top > 0, below = part->top + part->rows < side;
  COPY(part, part->heat[0] + (1 - above) * side, world->heat + (part->top - above) * side,
       (above + part->rows + below) * side);
  COPY(part, part->all_bodies[0], world->bodies, world->count);
  COPY(part, part->velocities, world->velocities + part->first_body, part->bodies);
}

void wait_for_all(Team *team) {
  for (int index = 0; index < team->count; index++)
    require(tilert_synchronize(team->parts[index].stream));
}

void scatter_world(Team *team) {
  divide(team);
  team->turn = 0;
  for (int index = 0; index < team->count; index++) set_up(&team->parts[index], team->world);
  wait_for_all(team);
}

static void compute(Part *part, const World *world, int now, int next) {
  const float *bodies = (const float *)part->all_bodies[now];
  require(tilert_event_record(part->start, part->stream));
  require(move_bodies(part->stream, bodies, part->first_body, (float *)part->velocities,
                      (float *)(part->all_bodies[next] + part->first_body), world->count,
                      part->bodies));
  require(warm_strip(part->stream, part->heat[now], bodies, part->top,
                     part->heat[next] + world->side, part->rows, world->side, world->count));
  require(tilert_event_record(part->stop, part->stream));
}

static void send(Part *part, int64_t side, int turn) {
  const Outbox *outbox = &part->outboxes[turn];
  COPY(part, outbox->bodies, part->all_bodies[turn] + part->first_body, part->bodies);
  COPY(part, outbox->first_row, part->heat[turn] + side, side);
  COPY(part, outbox->last_row, part->heat[turn] + part->rows * side, side);
}

static void receive(Part *part, const Part *other, int64_t side, int turn) {
  const Outbox *outbox = &other->outboxes[turn];
  COPY(part, part->all_bodies[turn] + other->first_body, outbox->bodies, other->bodies);
  if (other == part - 1) COPY(part, part->heat[turn], outbox->last_row, side);
  if (other == part + 1)
    COPY(part, part->heat[turn] + (part->rows + 1) * side, outbox->first_row, side);
}

// One wait a step is enough: the next step fills the other outboxes, and waits for these copies.
void take_step(Team *team) {
  Part *end = team->parts + team->count;
  int now = team->turn, next = team->turn = 1 - now;
  for (Part *part = team->parts; part < end; part++) {
    compute(part, team->world, now, next);
    if (team->count > 1) send(part, team->world->side, next);
  }
  if (team->count > 1) wait_for_all(team);
  for (Part *part = team->parts; part < end; part++) {
    for (const Part *other = team->parts; other < end; other++)
      if (other != part) receive(part, other, team->world->side, next);
  }
}

double last_step_microseconds(const Part *part) {
  double microseconds;
  require(tilert_event_elapsed(part->start, part->stop, &microseconds));
  return microseconds;
}

void gather_world(Team *team) {
  World *world = team->world;
  for (Part *part = team->parts; part < team->parts + team->count; part++) {
    COPY(part, world->heat + part->top * world->side, part->heat[team->turn] + world->side,
         part->rows * world->side);
    COPY(part, world->bodies + part->first_body, part->all_bodies[team->turn] + part->first_body,
         part->bodies);
    COPY(part, world->velocities + part->first_body, part->velocities, part->bodies);
  }
  wait_for_all(team);
}

void release_parts(Team *team) {
  wait_for_all(team);
  for (Part *part = team->parts; part < team->parts + team->count; part++) {
    for (int turn = 0; turn < 2; turn++) {
      tilert_free(part->device, part->heat[turn]);
      tilert_free(part->device, part->all_bodies[turn]);
      tilert_free_pinned(part->device, part->outboxes[turn].bodies);
      tilert_free_pinned(part->device, part->outboxes[turn].first_row);
      tilert_free_pinned(part->device, part->outboxes[turn].last_row);
    }
    tilert_free(part->device, part->velocities);
    tilert_event_destroy(part->start);
    tilert_event_destroy(part->stop);
    tilert_stream_destroy(part->stream);
  }
}
