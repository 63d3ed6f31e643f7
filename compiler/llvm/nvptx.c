// Code for NVIDIA GPUs.
#include <inttypes.h>
#include <string.h>

#include "compiler/ir/products.h"
#include "compiler/llvm/code.h"
#include "compiler/llvm/nvptx.h"

enum { GLOBAL_SPACE = 1, MAX_WORDS = 4, MAP_BYTES = 128, MAP_ALIGNMENT = 64 };

static LLVMValueRef read_register(Emitter *emitter, const char *name) {
  return emit_intrinsic(emitter, name, NULL, NULL);
}

static unsigned attribute_kind(const char *name) {
  return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

// The copy engine reads a map where the launch put it, among the parameters.
static LLVMValueRef take_map(Emitter *emitter, unsigned position) {
  LLVMContextRef context = emitter->context;
  const char *in_place = "nvvm.grid_constant";
  LLVMAttributeRef attributes[] = {
      LLVMCreateTypeAttribute(context, attribute_kind("byval"),
                              LLVMArrayType2(integer_type(emitter, 8), MAP_BYTES)),
      LLVMCreateEnumAttribute(context, attribute_kind("align"), MAP_ALIGNMENT),
      LLVMCreateStringAttribute(context, in_place, (unsigned)strlen(in_place), "", 0)};
  for (int i = 0; i < COUNT_OF(attributes); i++)
    LLVMAddAttributeAtIndex(emitter->function, position + 1, attributes[i]);
  return LLVMGetParam(emitter->function, position);
}

// The assembler then knows that it is the same in every lane, and cannot work it out anew.
static LLVMValueRef take_from_first_lane(Emitter *emitter, LLVMValueRef word) {
  return emit_intrinsic(emitter, "llvm.nvvm.shfl.sync.idx.i32", NULL, constant_i32(emitter, -1),
                        word, constant_i32(emitter, 0), constant_i32(emitter, 31), NULL);
}

static void open_crew(Emitter *emitter, const Node *stage) {
  const Crew *crew = stage->stage->crew;
  LLVMAddTargetDependentFunctionAttr(emitter->function, "nvvm.minctasm",
                                     arena_format(emitter->arena, "%d", crew->resident));
  emitter->warp_index =
      take_from_first_lane(emitter, emit_with(emitter, LLVMLShr, emitter->thread_index, 5));
  emitter->panels = LLVMAddGlobalInAddressSpace(
      emitter->module, LLVMArrayType2(integer_type(emitter, 8), 0),
      arena_format(emitter->arena, "%s$panels", stage->stage->name), SHARED_SPACE);
  LLVMSetAlignment(emitter->panels, PANEL_ALIGNMENT);
  emitter->panel_bytes = 0;
  if (crew->method != BY_WARP) return;
  // Its workers are short of registers, and would read this address again in every step.
  LLVMValueRef address = LLVMBuildPtrToInt(emitter->builder, emitter->panels, emitter->i32, "");
  emitter->panels = LLVMBuildIntToPtr(emitter->builder, take_from_first_lane(emitter, address),
                                      LLVMTypeOf(emitter->panels), "");
}

static void emit_nvptx_stage(Emitter *emitter, Node *stage) {
  int count = stage->operand_count - 1, maps = stage_maps(emitter->arena, stage).count;
  LLVMTypeRef *types = NEW_ARRAY(emitter->arena, LLVMTypeRef, count + 1 + maps);
  for (int index = 0; index <= count + maps; index++)
    types[index] = index <= count ? emitter->i64 : emitter->pointer;
  LLVMValueRef entry = begin_function(emitter, stage->stage->name, types, count + 1 + maps);
  emitter->next_map = NEW_ARRAY(emitter->arena, LLVMValueRef, maps);
  for (int index = 0; index < maps; index++)
    emitter->next_map[index] = take_map(emitter, (unsigned)(count + 1 + index));
  LLVMSetFunctionCallConv(entry, LLVMPTXKernelCallConv);
  add_attribute(emitter, entry, LLVMAttributeFunctionIndex, "convergent");
  LLVMAddTargetDependentFunctionAttr(entry, "nvvm.reqntid",
                                     arena_format(emitter->arena, "%d", stage->stage->threads));
  if (stage->stage->most_registers)
    LLVMAddTargetDependentFunctionAttr(
        entry, "nvvm.maxnreg", arena_format(emitter->arena, "%d", stage->stage->most_registers));
  for (int index = 0; index < count; index++)
    emitter->parameters[index] = LLVMGetParam(entry, (unsigned)index);
  LLVMValueRef block = read_register(emitter, "llvm.nvvm.read.ptx.sreg.ctaid.x");
  emitter->block_index = emit_binary(emitter, LLVMAdd, LLVMGetParam(entry, (unsigned)count),
                                     emit_resize(emitter, block, emitter->i64, false));
  emitter->thread_index = read_register(emitter, "llvm.nvvm.read.ptx.sreg.tid.x");
  if (stage->stage->crew) open_crew(emitter, stage);
  if (stage->stage->cluster) open_cluster(emitter, stage);
  emit_region(emitter, stage->regions[0]);
  LLVMBuildRetVoid(emitter->builder);
}

// Only memory that the launch asks for may pass 48 KiB.
static LLVMValueRef emit_shared_array(Emitter *emitter, Node *array, int64_t bytes) {
  if (array->buffer->panels) {
    emitter->panel_bytes += bytes;
    return emit_byte_offset(emitter, emitter->panels,
                            constant_i64(emitter, emitter->panel_bytes - bytes));
  }
  return add_shared_memory(emitter, arena_format(emitter->arena, "shared%d", array->id), bytes);
}

static void emit_barrier(Emitter *emitter, Node *barrier) {
  if (barrier->number) {
    emit_plain(emitter, arena_format(emitter->arena, "bar.sync 1, %d;", (int)barrier->number));
    return;
  }
  emit_intrinsic(emitter, "llvm.nvvm.barrier.cta.sync.aligned.all", NULL, constant_i32(emitter, 0),
                 NULL);
}

static LLVMValueRef emit_butterfly(Emitter *emitter, Node *shuffle, LLVMValueRef word) {
  LLVMValueRef all_lanes = constant_i32(emitter, -1), last_lane = constant_i32(emitter, 31);
  return emit_intrinsic(emitter, "llvm.nvvm.shfl.sync.bfly.i32", NULL, all_lanes, word,
                        constant_i32(emitter, (int64_t)shuffle->number), last_lane, NULL);
}

// A masked access is a predicated instruction. LLVM has none to offer, and given a branch it moves
// the first use of the loaded words into it, so that each load waits before the next can start.
//
//   mov.b32 $0, 0; mov.b32 $1, 0; @$3 ld.global.nc.v2.b32 {$0, $1}, [$2+512];
typedef struct {
  int count, bits;             // of its words
  LLVMTypeRef word;            // in a register, which has at least 16 bits
  const char *suffix, *words;  // of the instruction, and its list of operands
  const char *constraints;     // of the words, the address and the mask
} Predicated;

static const char *constraint_for(int bits) { return bits == 64 ? "l" : bits == 32 ? "r" : "h"; }

static Predicated describe_predicated(Emitter *emitter, LLVMTypeRef vector, const char *modifier) {
  Predicated access = {.count = (int)LLVMGetVectorSize(vector),
                       .bits = bit_width(LLVMGetElementType(vector))};
  INVARIANT(access.count * access.bits <= 128, "an access is wider than the target's widest");
  access.word = integer_type(emitter, access.bits < 16 ? 16 : access.bits);
  access.suffix = access.count == 1
                      ? arena_format(emitter->arena, ".b%d", access.bits)
                      : arena_format(emitter->arena, ".v%d.b%d", access.count, access.bits);
  Text words = {.arena = emitter->arena}, constraints = {.arena = emitter->arena};
  for (int index = 0; index < access.count; index++) {
    text_format(&words, "%s$%d", index ? ", " : "", index);
    text_format(&constraints, "%s%s,", modifier, constraint_for(access.bits));
  }
  text_format(&constraints, "l,b");
  access.words = text_string(&words);
  access.constraints = text_string(&constraints);
  return access;
}

static const char *space_name(const Emitter *emitter, const Buffer *buffer) {
  if (buffer->space == SPACE_SHARED) return "shared";
  if (!buffer->read_only || !is_invariant(emitter, buffer)) return "global";
  // Whole lines come into L2, so a row that straddles two leaves the rest for its neighbour.
  return buffer->streamed ? "global.nc.L1::no_allocate.L2::128B" : "global.nc";
}

static LLVMValueRef emit_masked_load(Emitter *emitter, const Buffer *buffer, Address address,
                                     LLVMValueRef mask, LLVMTypeRef words) {
  Predicated access = describe_predicated(emitter, words, "=&");
  Text text = {.arena = emitter->arena};
  LLVMTypeRef fields[MAX_WORDS];
  bool always = mask == LLVMConstAllOnes(emitter->i1);
  for (int index = 0; index < access.count; index++) {
    if (!always) text_format(&text, "mov.b%d $%d, 0; ", bit_width(access.word), index);
    fields[index] = access.word;
  }
  if (!always) text_format(&text, "@$%d ", access.count + 1);
  text_format(&text, "ld.%s%s {%s}, [$%d+%" PRId64 "];", space_name(emitter, buffer), access.suffix,
              access.words, access.count, address.offset);
  bool is_one = access.count == 1;
  LLVMTypeRef result =
      is_one ? access.word
             : LLVMStructTypeInContext(emitter->context, fields, (unsigned)access.count, false);
  LLVMValueRef arguments[] = {address.pointer, mask};
  LLVMValueRef loaded =
      emit_assembly(emitter, text_string(&text), access.constraints, result, arguments, 2);
  LLVMValueRef vector = LLVMGetPoison(words);
  for (int index = 0; index < access.count; index++) {
    LLVMValueRef word =
        is_one ? loaded : LLVMBuildExtractValue(emitter->builder, loaded, (unsigned)index, "");
    word = emit_from_bits(emitter, word, LLVMGetElementType(words));
    vector =
        LLVMBuildInsertElement(emitter->builder, vector, word, constant_i32(emitter, index), "");
  }
  return vector;
}

static void emit_masked_store(Emitter *emitter, const Buffer *buffer, Address address,
                              LLVMValueRef mask, LLVMValueRef words) {
  Predicated access = describe_predicated(emitter, LLVMTypeOf(words), "");
  LLVMValueRef arguments[MAX_WORDS + 2];
  for (int index = 0; index < access.count; index++) {
    LLVMValueRef word =
        LLVMBuildExtractElement(emitter->builder, words, constant_i32(emitter, index), "");
    arguments[index] = emit_resize(emitter, word, access.word, false);
  }
  arguments[access.count] = address.pointer;
  arguments[access.count + 1] = mask;
  const char *text = arena_format(emitter->arena, "@$%d st.%s%s [$%d+%" PRId64 "], {%s};",
                                  access.count + 1, space_name(emitter, buffer), access.suffix,
                                  access.count, address.offset, access.words);
  emit_assembly(emitter, text, access.constraints, emitter->nothing, arguments, access.count + 2);
}

static void emit_masked_prefetch(Emitter *emitter, Address address, LLVMValueRef mask) {
  const char *text =
      arena_format(emitter->arena, "@$1 prefetch.global.L2 [$0+%" PRId64 "];", address.offset);
  emit_assembly(emitter, text, "l,b", emitter->nothing, (LLVMValueRef[]){address.pointer, mask}, 2);
}

static LLVMValueRef emit_opaque_move(Emitter *emitter, LLVMValueRef bits) {
  bool is_long = LLVMTypeOf(bits) == emitter->i64;
  return emit_assembly(emitter, is_long ? "mov.b64 $0, $1;" : "mov.b32 $0, $1;",
                       is_long ? "=l,l" : "=r,r", LLVMTypeOf(bits), &bits, 1);
}

static LLVMValueRef emit_approximation(Emitter *emitter, Approximation function,
                                       LLVMValueRef operand) {
  static const char *const names[] = {
      [APPROXIMATE_RECIPROCAL] = "llvm.nvvm.rcp.approx.ftz.f",
      [APPROXIMATE_SQRT] = "llvm.nvvm.sqrt.approx.ftz.f",
      [APPROXIMATE_RSQRT] = "llvm.nvvm.rsqrt.approx.ftz.f",
      [APPROXIMATE_LOG2] = "llvm.nvvm.lg2.approx.ftz.f",
      [APPROXIMATE_SIN] = "llvm.nvvm.sin.approx.ftz.f",
      [APPROXIMATE_COS] = "llvm.nvvm.cos.approx.ftz.f",
  };
  if (function == APPROXIMATE_EXP2)
    return emit_unary_intrinsic(emitter, "llvm.nvvm.ex2.approx.ftz", operand);
  if (function != APPROXIMATE_TANH)
    return emit_intrinsic(emitter, names[function], NULL, operand, NULL);
  LLVMValueRef result = emit_unary_intrinsic(emitter, "llvm.tanh", operand);
  LLVMSetFastMathFlags(result, LLVMFastMathApproxFunc);
  return result;
}

const Machine nvptx_machine = {
    .global_space = GLOBAL_SPACE,
    .device_scope = "device",
    .block_scope = "block",
    .flushes_atomic_add = true,
    .emit_stage = emit_nvptx_stage,
    .shared_array = emit_shared_array,
    .barrier = emit_barrier,
    .fence = emit_fence,
    .shuffle = emit_butterfly,
    .masked_load = emit_masked_load,
    .masked_store = emit_masked_store,
    .prefetch = emit_masked_prefetch,
    .settle = emit_opaque_move,
    .exchange = exchange_in_cluster,
    .crew_statement = emit_crew_statement,
    .approximate = emit_approximation,
};
