#include "compiler/ir/kernel.h"

#include <string.h>

#include "compiler/ir/fold.h"
#include "compiler/ir/rewrite.h"

Kernel *kernel_create(Arena *parent) {
  Arena *arena = arena_create(parent);
  Kernel *kernel = NEW(arena, Kernel);
  kernel->arena = arena;
  kernel->body = new_region(kernel);
  kernel->allowed = make_bool(kernel, true);
  kernel->workspace_bytes = kernel->counter_bytes = make_index(kernel, 0);
  return kernel;
}

Kernel *kernel_copy(Arena *parent, const Kernel *original) {
  Arena *arena = arena_create(parent);
  Kernel *kernel = arena_copy(arena, original, sizeof *original);
  kernel->arena = arena;
  // With no room left, a list moves before it grows.
  kernel->settings.capacity = kernel->sites.capacity = kernel->remarks.capacity = 0;
  own_expressions(kernel);
  rewrite_kernel(kernel, NULL, NULL);
  return kernel;
}

int add_site(Kernel *kernel, Site site) {
  APPEND(kernel->arena, kernel->sites, site);
  return kernel->sites.count - 1;
}

PRINTF_LIKE(3, 0)
static void append_remark(Kernel *kernel, Remark remark, const char *format, va_list arguments) {
  remark.text = arena_format_list(kernel->arena, format, arguments);
  for (int i = 0; i < kernel->remarks.count; i++) {
    const Remark *earlier = &kernel->remarks.items[i];
    if (earlier->span.source == remark.span.source && earlier->span.start == remark.span.start &&
        earlier->request == remark.request && strcmp(earlier->text, remark.text) == 0)
      return;
  }
  APPEND(kernel->arena, kernel->remarks, remark);
}

void add_remark(Kernel *kernel, Span span, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  append_remark(kernel, (Remark){span, .kind = REMARK_NOTE}, format, arguments);
  va_end(arguments);
}

void add_outcome(Kernel *kernel, Span span, AnnotationKind request, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  append_remark(kernel, (Remark){span, NULL, REMARK_OUTCOME, request}, format, arguments);
  va_end(arguments);
}

void add_expected(Kernel *kernel, Span span, AnnotationKind request, const char *format, ...) {
  if (!kernel->headers.count) return;
  va_list arguments;
  va_start(arguments, format);
  append_remark(kernel, (Remark){span, NULL, REMARK_EXPECTED, request}, format, arguments);
  va_end(arguments);
}

static void add_stages(const Kernel *kernel, Nodes *stages, const Region *region) {
  EACH_STATEMENT (statement, region) {
    if (statement->operation == IR_STAGE) {
      APPEND(kernel->arena, *stages, statement);
      continue;
    }
    for (int i = 0; i < operations[statement->operation].regions; i++) {
      add_stages(kernel, stages, statement->regions[i]);
    }
  }
}

Nodes collect_stages(const Kernel *kernel) {
  Nodes stages = {0};
  add_stages(kernel, &stages, kernel->body);
  return stages;
}
