#include "compiler/output/build.h"

#include "compiler/output/cover.h"
#include "compiler/output/formats.h"
#include "compiler/output/ptx_lines.h"
#include "compiler/passes/parallel.h"

static const char *describe_configuration(Arena *arena, const Kernel *kernel) {
  Text text = {.arena = arena};
  text_format(&text, "'%s'", kernel->name);
  const char *separator = " with ";
  const Settings *lists[] = {&kernel->cases, &kernel->settings};
  for (int list = 0; list < COUNT_OF(lists); list++) {
    for (int index = 0; index < lists[list]->count; index++, separator = " ") {
      const Setting *setting = &lists[list]->items[index];
      text_format(&text, "%s%s=%s", separator, setting->name, setting->text);
    }
  }
  return text_string(&text);
}

int specialization_end(const Kernels *kernels, int first) {
  int end = first;
  while (end < kernels->count &&
         kernels->items[end]->specialization == kernels->items[first]->specialization)
    end++;
  return end;
}

static void drop_plain_among(Arena *arena, const Kernels *kernels, int first, int end) {
  Kernels fitting = {0};
  for (int index = first; index < end; index++) {
    Kernel *kernel = kernels->items[index];
    if (!kernel->dropped && !kernel->plain_product) APPEND(arena, fitting, kernel);
  }
  for (int index = first; fitting.count && index < end; index++) {
    Kernel *kernel = kernels->items[index];
    if (!kernel->dropped && kernel->plain_product && is_covered(arena, kernel, &fitting))
      kernel->dropped =
          arena_format(arena, "its product would be a plain loop: %s", kernel->plain_product);
  }
}

void drop_plain_products(Arena *arena, const Kernels *kernels) {
  for (int first = 0, end; first < kernels->count; first = end) {
    end = specialization_end(kernels, first);
    drop_plain_among(arena, kernels, first, end);
  }
}

// Keeps what is left of the specialisation that starts at `first`, and gives where the next does.
static int keep_specialization(Arena *arena, Diagnostics *diagnostics, const Kernels *kernels,
                               int first, Build *build) {
  const Kernel *leader = kernels->items[first];
  int end = specialization_end(kernels, first), kept_before = build->units.count;

  for (int index = first; index < end; index++)
    if (!kernels->items[index]->dropped) APPEND(arena, build->units, kernels->items[index]);
  bool is_empty = build->units.count == kept_before;
  if (is_empty)
    report_error(diagnostics, leader->span, "no configuration of '%s' is left for %s", leader->name,
                 build->target->name);
  for (int index = first; index < end; index++) {
    const Kernel *kernel = kernels->items[index];
    if (!kernel->dropped) continue;
    (is_empty ? report_note : report_aside)(diagnostics, (Span){0}, "%s is left out for %s: %s",
                                            describe_configuration(arena, kernel),
                                            build->target->name, kernel->dropped);
  }
  return end;
}

// What is compiled at once: a unit, or for PTX, whose texts can be joined, each of its stages.
typedef struct {
  int unit, first;
  Nodes stages;
  Arena *arena;  // of the result
  Generated result;
} Piece;

typedef struct {
  Build *build;
  CodeForm form;
  LIST(Piece) pieces;
} Work;

static void generate_piece(void *state, int index) {
  const Work *work = state;
  Piece *piece = &work->pieces.items[index];
  Arena *scratch = arena_create(NULL);
  Generated made =
      generate_code(scratch, work->build->target, work->build->units.items[piece->unit],
                    piece->stages, piece->first, work->form);
  piece->result.code =
      (Bytes){arena_copy(piece->arena, made.code.bytes, made.code.size), made.code.size};
  if (made.failure) piece->result.failure = arena_format(piece->arena, "%s", made.failure);
  arena_free(scratch);
}

static bool is_ptx(const Work *work) {
  return work->build->target->code == CODE_NVPTX && work->form == FORM_MACHINE;
}

static void add_pieces(Arena *arena, Work *work, int unit) {
  Nodes stages = collect_stages(work->build->units.items[unit]);
  bool by_stage = is_ptx(work) && stages.count;
  for (int first = 0; first < (by_stage ? stages.count : 1); first++) {
    Piece piece = {unit, first, by_stage ? (Nodes){stages.items + first, 1, 0} : stages,
                   .arena = arena_create(arena)};
    APPEND(arena, work->pieces, piece);
  }
}

// Gives the unit's first failure, or NULL.
static const char *join_pieces(Arena *arena, const Work *work, int *next, Bytes *code) {
  const Piece *first = &work->pieces.items[*next];
  Text text = {.arena = arena};
  const char *failure = NULL;
  for (; *next < work->pieces.count && work->pieces.items[*next].unit == first->unit; ++*next) {
    const Generated *result = &work->pieces.items[*next].result;
    if (!failure) failure = result->failure;
    if (failure) continue;
    const char *start = text.size ? after_ptx_header(result->code.bytes) : result->code.bytes;
    if (is_ptx(work) && work->build->units.items[first->unit]->debug)
      append_located_ptx(&text, start, &work->build->files);
    else
      text_append(&text, start, result->code.size - (size_t)(start - result->code.bytes));
  }
  *code = (Bytes){text_string(&text), text.size};
  return failure;
}

bool make_build(Arena *arena, Diagnostics *diagnostics, const Target *target,
                const Kernels *kernels, CodeForm form, bool verifies, Build *build) {
  *build = (Build){.target = target};
  for (int first = 0; first < kernels->count;)
    first = keep_specialization(arena, diagnostics, kernels, first, build);
  if (error_count(diagnostics)) return false;

  int count = build->units.count;
  Work work = {.build = build, .form = form};
  for (int unit = 0; unit < count; unit++) add_pieces(arena, &work, unit);
  prepare_code_generation(target, verifies);
  run_on_threads(generate_piece, &work, work.pieces.count);
  build->code = NEW_ARRAY(arena, Bytes, count);
  for (int unit = 0, next = 0; unit < count; unit++) {
    const Kernel *kernel = build->units.items[unit];
    const char *failure = join_pieces(arena, &work, &next, &build->code[unit]);
    if (failure)
      report_error(diagnostics, kernel->span, "cannot compile %s for %s: %s",
                   describe_configuration(arena, kernel), target->name, failure);
    if (kernel->sizes.count > MAX_SIZES)
      report_error(diagnostics, kernel->span, "'%s' has %d sizes, and the limit is %d",
                   kernel->name, kernel->sizes.count, MAX_SIZES);
  }
  return !error_count(diagnostics);
}
