// Runs the children that kernels queued, in batches with one wait each.
//
// A record names its site, but not which launch wrote it. So a batch holds one family: children of
// one kernel on the same tensors, whose own children's tensors are then known.
//
// Where it can, a batch is one launch of the kernel's brood, which reads the records from the space
// behind the queue. A generation that makes one such batch never leaves the device. Any other waits
// on the host, and the latest children go first, which keeps the waiting ones few.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/choices.h"
#include "runtime/plan.h"
#include "runtime/reports.h"
#include "runtime/value.h"

enum {
  LARGEST_BATCH = 4096,  // unless a brood knows better
  MAX_WAITING_WORDS = 1 << 27,
  BROOD_SIZES = 3,
  FIRST_OF_BROOD = 2 + QUEUE_WORDS,  // a word of the queue's buffer
};

typedef struct Family {
  const tilert_kernel *kernel;             // the first of its name
  const Site *site;                        // any that spawns it
  size_t length;                           // of a record
  int16_t tensors[TILERT_MAX_PARAMETERS];  // for each parameter the root's tensor, or -1
  uint64_t *words;                         // a stack of the records that wait on the host
  size_t count, capacity;
  struct Family *next;
} Family;

typedef struct {
  const Run *run;
  const Call *root;
  const tilert_module *module;
  Family *families;
  size_t waiting_words;
  // The last batch: its family, which is NULL for the root, and its kernel if it was one launch.
  Family *family;
  const tilert_kernel *ran;
  size_t launched, next_size;
  Call child;
  tilert_binding binding;
  tilert_argument arguments[TILERT_MAX_PARAMETERS + BROOD_SIZES];
} Spawner;

static Family *find_family(Spawner *spawner, const Site *site) {
  const Family *parent = spawner->family;
  Family wanted = {tilert_first_named(&spawner->module->manifest, site->text), site,
                   .length = (size_t)site->value_count + 1};
  for (int i = 0; i < wanted.kernel->signature.parameter_count; i++) {
    int from = i < site->argument_count ? site->arguments[i].parameter : -1;
    wanted.tensors[i] = (int16_t)(from < 0 || !parent ? from : parent->tensors[from]);
  }
  for (Family *family = spawner->families; family; family = family->next) {
    if (family->kernel != wanted.kernel || family->length != wanted.length) continue;
    if (memcmp(family->tensors, wanted.tensors, sizeof wanted.tensors) == 0) return family;
  }
  wanted.next = spawner->families;
  Family *family = malloc(sizeof *family);
  if (family) *(spawner->families = family) = wanted;
  return family;
}

// The family of all that the last batch can have spawned, or NULL.
static Family *only_family(Spawner *spawner) {
  const Manifest *manifest = &spawner->module->manifest;
  Family *only = NULL;
  for (const Site *site = manifest->sites; site < manifest->sites + manifest->site_count; site++) {
    if (site->owner != spawner->ran || site->kind != SITE_SPAWN) continue;
    Family *family = find_family(spawner, site);
    if (!family || (only && only != family)) return NULL;
    only = family;
  }
  return only;
}

static tilert_status push_child(Spawner *spawner, const Site *site, const uint64_t *record) {
  Family *family = find_family(spawner, site);
  if (!family) return NO_HOST_MEMORY();
  spawner->waiting_words += family->length;
  if (spawner->waiting_words > MAX_WAITING_WORDS) {
    return tilert_fail_at(site);
  }
  if (family->count + family->length > family->capacity) {
    size_t capacity = 2 * (family->count + family->length);
    uint64_t *larger = realloc(family->words, capacity * sizeof *larger);
    if (!larger) return NO_HOST_MEMORY();
    family->words = larger;
    family->capacity = capacity;
  }
  for (size_t i = 0; i < family->length; i++) family->words[family->count++] = record[i];
  return TILERT_OK;
}

// Empties the queue into the families' stacks.
static tilert_status gather(Spawner *spawner) {
  tilert_stream *stream = spawner->run->stream;
  Records records;
  tilert_status status =
      tilert_take_records(stream->device, stream->native, stream->queue, &records);
  const Site *site;
  const uint64_t *values;
  while (status == TILERT_OK && (site = tilert_next_record(stream->device, spawner->module,
                                                           SITE_SPAWN, &records, &values))) {
    status = push_child(spawner, site, values - 1);
  }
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

// Gives how many it has set. With no values, scalars are 0.
static int set_arguments(Spawner *spawner, const Site *site, const uint64_t *values) {
  const tilert_parameter *root_parameters = spawner->root->kernel->signature.parameters;
  int count = 0;
  for (int i = 0; i < site->argument_count; i++) {
    int tensor = spawner->family->tensors[i];
    if (site->arguments[i].type != TILERT_ANY_TYPE) {
      spawner->arguments[count] = number_argument(site->arguments[i].type, values ? *values++ : 0);
    } else if (tensor >= 0 && !root_parameters[tensor].absent) {
      spawner->arguments[count] = tensor_argument(spawner->root, tensor);
    } else {
      continue;
    }
    spawner->arguments[count++].name = spawner->family->kernel->signature.parameters[i].name;
  }
  return count;
}

static tilert_status check_child(Spawner *spawner, const char *name, int argument_count) {
  TRY(tilert_bind(spawner->module, name, spawner->arguments, argument_count, &spawner->binding));
  return tilert_check_call(spawner->binding.kernel, spawner->binding.inputs, &spawner->child);
}

static tilert_status launch_child(Spawner *spawner) {
  int configuration = tilert_recall_choice(&spawner->child, true);
  if (configuration < 0) configuration = spawner->child.first_allowed;
  return tilert_run_plan(spawner->run, &spawner->child, configuration);
}

static tilert_status take_each(Spawner *spawner, Records records, bool launches) {
  const Site *site;
  const uint64_t *values;
  while ((site = tilert_next_record(spawner->module->device, spawner->module, SITE_SPAWN, &records,
                                    &values))) {
    tilert_status status = check_child(spawner, site->text, set_arguments(spawner, site, values));
    if (status == TILERT_OK && launches) status = launch_child(spawner);
    if (status == TILERT_OK) continue;
    tilert_prefix_message("%s:%d: cannot spawn ", site->file, site->line);
    return status;
  }
  return TILERT_OK;
}

// Checks a launch of the family's brood, and gives how many of the children it takes, if any.
static size_t fit_brood(Spawner *spawner, size_t children) {
  static const char names[BROOD_SIZES][8] = {"$count", "$first", "$batch"};
  const Site *site = spawner->family->site;
  char name[256];
  snprintf(name, sizeof name, "%s" BROOD_SUFFIX, site->text);
  if (!strchr(name, '$') || !tilert_first_named(&spawner->module->manifest, name)) return 0;
  int count = set_arguments(spawner, site, NULL);
  for (; children > 0; children /= 2) {
    const size_t sizes[BROOD_SIZES] = {children, FIRST_OF_BROOD, spawner->next_size};
    for (int i = 0; i < BROOD_SIZES; i++) {
      spawner->arguments[count + i] = number_argument(TILERT_I64, sizes[i]);
      spawner->arguments[count + i].name = names[i];
    }
    if (children * spawner->family->length <= QUEUE_WORDS &&
        check_child(spawner, name, count + BROOD_SIZES) == TILERT_OK)
      break;
  }
  return children;
}

static uint64_t *queue_word(const Spawner *spawner, size_t word) {
  return (uint64_t *)spawner->run->stream->queue + word;
}

// The records are on the host, or in the queue.
static tilert_status launch_brood(Spawner *spawner, const uint64_t *records, size_t children) {
  tilert_stream *stream = spawner->run->stream;
  tilert_device *device = stream->device;
  TRY(device->backend->copy(device, stream->native, queue_word(spawner, FIRST_OF_BROOD), records,
                            children * spawner->family->length * sizeof *records));
  TRY(device->backend->zero(device, stream->native, stream->queue, sizeof *records));
  spawner->ran = spawner->child.kernel;
  spawner->launched = children;
  return launch_child(spawner);
}

static tilert_status launch_latest(Spawner *spawner) {
  Family *family = spawner->families;
  while (family && family->count == 0) family = family->next;
  if (!family) return TILERT_OK;
  spawner->family = family;
  // Children that are too few for their brood are as safe in one batch as they would be in it.
  size_t waiting = family->count / family->length, safe = fit_brood(spawner, LARGEST_BATCH);
  if (safe < spawner->next_size) safe = spawner->next_size;
  size_t together = fit_brood(spawner, waiting);
  spawner->ran = NULL;
  spawner->launched = together ? together : waiting < safe ? waiting : safe;
  size_t words = spawner->launched * family->length;
  family->count -= words;
  spawner->waiting_words -= words;
  Records latest = {family->words + family->count, .count = words};
  return together ? launch_brood(spawner, latest.words, together)
                  : take_each(spawner, latest, true);
}

// A brood can only fault on a child that a launch would refuse. That refusal takes the fault's
// place.
static tilert_status find_refusal(Spawner *spawner) {
  tilert_stream *stream = spawner->run->stream;
  Records records = {.count = spawner->launched * spawner->family->length};
  records.words = calloc(records.count, sizeof *records.words);
  if (!records.words) return NO_HOST_MEMORY();
  tilert_status status =
      tilert_fetch(stream->device, stream->native, records.words,
                   queue_word(spawner, FIRST_OF_BROOD), records.count * sizeof *records.words);
  if (status == TILERT_OK) status = take_each(spawner, records, false);
  if (status != TILERT_OK) atomic_store(spawner->run->reports->status, 0);
  free(records.words);
  return status;
}

// Batches grow while they leave the queue mostly empty. On the host a wait costs nothing, so each
// child has the whole queue.
static size_t next_batch_size(const Spawner *spawner, size_t words) {
  if (spawner->module->device->properties.is_host || !spawner->family) return 1;
  size_t fitting = QUEUE_WORDS / 8 / (words / spawner->launched + 1);
  size_t size = 2 * spawner->launched < fitting ? 2 * spawner->launched : fitting;
  return size < 1 ? 1 : size > LARGEST_BATCH ? LARGEST_BATCH : size;
}

// Whether the queue's records make one batch of a brood, which is then the spawner's family.
static bool may_stay_on_device(Spawner *spawner, size_t words) {
  Family *parent = spawner->family, *family = only_family(spawner);
  if (!family || words == 0) return false;
  spawner->family = family;
  if (fit_brood(spawner, words / family->length) * family->length == words) return true;
  spawner->family = parent;
  return false;
}

static tilert_status launch_all(Spawner *spawner) {
  tilert_stream *stream = spawner->run->stream;
  for (;;) {
    uint64_t words;
    TRY(tilert_fetch(stream->device, stream->native, &words, stream->queue, sizeof words));
    if (tilert_has_fault(spawner->run->reports)) {
      TRY(stream->device->backend->zero(stream->device, stream->native, stream->queue,
                                        sizeof words));
      return spawner->family && spawner->ran ? find_refusal(spawner) : TILERT_OK;
    }
    spawner->next_size = next_batch_size(spawner, words);
    if (may_stay_on_device(spawner, words)) {
      TRY(launch_brood(spawner, queue_word(spawner, 2), words / spawner->family->length));
      continue;
    }
    if (words > 0) TRY(gather(spawner));
    if (spawner->waiting_words == 0) return TILERT_OK;
    TRY(launch_latest(spawner));
  }
}

tilert_status tilert_run_children(const Run *run, const Call *root) {
  Spawner *spawner = calloc(1, sizeof *spawner);
  if (!spawner) return NO_HOST_MEMORY();
  spawner->run = run;
  spawner->root = root;
  spawner->ran = root->kernel;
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
