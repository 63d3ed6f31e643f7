// Code for `sim:` targets: the function of one GPU thread, which tells the simulator of each
// access and waits in it at each barrier, and a host entry that hands it over.
#include <string.h>

#include "compiler/ir/products.h"
#include "compiler/llvm/code.h"
#include "compiler/llvm/embed.h"
#include "compiler/llvm/simulated.h"

EMBED_FILE(simulator_code, SIMULATOR_PATH);

Bytes simulator_object(void) { return (Bytes){simulator_code, simulator_code_size}; }

// Unrolled code names the same few lines and buffers over and over.
static LLVMValueRef shared_string(Emitter *emitter, const char *text) {
  const char *name = arena_format(emitter->arena, "text:%s", text);
  LLVMValueRef global = LLVMGetNamedGlobal(emitter->module, name);
  if (global) return global;
  global = constant_string(emitter, text);
  LLVMSetValueName2(global, name, strlen(name));
  return global;
}

LLVMValueRef add_code_site(Emitter *emitter, const Node *statement, CodeSite site) {
  SimulatedFunction *function = emitter->simulated;
  if (statement->span.source) function->span = statement->span;
  const char *path = function->span.source ? function->span.source->path : emitter->kernel->name;
  const char *place = arena_format(emitter->arena, "%s:%d", path, span_line(function->span));
  LLVMValueRef fields[] = {shared_string(emitter, place),
                           shared_string(emitter, site.buffer ? site.buffer : ""),
                           constant_i32(emitter, site.action),
                           constant_i32(emitter, site.memory),
                           constant_i32(emitter, site.element_bytes),
                           constant_i32(emitter, site.count),
                           constant_i32(emitter, site.crew)};
  APPEND(emitter->arena, function->sites,
         LLVMConstStructInContext(emitter->context, fields, COUNT_OF(fields), false));
  function->synchronizes |= has_trait(statement, TOGETHER);
  return constant_i32(emitter, function->sites.count - 1);
}

static Memory memory_of(const Buffer *buffer) {
  if (buffer->space == SPACE_SHARED) return buffer->panels ? IN_PANELS : IN_SHARED;
  if (buffer->space != SPACE_GLOBAL) return IN_UNCONTENDED;
  return buffer->read_only ? IN_READ_ONLY : IN_GLOBAL;
}

// Variables, which must be left for LLVM to turn into registers.
static bool is_surely_inside(const Node *access) {
  const Node *buffer = access->operands[0], *index = access->operands[1];
  return buffer->buffer->space == SPACE_PRIVATE && is_constant(index) && integer_of(index) >= 0 &&
         integer_of(index) + access_count(access) <= integer_of(buffer_extent(buffer, 0));
}

void observe_place(Emitter *emitter, const Node *statement, Node *const *place, Action action,
                   int count) {
  const Node *buffer = place[0];
  LLVMValueRef site = add_code_site(emitter, statement,
                                    (CodeSite){.buffer = buffer->buffer->name,
                                               .action = action,
                                               .memory = memory_of(buffer->buffer),
                                               .element_bytes = type_bytes(buffer->buffer->element),
                                               .count = count});
  LLVMValueRef base = emit_value(emitter, buffer), index = emit_value(emitter, place[1]);
  LLVMValueRef extent = emit_value(emitter, buffer_extent(buffer, 0));
  // The passes give this extent to a tensor whose strides may be negative.
  int64_t low = is_integer_constant(buffer_extent(buffer, 0), MAX_SIZE) ? -MAX_SIZE : 0;
  emit_call(emitter, "tile_simulate_access", emitter->nothing, emitter->simulated->simulation, site,
            base, index, constant_i64(emitter, low), extent, current_trip(emitter), NULL);
}

static void observe_access(Emitter *emitter, Node *access) {
  if (is_surely_inside(access)) return;
  Action action = !has_trait(access, WRITES) ? DOES_READ
                  : has_trait(access, READS) ? DOES_ATOMIC
                                             : DOES_WRITE;
  observe_place(emitter, access, access->operands, action, access_count(access));
}

static LLVMValueRef place_shared_array(Emitter *emitter, Node *array, int64_t bytes) {
  SimulatedFunction *function = emitter->simulated;
  if (array->buffer->panels)
    function->shared_bytes = round_up(function->shared_bytes, PANEL_ALIGNMENT);
  LLVMValueRef offset = constant_i64(emitter, function->shared_bytes);
  function->shared_bytes += round_up(bytes, 16);
  return emit_byte_offset(emitter, function->shared, offset);
}

static void wait_at_barrier(Emitter *emitter, Node *barrier) {
  emit_call(emitter, "tile_simulate_barrier", emitter->nothing, emitter->simulated->simulation,
            add_code_site(emitter, barrier,
                          (CodeSite){.action = DOES_BARRIER, .count = (int)barrier->number}),
            NULL);
}

static void note_fence(Emitter *emitter, Node *fence) {
  (void)fence;
  emit_call(emitter, "tile_simulate_fence", emitter->nothing, emitter->simulated->simulation, NULL);
}

static LLVMValueRef wait_at_shuffle(Emitter *emitter, Node *shuffle, LLVMValueRef word) {
  return emit_call(emitter, "tile_simulate_shuffle", emitter->i32, emitter->simulated->simulation,
                   add_code_site(emitter, shuffle, (CodeSite){.action = DOES_SHUFFLE}), word,
                   constant_i32(emitter, (int64_t)shuffle->number), NULL);
}

static void wait_at_exchange(Emitter *emitter, Node *exchange, LLVMValueRef index,
                             LLVMValueRef word) {
  const Node *array = exchange->operands[0];
  CodeSite site = {.buffer = array->buffer->name,
                   .action = DOES_EXCHANGE,
                   .memory = IN_SHARED,
                   .element_bytes = type_bytes(array->buffer->element),
                   .count = 1};
  emit_call(emitter, "tile_simulate_exchange", emitter->nothing, emitter->simulated->simulation,
            add_code_site(emitter, exchange, site), emit_value(emitter, array), index,
            emit_resize(emitter, word, emitter->i64, false), NULL);
}

static LLVMValueRef call_approximation(Emitter *emitter, Approximation function,
                                       LLVMValueRef operand) {
  return emit_call(emitter, "tile_simulate_approximation", emitter->f32,
                   constant_i32(emitter, function), operand, NULL);
}

static LLVMValueRef emit_thread_function(Emitter *emitter, const Node *stage) {
  LLVMTypeRef types[] = {emitter->pointer, emitter->pointer, emitter->pointer, emitter->i64,
                         emitter->i32};
  LLVMValueRef function = begin_function(emitter, stage->stage->name, types, COUNT_OF(types));
  LLVMSetLinkage(function, LLVMInternalLinkage);
  emitter->simulated->simulation = LLVMGetParam(function, 0);
  load_host_parameters(emitter, stage, LLVMGetParam(function, 1));
  emitter->simulated->shared = LLVMGetParam(function, 2);
  emitter->block_index = LLVMGetParam(function, 3);
  emitter->thread_index = LLVMGetParam(function, 4);
  emitter->warp_index =
      emit_with(emitter, LLVMUDiv, emitter->thread_index, emitter->target->warp_width);
  emit_region(emitter, stage->regions[0]);
  LLVMBuildRetVoid(emitter->builder);
  return function;
}

// A constant `SimulatedStage`.
static LLVMValueRef describe_stage(Emitter *emitter, const Node *stage,
                                   LLVMValueRef thread_function) {
  const SimulatedFunction *function = emitter->simulated;
  LLVMValueRef sites = LLVMConstNull(emitter->pointer);
  if (function->sites.count) {
    sites = LLVMConstArray2(LLVMTypeOf(function->sites.items[0]), function->sites.items,
                            (uint64_t)function->sites.count);
    sites = constant_global(emitter, sites, "sites");
  }
  LLVMValueRef fields[] = {thread_function,
                           sites,
                           constant_i64(emitter, function->sites.count),
                           constant_i64(emitter, stage->stage->threads),
                           constant_i64(emitter, emitter->target->warp_width),
                           constant_i64(emitter, function->shared_bytes),
                           constant_i64(emitter, emitter->private_bytes),
                           constant_i64(emitter, function->synchronizes || stage->stage->cluster),
                           constant_i64(emitter, stage->stage->cluster ? stage->stage->cluster : 1),
                           constant_i64(emitter, stage->stage->crew != NULL)};
  return constant_global(
      emitter, LLVMConstStructInContext(emitter->context, fields, COUNT_OF(fields), false),
      "stage");
}

static void emit_simulated_stage(Emitter *emitter, Node *stage) {
  emitter->simulated = NEW(emitter->arena, SimulatedFunction);
  emitter->simulated->span = stage->span.source ? stage->span : emitter->kernel->span;
  LLVMValueRef description = describe_stage(emitter, stage, emit_thread_function(emitter, stage));
  LLVMValueRef entry = begin_host_entry(emitter, stage);
  emit_call(emitter, "tile_simulate", emitter->nothing, description, LLVMGetParam(entry, 0),
            LLVMGetParam(entry, 1), LLVMGetParam(entry, 2), NULL);
  LLVMBuildRetVoid(emitter->builder);
}

const Machine simulated_machine = {
    .device_scope = "",
    .block_scope = "",
    .emit_stage = emit_simulated_stage,
    .shared_array = place_shared_array,
    .barrier = wait_at_barrier,
    .fence = note_fence,
    .shuffle = wait_at_shuffle,
    .exchange = wait_at_exchange,
    .crew_statement = simulate_crew_statement,
    .observe = observe_access,
    .approximate = call_approximation,
};
