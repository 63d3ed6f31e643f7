// Launches the children that kernels queued, in batches with one wait each.
//
// A record names its site, but not which launch wrote it. So a batch holds one family: children of
// one kernel on the same tensors, whose own children's tensors are then known. The latest children
// go first, which keeps the waiting ones few.
#include <stdlib.h>
#include <string.h>

#include "runtime/choices.h"
#include "runtime/plan.h"
#include "runtime/reports.h"
#include "runtime/value.h"

enum { LARGEST_BATCH = 4096, MAX_WAITING_WORDS = 1 << 27 };

typedef struct Family {
  const tilert_kernel *kernel;             // the first of its name
  int16_t tensors[TILERT_MAX_PARAMETERS];  // for each parameter the root's tensor, or -1
  uint64_t *words;                         // a stack: each child's values, then its site's index
  size_t count, capacity;
  struct Family *next;
} Family;

typedef struct {
  const Run *run;
  const Call *root;
  const tilert_module *module;
  Family *families;
  size_t waiting_words;
  Call child;
  tilert_binding binding;
  tilert_argument arguments[TILERT_MAX_PARAMETERS];
} Spawner;

static Family *find_family(Spawner *spawner, const Family *parent, const Site *site) {
  Family wanted = {.kernel = tilert_first_named(&spawner->module->manifest, site->text)};
  for (int i = 0; i < site->argument_count; i++) {
    int from = site->arguments[i].parameter;
    wanted.tensors[i] = (int16_t)(from < 0 || !parent ? from : parent->tensors[from]);
  }
  for (int i = site->argument_count; i < wanted.kernel->signature.parameter_count; i++) {
    wanted.tensors[i] = -1;
  }
  for (Family *family = spawner->families; family; family = family->next) {
    if (family->kernel != wanted.kernel) continue;
    if (memcmp(family->tensors, wanted.tensors, sizeof wanted.tensors) == 0) return family;
  }
  wanted.next = spawner->families;
  Family *family = malloc(sizeof *family);
  if (family) *(spawner->families = family) = wanted;
  return family;
}

static tilert_status push_child(Spawner *spawner, Family *family, const Site *site,
                                const uint64_t *values) {
  size_t words = (size_t)site->value_count + 1;
  spawner->waiting_words += words;
  if (spawner->waiting_words > MAX_WAITING_WORDS) {
    return FAIL(TILERT_FAULT, "%s:%d: fault in kernel '%s': the spawn queue is full", site->file,
                site->line, site->owner->signature.name);
  }
  if (family->count + words > family->capacity) {
    size_t capacity = 2 * (family->count + words);
    uint64_t *larger = realloc(family->words, capacity * sizeof *larger);
    if (!larger) return NO_HOST_MEMORY();
    family->words = larger;
    family->capacity = capacity;
  }
  for (int i = 0; i < site->value_count; i++) family->words[family->count++] = values[i];
  family->words[family->count++] = (uint64_t)(site - spawner->module->manifest.sites);
  return TILERT_OK;
}

// Waits for `parent`'s batch, or for the root if that is NULL, and files what it spawned.
static tilert_status gather(Spawner *spawner, const Family *parent, size_t *words) {
  tilert_stream *stream = spawner->run->stream;
  Records records;
  tilert_status status =
      tilert_take_records(stream->device, stream->native, stream->queue, &records);
  const Site *site;
  const uint64_t *values;
  while (status == TILERT_OK && (site = tilert_next_record(stream->device, spawner->module,
                                                           SITE_SPAWN, &records, &values))) {
    Family *family = find_family(spawner, parent, site);
    status = family ? push_child(spawner, family, site, values) : NO_HOST_MEMORY();
  }
  *words = records.count;
  free(records.words);
  return status;
}

static tilert_argument number_argument(tilert_type type, uint64_t bits) {
  tilert_type wide = type == TILERT_BOOL      ? TILERT_BOOL
                     : tilert_is_float(type)  ? TILERT_F64
                     : tilert_is_signed(type) ? TILERT_I64
                                              : TILERT_U64;
  return (tilert_argument){.type = wide,
                           .value.natural = tilert_convert(wide, tilert_wrap(type, bits), type)};
}

static tilert_argument tensor_argument(const Call *root, int parameter) {
  const View *view = &root->views[parameter];
  return (tilert_argument){.kind = TILERT_TENSOR,
                           .type = root->kernel->signature.parameters[parameter].type,
                           .data = (void *)(uintptr_t)view->address,
                           .rank = view->rank,
                           .shape = view->shape,
                           .strides = view->strides};
}

static tilert_status launch_child(Spawner *spawner, const Family *family, const Site *site,
                                  const uint64_t *values) {
  const tilert_parameter *root_parameters = spawner->root->kernel->signature.parameters;
  int count = 0;
  for (int i = 0; i < site->argument_count; i++) {
    int tensor = family->tensors[i];
    if (site->arguments[i].type != TILERT_ANY_TYPE) {
      spawner->arguments[count] = number_argument(site->arguments[i].type, *values++);
    } else if (tensor >= 0 && !root_parameters[tensor].absent) {
      spawner->arguments[count] = tensor_argument(spawner->root, tensor);
    } else {
      continue;
    }
    spawner->arguments[count++].name = family->kernel->signature.parameters[i].name;
  }
  TRY(tilert_bind(spawner->module, site->text, spawner->arguments, count, &spawner->binding));
  TRY(tilert_check_call(spawner->binding.kernel, spawner->binding.inputs, &spawner->child));
  int configuration = tilert_recall_choice(&spawner->child, true);
  if (configuration < 0) configuration = spawner->child.first_allowed;
  return tilert_run_plan(spawner->run, &spawner->child, configuration);
}

static tilert_status launch_latest(Spawner *spawner, Family *family) {
  const Site *site = &spawner->module->manifest.sites[family->words[family->count - 1]];
  family->count -= (size_t)site->value_count + 1;
  spawner->waiting_words -= (size_t)site->value_count + 1;
  tilert_status status = launch_child(spawner, family, site, &family->words[family->count]);
  if (status != TILERT_OK) tilert_prefix_message("%s:%d: cannot spawn ", site->file, site->line);
  return status;
}

// Batches grow while they leave the queue mostly empty. On the host a wait costs nothing, so each
// child has the whole queue.
static size_t next_batch_size(const Spawner *spawner, size_t launched, size_t words) {
  if (spawner->module->device->properties.is_host) return 1;
  size_t fitting = QUEUE_WORDS / 8 / (words / launched + 1);
  size_t size = 2 * launched < fitting ? 2 * launched : fitting;
  return size < 1 ? 1 : size > LARGEST_BATCH ? LARGEST_BATCH : size;
}

static tilert_status launch_all(Spawner *spawner) {
  size_t words, batch_size = 1;
  TRY(gather(spawner, NULL, &words));
  while (spawner->waiting_words > 0 && !tilert_has_fault(spawner->run->reports)) {
    Family *family = spawner->families;
    while (family->count == 0) family = family->next;
    size_t launched = 0;
    do {
      TRY(launch_latest(spawner, family));
    } while (++launched < batch_size && family->count > 0);
    TRY(gather(spawner, family, &words));
    batch_size = next_batch_size(spawner, launched, words);
  }
  return TILERT_OK;
}

tilert_status tilert_run_children(const Run *run, const Call *root) {
  Spawner *spawner = calloc(1, sizeof *spawner);
  if (!spawner) return NO_HOST_MEMORY();
  spawner->run = run;
  spawner->root = root;
  spawner->module = root->kernel->module;
  tilert_status status = launch_all(spawner);
  while (spawner->families) {
    Family *family = spawner->families;
    spawner->families = family->next;
    free(family->words);
    free(family);
  }
  free(spawner);
  return status;
}
