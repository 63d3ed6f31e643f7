// Asynchronous copies. What one is to write counts as written from its start until it lands, and
// what a box's store is to read is read only when a warp awaits it.
#include <inttypes.h>
#include <string.h>

#include "compiler/llvm/simulator/simulation.h"

enum { BOX_ALIGNMENT = 128, LONGEST_SIDE = 256 };

typedef struct {
  int site;
  BoxCopy box;
} Store;

typedef GROWING(Store) Stores;

typedef struct Copies {
  Landings untracked[2][MAX_THREADS];  // by rank and thread
  Stores stores[2][MAX_THREADS];
} Copies;

static Copies *copies_of(Simulation *simulation) {
  if (!simulation->copies) simulation->copies = allocate(simulation, sizeof(Copies));
  return simulation->copies;
}

char *swizzled(char *address, int64_t span) {
  uintptr_t bits = (uintptr_t)address;
  return address + (intptr_t)((bits ^ (bits >> 3 & (uintptr_t)(span - CHUNK))) - bits);
}

char *locate(Simulation *simulation, int site, const Location *place, int64_t bytes,
             int64_t alignment) {
  const CodeSite *code = &simulation->stage->sites[site];
  char *address = place->array + place->index * code->element_bytes;
  if (place->index < 0 || place->index + bytes / code->element_bytes > place->extent)
    report_finding(simulation, site, "access outside '%s': %" PRId64 " bytes at index %" PRId64,
                   code->buffer, bytes, place->index);
  if ((uintptr_t)address % (uintptr_t)alignment)
    report_finding(simulation, site, "misaligned access to '%s' at index %" PRId64, code->buffer,
                   place->index);
  return address;
}

void land(Simulation *simulation, const Landing *landing) {
  memcpy(landing->address, landing->content, (size_t)landing->bytes);
  note_landing(simulation, landing->site, landing->address);
}

void copy_vector(Simulation *simulation, int site, const VectorCopy *copy) {
  const CodeSite *code = &simulation->stage->sites[site];
  int bytes = code->count * code->element_bytes;
  Landing landing = {locate(simulation, site, &copy->tile, bytes, bytes), site, bytes, {0}};
  if (simulation->traffic) note_traffic(simulation, site, copy->trip, (uintptr_t)landing.address);
  if (copy->source) memcpy(landing.content, copy->source, (size_t)bytes);
  note_takeoff(simulation, site, landing.address, rank_of(simulation));
  *PUSH(simulation, copies_of(simulation)->untracked[rank_of(simulation)][simulation->thread]) =
      landing;
}

void track_copies(Simulation *simulation, int site, const OnSignal *call) {
  Landings *own = &copies_of(simulation)->untracked[rank_of(simulation)][simulation->thread];
  for (size_t i = 0; i < own->count; i++)
    track(simulation, site, &call->signal, rank_of(simulation), own->items[i], false);
  own->count = 0;
  arrive_alone(simulation, site, &call->signal);
}

// What the driver and the hardware refuse.
static char *check_box(Simulation *simulation, int site, const BoxCopy *box) {
  bool is_valid = box->address && (uintptr_t)box->address % CHUNK == 0 &&
                  box->lines <= LONGEST_SIDE &&
                  box->coordinates[0] * simulation->stage->sites[site].element_bytes % CHUNK == 0;
  for (int i = 0; i < box->rank; i++)
    is_valid &= box->extents[i] > 0 &&
                (!i || (box->strides[i - 1] > 0 && box->strides[i - 1] % CHUNK == 0));
  if (!is_valid) report_finding(simulation, site, "the copy engine cannot take this box");
  return locate(simulation, site, &box->tile, box->lines * box->span, BOX_ALIGNMENT);
}

// Windows walk from the lower corner to the upper one, which counts from the last pixel.
static void next_line(const BoxCopy *box, int64_t *at) {
  for (int side = 0; box->has_windows && side < 2; side++) {
    at[1 + side] += box->steps[side];
    if (at[1 + side] < box->extents[1 + side] + box->upper[side]) return;
    at[1 + side] = box->lower[side];
  }
  at[box->has_windows ? 3 : box->line_dimension]++;
}

// NULL outside the tensor.
static char *element_of(const BoxCopy *box, const int64_t *at, int64_t position, int bytes) {
  char *address = box->address;
  for (int i = 0; i < box->rank; i++) {
    int64_t index = at[i] + (!i ? position : box->has_windows && i < 3 ? at[box->rank + i - 1] : 0);
    if (index < 0 || index >= box->extents[i]) return NULL;
    address += index * (i ? box->strides[i - 1] : bytes);
  }
  return address;
}

static void send(Simulation *simulation, const BoxCopy *box, Landing landing) {
  ptrdiff_t offset = landing.address - simulation->shared;
  for (int rank = 0; rank < simulation->stage->cluster; rank++) {
    if (!box->is_multicast && rank != rank_of(simulation)) continue;
    landing.address = member_shared(simulation, rank) + offset;
    note_takeoff(simulation, landing.site, landing.address, rank);
    track(simulation, landing.site, &box->signal, rank, landing, true);
  }
}

// A box is one request, and a warp's meeting parts it from the next.
static void note_box(Simulation *simulation, int site, const BoxCopy *box) {
  int bytes = simulation->stage->sites[site].element_bytes;
  int64_t at[BOX_RANK + 2];
  memcpy(at, box->coordinates, sizeof at);
  for (int64_t line = 0; simulation->traffic && line < box->lines; line++, next_line(box, at)) {
    for (int64_t position = 0; position < box->span / bytes; position++) {
      const char *element = element_of(box, at, position, bytes);
      if (element) note_traffic(simulation, site, 0, (uintptr_t)element);
    }
  }
}

void load_box(Simulation *simulation, int site, const BoxCopy *box) {
  char *tile = check_box(simulation, site, box);
  note_box(simulation, site, box);
  int bytes = simulation->stage->sites[site].element_bytes;
  int64_t at[BOX_RANK + 2];
  memcpy(at, box->coordinates, sizeof at);
  for (int64_t line = 0; line < box->lines; line++, next_line(box, at)) {
    for (int64_t chunk = 0; chunk < box->span; chunk += CHUNK) {
      Landing landing = {swizzled(tile + line * box->span + chunk, box->span), site, CHUNK, {0}};
      for (int byte = 0; byte < CHUNK; byte += bytes) {
        const char *element = element_of(box, at, (chunk + byte) / bytes, bytes);
        if (element) memcpy(landing.content + byte, element, (size_t)bytes);
      }
      send(simulation, box, landing);
    }
  }
}

void store_box(Simulation *simulation, int site, const BoxCopy *box) {
  char *tile = check_box(simulation, site, box);
  if (box->extents[0] * simulation->stage->sites[site].element_bytes % CHUNK)
    report_finding(simulation, site, "a box's store would run past the end of a row");
  note_box(simulation, site, box);
  order_warps(simulation, simulation->thread, simulation->thread + 1);
  for (int64_t byte = 0; byte < box->lines * box->span; byte += CHUNK)
    note_pending_read(simulation, site, tile + byte, true);
  *PUSH(simulation, copies_of(simulation)->stores[rank_of(simulation)][simulation->thread]) =
      (Store){site, *box};
}

static void finish_store(Simulation *simulation, const Store *store) {
  const BoxCopy *box = &store->box;
  char *tile = check_box(simulation, store->site, box);
  int bytes = simulation->stage->sites[store->site].element_bytes;
  int64_t at[BOX_RANK + 2];
  memcpy(at, box->coordinates, sizeof at);
  for (int64_t line = 0; line < box->lines; line++, next_line(box, at)) {
    for (int64_t chunk = 0; chunk < box->span; chunk += CHUNK) {
      char *source = swizzled(tile + line * box->span + chunk, box->span);
      char *element = element_of(box, at, chunk / bytes, bytes);
      note_pending_read(simulation, store->site, source, false);
      if (!element) continue;
      note_global_write(simulation, store->site, element);
      memcpy(element, source, CHUNK);
    }
  }
}

void await_boxes(Simulation *simulation, int64_t left) {
  Stores *own = &copies_of(simulation)->stores[rank_of(simulation)][simulation->thread];
  for (; (int64_t)own->count > left;
       memmove(own->items, own->items + 1, --own->count * sizeof(Store)))
    finish_store(simulation, own->items);
  order_warps(simulation, simulation->thread, simulation->thread + 1);
}
