// Matrix instructions and signals on AMD GPUs. A signal is two words of shared memory: the
// arrivals so far, which start again from zero after two phases, and how many end a phase.
#include <string.h>

#include "compiler/ir/products.h"
#include "compiler/llvm/amdgpu.h"

enum { WORD_BYTES = 4, MOST_TOTALS = 8 };

static unsigned block_scope(const Emitter *emitter) {
  return synchronization_scope(emitter, emitter->machine->block_scope);
}

static LLVMValueRef from_first_lane(Emitter *emitter, LLVMValueRef word) {
  return emit_unary_intrinsic(emitter, "llvm.amdgcn.readfirstlane", word);
}

static LLVMValueRef count_of(Emitter *emitter, LLVMValueRef signal) {
  return emit_byte_offset(emitter, signal, constant_i64(emitter, WORD_BYTES));
}

// The stage's first barrier, of all threads, comes before any use of the meeting place.
void open_wave_crew(Emitter *emitter, const Node *stage) {
  emitter->warp_index = from_first_lane(
      emitter, emit_with(emitter, LLVMUDiv, emitter->thread_index, emitter->target->warp_width));
  emitter->meeting_place =
      add_shared_memory(emitter, arena_format(emitter->arena, "meeting%d", stage->id),
                        (int64_t)WORD_BYTES * emitter->target->warp_width);
  LLVMBuildStore(emitter->builder, constant_i32(emitter, 0), emitter->meeting_place);
}

// Signals guard only shared memory, so loads from global memory may stay in flight past them.
static void order_shared_memory(Emitter *emitter, LLVMAtomicOrdering ordering) {
  const char *words[] = {"amdgpu-synchronize-as", "local"};
  LLVMMetadataRef tag[COUNT_OF(words)];
  for (int i = 0; i < COUNT_OF(words); i++)
    tag[i] = LLVMMDStringInContext2(emitter->context, words[i], strlen(words[i]));
  set_metadata(emitter,
               LLVMBuildFenceSyncScope(emitter->builder, ordering, block_scope(emitter), ""),
               "mmra", LLVMMDNodeInContext2(emitter->context, tag, COUNT_OF(tag)));
}

// The first lane arrives for its wave, and the others count in words that nobody reads. A branch
// would let LLVM sink products past it, with all their factors in registers. Gives what each found.
static LLVMValueRef arrive(Emitter *emitter, LLVMValueRef signal, LLVMValueRef count) {
  LLVMValueRef lane =
      emit_with(emitter, LLVMAnd, emitter->thread_index, emitter->target->warp_width - 1);
  LLVMValueRef unread = emit_byte_offset(emitter, emitter->meeting_place,
                                         emit_with(emitter, LLVMMul, lane, WORD_BYTES));
  LLVMValueRef place =
      emit_select(emitter, emit_compare_with(emitter, LLVMIntEQ, lane, 0), signal, unread);
  LLVMValueRef last = emit_with(emitter, LLVMSub, emit_with(emitter, LLVMMul, count, 2), 1);
  return LLVMBuildAtomicRMWSyncScope(emitter->builder, LLVMAtomicRMWBinOpUIncWrap, place, last,
                                     LLVMAtomicOrderingMonotonic, block_scope(emitter));
}

static LLVMValueRef parity_of(Emitter *emitter, LLVMValueRef arrivals, LLVMValueRef count) {
  return emit_resize(emitter, emit_compare(emitter, LLVMIntUGE, arrivals, count), emitter->i32,
                     false);
}

static void wait_for_phase(Emitter *emitter, LLVMValueRef signal, LLVMValueRef count,
                           LLVMValueRef parity) {
  LLVMBasicBlockRef look = new_block(emitter), rest = new_block(emitter), done = new_block(emitter);
  LLVMBuildBr(emitter->builder, look);
  continue_in(emitter, look);
  LLVMValueRef arrivals = LLVMBuildLoad2(emitter->builder, emitter->i32, signal, "");
  LLVMSetOrdering(arrivals, LLVMAtomicOrderingMonotonic);
  LLVMSetAtomicSyncScopeID(arrivals, block_scope(emitter));
  LLVMValueRef differs = from_first_lane(
      emitter, emit_binary(emitter, LLVMXor, parity_of(emitter, arrivals, count), parity));
  LLVMBuildCondBr(emitter->builder, emit_compare_with(emitter, LLVMIntNE, differs, 0), done, rest);
  continue_in(emitter, rest);
  emit_intrinsic(emitter, "llvm.amdgcn.s.sleep", NULL, constant_i32(emitter, 1), NULL);
  LLVMBuildBr(emitter->builder, look);
  continue_in(emitter, done);
}

void meet_some_waves(Emitter *emitter, int threads) {
  LLVMValueRef count = constant_i32(emitter, threads / emitter->target->warp_width);
  LLVMValueRef seen = arrive(emitter, emitter->meeting_place, count);
  wait_for_phase(emitter, emitter->meeting_place, count, parity_of(emitter, seen, count));
}

static LLVMValueRef gather(Emitter *emitter, const LLVMValueRef *values, int count) {
  LLVMValueRef vector = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(values[0]), (unsigned)count));
  for (int i = 0; i < count; i++)
    vector =
        LLVMBuildInsertElement(emitter->builder, vector, values[i], constant_i32(emitter, i), "");
  return vector;
}

static LLVMValueRef gather_factor(Emitter *emitter, Node *const *words, bool is_half) {
  int depth = emitter->target->matrix_depth;
  LLVMValueRef values[MOST_TOTALS] = {0};
  for (int i = 0; i < depth / 2; i++) values[i] = emit_value(emitter, words[i]);
  LLVMTypeRef element =
      is_half ? LLVMHalfTypeInContext(emitter->context) : integer_type(emitter, 16);
  return LLVMBuildBitCast(emitter->builder, gather(emitter, values, depth / 2),
                          LLVMVectorType(element, (unsigned)depth), "");
}

// The instruction gives a lane several rows of one column. With its factors swapped, those are
// columns of one row, as a store wants them.
static void multiply(Emitter *emitter, const Node *statement) {
  const Target *target = emitter->target;
  int count = FRAGMENT_ROWS * FRAGMENT_ROWS / target->warp_width;
  bool is_half = statement->product->types[0] == TYPE_F16;
  LLVMValueRef places[MOST_TOTALS] = {0}, totals[MOST_TOTALS] = {0};
  Node *const *operand = statement->operands;
  for (int i = 0; i < count; i++, operand += 2) {
    places[i] = emit_pointer(emitter, operand);
    totals[i] = LLVMBuildLoad2(emitter->builder, emitter->f32, places[i], "");
  }
  LLVMValueRef rows = gather_factor(emitter, operand, is_half);
  LLVMValueRef columns = gather_factor(emitter, operand + target->matrix_depth / 2, is_half);
  LLVMValueRef sums = gather(emitter, totals, count), none = constant_i32(emitter, 0);
  if (target->warp_width == 64) {
    sums = emit_intrinsic(
        emitter,
        is_half ? "llvm.amdgcn.mfma.f32.16x16x16f16" : "llvm.amdgcn.mfma.f32.16x16x16bf16.1k", NULL,
        columns, rows, sums, none, none, none, NULL);
  } else {
    sums = emit_mixed_intrinsic(
        emitter,
        is_half ? "llvm.amdgcn.wmma.f32.16x16x16.f16" : "llvm.amdgcn.wmma.f32.16x16x16.bf16",
        LLVMTypeOf(sums), (LLVMValueRef[]){columns, rows, sums}, 3);
  }
  for (int i = 0; i < count; i++)
    LLVMBuildStore(emitter->builder,
                   LLVMBuildExtractElement(emitter->builder, sums, constant_i32(emitter, i), ""),
                   places[i]);
}

LLVMValueRef emit_wave_statement(Emitter *emitter, Node *statement) {
  if (statement->operation == IR_MULTIPLY) {
    multiply(emitter, statement);
    return NULL;
  }
  INVARIANT(statement->operation == IR_OPEN_SIGNAL || statement->operation == IR_SIGNAL ||
                statement->operation == IR_WAIT,
            "a stage holds a '%s'", operations[statement->operation].spelling);
  LLVMValueRef signal = emit_pointer(emitter, statement->operands);
  LLVMValueRef last = emit_value(emitter, statement->operands[2]);
  if (statement->operation == IR_OPEN_SIGNAL) {
    LLVMBuildStore(emitter->builder, constant_i32(emitter, 0), signal);
    LLVMBuildStore(emitter->builder, last, count_of(emitter, signal));
    return NULL;
  }
  LLVMValueRef count =
      LLVMBuildLoad2(emitter->builder, emitter->i32, count_of(emitter, signal), "");
  if (statement->operation == IR_SIGNAL) {
    order_shared_memory(emitter, LLVMAtomicOrderingRelease);
    arrive(emitter, signal, count);
  } else {
    wait_for_phase(emitter, signal, count, last);
    order_shared_memory(emitter, LLVMAtomicOrderingAcquire);
  }
  return NULL;
}
