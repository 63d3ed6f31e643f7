#define _GNU_SOURCE
#include "tests/unit/llvm/workbench.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "compiler/output/files.h"
#include "compiler/output/formats.h"

typedef struct {
  const char *manifest;
  const void *code;
  uint64_t code_size;
  void (*const *entries)(const uint64_t *arguments, int64_t first, int64_t end);
} LoadedImage;

typedef struct {
  uint32_t version, image_count;
  const LoadedImage *images;
} LoadedModule;

Workbench *open_workbench(int threads) {
  Arena *arena = arena_create(NULL);
  Source *source = NEW(arena, Source);
  *source = (Source){.path = "plant.tile", .text = "\nx\n", .size = 3};
  APPEND(arena, source->line_starts, 0);
  APPEND(arena, source->line_starts, 1);
  Kernel *kernel = kernel_create(arena);
  kernel->name = "plant";
  Builder plan = {.kernel = kernel, .region = kernel->body, .span = {source, 1, 2}};
  Node *operands[2 + MAX_TENSORS];  // the blocks, the status word and the tensors
  for (int index = 0; index < COUNT_OF(operands); index++) operands[index] = make_index(kernel, 0);
  Node *stage = build(&plan, IR_STAGE, TYPE_VOID, COUNT_OF(operands), operands);
  stage->stage = NEW(arena, Stage);
  *stage->stage = (Stage){.name = "plant_0", .threads = threads};
  Node *thread = make_leaf(kernel, IR_THREAD_INDEX, TYPE_I32, 0, (Range){0, threads - 1, 0});
  Workbench *bench = NEW(arena, Workbench);
  *bench =
      (Workbench){.arena = arena,
                  .kernel = kernel,
                  .builder = builder_in(&plan, stage->regions[0]),
                  .thread = make_convert(kernel, TYPE_I64, thread),
                  .block = make_leaf(kernel, IR_BLOCK_INDEX, TYPE_I64, 0, (Range){0, MAX_SIZE, 0})};
  return bench;
}

void close_workbench(Workbench *bench) { arena_free(bench->arena); }

Node *add_tensor(Workbench *bench, const char *name, Type element, bool read_only) {
  Kernel *kernel = bench->kernel;
  bench->memory[bench->tensor_count++] = NEW_ARRAY(bench->arena, uint64_t, TENSOR_ELEMENTS);
  Buffer buffer = {name, element, .rank = 1, .space = SPACE_GLOBAL, .read_only = read_only};
  Node *address = make_leaf(kernel, IR_PARAMETER, TYPE_U64, (uint64_t)bench->tensor_count,
                            type_range(TYPE_U64));
  return make_tensor(kernel, new_buffer(kernel, buffer), address,
                     (Node *[]){make_index(kernel, TENSOR_ELEMENTS)}, NULL);
}

Node *add_array(Workbench *bench, const char *name, Space space, Type element, int64_t extent) {
  Buffer buffer = {name, element, .rank = 1, .space = space};
  return build_array(&bench->builder, new_buffer(bench->kernel, buffer),
                     (Node *[]){make_index(bench->kernel, extent)});
}

Node *add_numbered(Builder *builder, Operation operation, Type type, int number,
                   Node *operand_or_null) {
  Node *statement = build(builder, operation, type, operand_or_null != NULL, &operand_or_null);
  statement->number = (uint64_t)number;
  return statement;
}

Node *add_wide_load(Builder *builder, Node *buffer, Node *index, Node *mask, int width) {
  Node *load = build(builder, IR_LOAD_WIDE, TYPE_VOID, 3, (Node *[]){buffer, index, mask});
  load->number = (uint64_t)width;
  return load;
}

void add_wide_copy(Builder *builder, Node *load, Node *buffer, Node *index, Node *mask) {
  Node *operands[3 + 16] = {buffer, index, mask};
  Type type = value_type(buffer->buffer->element);
  for (uint64_t element = 0; element < load->number; element++)
    operands[3 + element] = make_node(builder->kernel, IR_ELEMENT, type, element, 1, &load);
  build(builder, IR_STORE_WIDE, TYPE_VOID, 3 + (int)load->number, operands)->number = load->number;
}

static Bytes package(Workbench *bench, const char *target, const char *extension) {
  Diagnostics *diagnostics = diagnostics_create(bench->arena, stderr);
  Kernels kernels = {0};
  APPEND(bench->arena, kernels, bench->kernel);
  Build built;
  Bytes file;
  if (!make_build(bench->arena, diagnostics, find_target(bench->arena, target), &kernels,
                  FORM_MACHINE, true, &built) ||
      !find_format(extension)->package(bench->arena, diagnostics, &built, 1, &file))
    abort();
  return file;
}

const char *compile_to_ptx(Workbench *bench, const char *target) {
  return package(bench, target, ".ptx").bytes;
}

static void *load_library(Workbench *bench, const char *target) {
  OutputFile file = {
      arena_format(bench->arena, "%s/workbench-%d.so", TILE_BUILD_DIRECTORY, getpid()),
      package(bench, target, ".so")};
  if (!replace_files(bench->arena, diagnostics_create(bench->arena, stderr), &file, 1)) abort();
  void *library = dlopen(file.path, RTLD_NOW);
  INVARIANT(library, "%s", dlerror());
  unlink(file.path);
  return library;
}

void run_stage(Workbench *bench, const char *target, int64_t blocks) {
  void *library = load_library(bench, target);
  const LoadedModule *module = dlsym(library, "tilec_module");
  uint64_t arguments[1 + MAX_TENSORS] = {(uintptr_t)&bench->status};
  for (int index = 0; index < MAX_TENSORS; index++)
    arguments[1 + index] = (uintptr_t)bench->memory[index];

  FILE *captured = tmpfile();
  int standard_error = dup(STDERR_FILENO);
  INVARIANT(captured && standard_error >= 0, "cannot capture standard error");
  dup2(fileno(captured), STDERR_FILENO);
  module->images[0].entries[0](arguments, 0, blocks);
  dup2(standard_error, STDERR_FILENO);
  close(standard_error);
  char messages[4096];
  ssize_t size = pread(fileno(captured), messages, sizeof messages, 0);
  bench->messages = arena_copy(bench->arena, messages, size > 0 ? (size_t)size : 0);
  fclose(captured);
  dlclose(library);
}
