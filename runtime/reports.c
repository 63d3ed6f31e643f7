#include "runtime/reports.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/value.h"

#define SIMULATOR_FAULT UINT32_MAX

typedef struct {
  uint64_t used, capacity;
} BufferHead;

static tilert_status write_head(tilert_device *device, void *stream, void *buffer,
                                uint64_t capacity) {
  BufferHead head = {.capacity = capacity};
  TRY(device->backend->copy(device, stream, buffer, &head, sizeof head));
  return tilert_wait(device, stream);
}

tilert_status tilert_create_buffer(tilert_device *device, uint64_t capacity, uint64_t spare,
                                   void **buffer) {
  void *memory;
  TRY(tilert_allocate(device, sizeof(BufferHead) + (capacity + spare) * sizeof(uint64_t), &memory));
  tilert_status status = write_head(device, device->service_stream, memory, capacity);
  if (status == TILERT_OK) {
    *buffer = memory;
  } else {
    tilert_free(device, memory);
  }
  return status;
}

tilert_status tilert_take_records(tilert_device *device, void *stream, void *buffer,
                                  Records *records) {
  *records = (Records){0};
  BufferHead head;
  TRY(tilert_fetch(device, stream, &head, buffer, sizeof head));
  if (head.used == 0) return TILERT_OK;
  records->overflowed = head.used > head.capacity;
  size_t count = records->overflowed ? head.capacity : head.used;
  records->words = calloc(count + 1, sizeof(uint64_t));
  if (!records->words) return NO_HOST_MEMORY();
  TRY(tilert_fetch(device, stream, records->words, (BufferHead *)buffer + 1,
                   count * sizeof(uint64_t)));
  records->count = count;
  return device->backend->zero(device, stream, buffer, sizeof head.used);
}

static const Site *site_in(const tilert_module *module, uint64_t number) {
  uint64_t index = number - module->first_site;
  return index < (uint64_t)module->manifest.site_count ? &module->manifest.sites[index] : NULL;
}

static const Site *site_on(const tilert_device *device, uint64_t number) {
  for (const tilert_module *module = device->modules; module; module = module->next) {
    const Site *site = site_in(module, number);
    if (site) return site;
  }
  return NULL;
}

const Site *tilert_next_record(const tilert_device *device, const tilert_module *module,
                               SiteKind kind, Records *records, const uint64_t **values) {
  if (records->next >= records->count) return NULL;
  uint64_t number = records->words[records->next];
  const Site *site = module ? site_in(module, number) : site_on(device, number);
  if (!site || site->kind != kind) return NULL;
  if ((size_t)site->value_count >= records->count - records->next) return NULL;
  *values = &records->words[records->next + 1];
  records->next += 1 + (size_t)site->value_count;
  return site;
}

tilert_status tilert_prepare_reports(tilert_device *device, Reports *reports, unsigned contexts) {
  if (contexts & 1U << CONTEXT_STATUS && !reports->status) {
    void *word;
    TRY(device->backend->allocate(device, MEMORY_MAPPED, sizeof *reports->status, &word));
    reports->status = word;
    atomic_init(reports->status, 0);
  }
  if (!(contexts & 1U << CONTEXT_LOG) || reports->log) return TILERT_OK;
  return tilert_create_buffer(device, LOG_WORDS, 0, &reports->log);
}

void tilert_free_reports(tilert_device *device, Reports *reports) {
  if (reports->status) device->backend->release(device, MEMORY_MAPPED, (void *)reports->status);
  tilert_free(device, reports->log);
}

bool tilert_has_fault(const Reports *reports) {
  return reports->status && atomic_load(reports->status) != 0;
}

tilert_status tilert_fail_at(const Site *site) {
  const char *name = site->owner->signature.name;  // a brood's fault is its kernel's
  return FAIL(TILERT_FAULT, "%s:%d: fault in kernel '%.*s': %s", site->file, site->line,
              (int)strcspn(name, "$"), name,
              site->kind == SITE_FAULT ? site->text : "the spawn queue is full");
}

static tilert_status take_fault_locked(tilert_device *device, Reports *reports) {
  if (!tilert_has_fault(reports)) return TILERT_OK;
  uint32_t number = atomic_exchange(reports->status, 0);
  if (number == SIMULATOR_FAULT) {
    return FAIL(TILERT_FAULT, "fault: the simulator found a problem; see standard error");
  }
  const Site *site = site_on(device, number);
  if (!site) return FAIL(TILERT_FAULT, "fault in a module that has been unloaded");
  return tilert_fail_at(site);
}

tilert_status tilert_take_fault(tilert_device *device, Reports *reports) {
  pthread_mutex_lock(&device->lock);
  tilert_status status = take_fault_locked(device, reports);
  pthread_mutex_unlock(&device->lock);
  return status;
}

static void emit_line(const tilert_device *device, const char *line) {
  if (device->printer) {
    device->printer(device->printer_user, line);
  } else {
    fprintf(stdout, "%s\n", line);
  }
}

static tilert_status print_record(const tilert_device *device, const Site *site,
                                  const uint64_t *values) {
  size_t size = 1;
  for (int i = 0; i < site->argument_count; i++) {
    size += 1 + (site->arguments[i].text ? strlen(site->arguments[i].text) : VALUE_TEXT_BYTES);
  }
  char *line = calloc(size, 1), *end = line;
  if (!line) return NO_HOST_MEMORY();
  for (int i = 0; i < site->argument_count; i++) {
    const SiteArgument *argument = &site->arguments[i];
    char value[VALUE_TEXT_BYTES];
    const char *text = argument->text;
    if (!text) text = tilert_format_value(value, argument->type, *values++);
    end += snprintf(end, size - (size_t)(end - line), "%s%s", i ? " " : "", text);
  }
  emit_line(device, line);
  free(line);
  return TILERT_OK;
}

static tilert_status print_log(tilert_stream *stream, void *log) {
  if (!log) return TILERT_OK;
  tilert_device *device = stream->device;
  Records records;
  tilert_status status = tilert_take_records(device, stream->native, log, &records);
  const Site *site;
  const uint64_t *values;
  while (status == TILERT_OK &&
         (site = tilert_next_record(device, NULL, SITE_PRINT, &records, &values))) {
    status = print_record(device, site, values);
  }
  if (status == TILERT_OK && (records.overflowed || records.next < records.count)) {
    emit_line(device, "tilert: more lines were printed, and lost; synchronise more often");
  }
  if (records.count > 0 && !device->printer) fflush(stdout);
  free(records.words);
  // Another stream may replay a graph next, and must find the log empty.
  return status == TILERT_OK && records.count > 0 ? tilert_wait(device, stream->native) : status;
}

static tilert_status collect_locked(tilert_stream *stream) {
  tilert_device *device = stream->device;
  TRY(print_log(stream, stream->reports.log));
  TRY(print_log(stream, device->graph_reports.log));
  TRY(take_fault_locked(device, &stream->reports));
  TRY(take_fault_locked(device, &device->graph_reports));
  if (!*device->cache_problem) return TILERT_OK;
  tilert_set_message("%s", device->cache_problem);
  *device->cache_problem = '\0';
  return TILERT_BAD_CACHE;
}

tilert_status tilert_collect_reports(tilert_stream *stream) {
  pthread_mutex_lock(&stream->device->lock);
  tilert_status status = collect_locked(stream);
  pthread_mutex_unlock(&stream->device->lock);
  return status;
}
