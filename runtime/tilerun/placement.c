#include "runtime/tilerun/placement.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/objects.h"
#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/threads.h"

enum { CANARY_BYTES = 4096, STAGING_BYTES = 4 << 20 };

// Read as a float of 16 bits or more, canaries are nan, so a stray read shows too.
static unsigned char canary_at(size_t index) { return index % 2 ? 0xff : 0xf7; }

unsigned char *placed_data(const Placement *placement, int tensor) {
  return placement->tensors[tensor].allocation + placement->tensors[tensor].before;
}

static unsigned char *end_of(const Placement *placement, int tensor) {
  return placed_data(placement, tensor) + array_bytes(&placement->problem->tensors[tensor].array);
}

tilert_status place_problem(const Session *session, const Problem *problem, int offset,
                            bool has_canaries, Placement *placement) {
  *placement = (Placement){.session = session, .problem = problem};
  for (int i = 0; i < problem->tensor_count; i++) {
    const Array *array = &problem->tensors[i].array;
    Placed *placed = &placement->tensors[i];
    placed->after = has_canaries ? CANARY_BYTES : 0;
    placed->before = placed->after + (size_t)offset * (size_t)tilert_type_bytes(array->type);
    void *memory;
    TRY(tilert_allocate(session->device, placed->before + array_bytes(array) + placed->after,
                        &memory));
    placed->allocation = memory;
    problem->arguments[i].data = placed_data(placement, i);
  }
  return tilert_bind(session->module, problem->kernel, problem->arguments, problem->argument_count,
                     &placement->binding);
}

void free_placement(Placement *placement) {
  for (int i = 0; i < placement->problem->tensor_count; i++) {
    tilert_free(placement->session->device, placement->tensors[i].allocation);
  }
}

tilert_status list_configurations(const Placement *placement, int pinned, int **list, int *count) {
  tilert_kernel *kernel = placement->binding.kernel;
  *list =
      allocate_zeroed((size_t)tilert_kernel_signature(kernel)->configuration_count, sizeof **list);
  TRY(tilert_allowed(kernel, placement->binding.inputs, *list, count));
  if (pinned == TILERT_BEST) return TILERT_OK;
  **list = pinned;
  *count = 1;
  return TILERT_OK;
}

static void copy_now(const Placement *placement, void *to, const void *from, size_t bytes) {
  require_ok(tilert_copy(placement->session->stream, to, from, bytes));
  require_ok(wait_for(placement->session));
}

typedef struct {
  tilert_device *device;
  unsigned char *to;
  const Tensor *from;
} Upload;

// A driver stages ordinary memory on one thread, at a fraction of the bus's speed.
static void stage_part(const void *user, size_t first, size_t end) {
  const Upload *upload = user;
  tilert_stream *stream;
  void *staging;
  require_ok(tilert_stream_create(upload->device, &stream));
  require_ok(tilert_allocate_pinned(upload->device, STAGING_BYTES, &staging));
  size_t size = (size_t)tilert_type_bytes(upload->from->array.type), most = STAGING_BYTES / size;
  for (size_t at = first; at < end; at += most) {
    size_t count = end - at < most ? end - at : most;
    read_elements(upload->from, at, count, staging);
    require_ok(tilert_copy(stream, upload->to + at * size, staging, count * size));
    require_ok(tilert_wait(upload->device, stream->native));
  }
  tilert_free_pinned(upload->device, staging);
  tilert_stream_destroy(stream);
}

void upload_tensor(const Placement *placement, int tensor) {
  const Session *session = placement->session;
  const Array *array = &placement->problem->tensors[tensor].array;
  Upload upload = {session->device, placed_data(placement, tensor),
                   &placement->problem->tensors[tensor]};
  size_t bytes = array_bytes(array);
  if (is_zeros(upload.from)) {  // the host's pages stay untouched
    require_ok(tilert_zero(session->stream, upload.to, bytes));
  } else if (bytes >= LEAST_STAGED && !session->properties->is_host) {
    share_out(array->count, LEAST_STAGED / 4 / (bytes / array->count), stage_part, &upload);
  } else {
    require_ok(tilert_copy(session->stream, upload.to, array->bytes, bytes));
  }
  require_ok(wait_for(session));
}

void upload_tensors(const Placement *placement) {
  for (int i = 0; i < placement->problem->tensor_count; i++) {
    const Placed *placed = &placement->tensors[i];
    unsigned char *canaries = allocate_zeroed(placed->before, 1);
    for (size_t at = 0; at < placed->before; at++) canaries[at] = canary_at(at);
    copy_now(placement, placed->allocation, canaries, placed->before);
    upload_tensor(placement, i);
    copy_now(placement, end_of(placement, i), canaries, placed->after);
    free(canaries);
  }
}

tilert_status launch_and_wait(const Placement *placement, int configuration) {
  tilert_stream *stream = placement->session->stream;
  tilert_status launched =
      tilert_launch(stream, placement->binding.kernel, placement->binding.inputs, configuration);
  char *refusal = format_text("%s", tilert_message());
  tilert_status status =
      wait_for(placement->session);  // what ran before a refused spawn still prints
  if (launched != TILERT_OK) status = FAIL(launched, "%s", refusal);
  free(refusal);
  return status;
}

Array download_tensor(const Placement *placement, int tensor) {
  const Array *model = &placement->problem->tensors[tensor].array;
  Array array = array_like(model, model->type);
  copy_now(placement, array.bytes, placed_data(placement, tensor), array_bytes(&array));
  return array;
}

int64_t find_stray_write(const Placement *placement, int tensor) {
  const Placed *placed = &placement->tensors[tensor];
  unsigned char *found = allocate_zeroed(placed->before, 1);
  int64_t distance = 0;
  copy_now(placement, found, placed->allocation, placed->before);
  for (size_t at = 0; at < placed->before; at++) {
    if (found[at] != canary_at(at)) distance = (int64_t)at - (int64_t)placed->before;
  }
  copy_now(placement, found, end_of(placement, tensor), placed->after);
  for (size_t at = placed->after; at-- > 0;) {
    if (found[at] != canary_at(at)) distance = (int64_t)at + 1;
  }
  free(found);
  return distance;
}

typedef struct {
  const Options *options;
  const Session *session;
  VisitPlacement *visit;
  void *user;
} Walk;

static void place_combination(void *user, const Assignments *given, const char *values) {
  const Walk *walk = user;
  Problem problem;
  tilert_status posed = pose_problem(walk->options, walk->session, given, &problem);
  if (posed != TILERT_REFUSED) require_ok(posed);
  for (int i = 0; i < walk->options->offset_count; i++) {
    int offset = walk->options->offsets[i];
    char *label = offset ? format_text("%s offset %d", values, offset) : format_text("%s", values);
    if (posed == TILERT_OK) {
      Placement placement;
      require_ok(place_problem(walk->session, &problem, offset, false, &placement));
      upload_tensors(&placement);
      walk->visit(walk->user, &placement, label);
      free_placement(&placement);
    } else {
      walk->visit(walk->user, NULL, label);
    }
    free(label);
  }
  free_problem(&problem);
}

void each_placement(const Options *options, const Session *session, VisitPlacement *visit,
                    void *user) {
  each_combination(options, session, place_combination, &(Walk){options, session, visit, user});
}
