// Atomic updates, which are relaxed: one instruction where that has Tile's meaning, and otherwise
// a compare-and-swap loop on the element's bits.
#include <string.h>

#include "compiler/llvm/lower.h"

typedef struct {
  CombineKind kind;
  Type element;
  LLVMValueRef pointer, operand, replacement;  // the last for `compare_exchange`
  unsigned scope;
} Update;

unsigned synchronization_scope(const Emitter *emitter, const char *name) {
  return LLVMGetSyncScopeID(emitter->context, name, strlen(name));
}

void emit_fence(Emitter *emitter, Node *fence) {
  (void)fence;
  LLVMBuildFenceSyncScope(emitter->builder, LLVMAtomicOrderingAcquireRelease,
                          synchronization_scope(emitter, emitter->machine->device_scope), "");
}

static LLVMValueRef to_bits(Emitter *emitter, const Update *update, LLVMValueRef value) {
  return emit_bits(emitter, emit_to_memory(emitter, update->element, value));
}

static LLVMValueRef from_bits(Emitter *emitter, const Update *update, LLVMValueRef bits) {
  LLVMValueRef stored = emit_from_bits(emitter, bits, memory_type(emitter, update->element));
  return emit_from_memory(emitter, update->element, stored);
}

static LLVMValueRef combine(Emitter *emitter, const Update *update, LLVMValueRef old) {
  Type type = value_type(update->element);
  LLVMValueRef operand = update->operand;
  switch (update->kind) {
    case COMBINE_ADD:
      return emit_binary(emitter, is_float(type) ? LLVMFAdd : LLVMAdd, old, operand);
    case COMBINE_MUL:
      return emit_binary(emitter, is_float(type) ? LLVMFMul : LLVMMul, old, operand);
    case COMBINE_MIN: return emit_extreme(emitter, IR_MIN, type, old, operand);
    case COMBINE_MAX: return emit_extreme(emitter, IR_MAX, type, old, operand);
    case COMBINE_AND: return emit_binary(emitter, LLVMAnd, old, operand);
    case COMBINE_OR: return emit_binary(emitter, LLVMOr, old, operand);
    case COMBINE_XOR: return emit_binary(emitter, LLVMXor, old, operand);
    default: INVARIANT(update->kind == COMBINE_EXCHANGE, "an atomic has two values or a function");
  }
  return operand;
}

static LLVMValueRef updated_bits(Emitter *emitter, const Update *update, LLVMValueRef old) {
  if (update->kind != COMBINE_COMPARE_EXCHANGE)
    return to_bits(emitter, update, combine(emitter, update, from_bits(emitter, update, old)));
  LLVMValueRef matches =
      emit_compare(emitter, LLVMIntEQ, old, to_bits(emitter, update, update->operand));
  return emit_select(emitter, matches, to_bits(emitter, update, update->replacement), old);
}

static LLVMValueRef load_bits(Emitter *emitter, const Update *update) {
  LLVMTypeRef type = integer_type(emitter, 8 * type_bytes(update->element));
  return LLVMBuildLoad2(emitter->builder, type, update->pointer, "");
}

// Each of the next seven gives the element's old bits.
static LLVMValueRef update_alone(Emitter *emitter, const Update *update) {
  LLVMValueRef old = load_bits(emitter, update);
  LLVMBuildStore(emitter->builder, updated_bits(emitter, update, old), update->pointer);
  return old;
}

static LLVMValueRef compare_and_swap(Emitter *emitter, const Update *update, LLVMValueRef expected,
                                     LLVMValueRef replacement) {
  LLVMValueRef outcome = LLVMBuildAtomicCmpXchgSyncScope(
      emitter->builder, update->pointer, expected, replacement, LLVMAtomicOrderingMonotonic,
      LLVMAtomicOrderingMonotonic, update->scope);
  return LLVMBuildExtractValue(emitter->builder, outcome, 0, "");
}

static LLVMValueRef read_bits(Emitter *emitter, const Update *update) {
  LLVMValueRef bits = load_bits(emitter, update);
  LLVMSetOrdering(bits, LLVMAtomicOrderingMonotonic);
  LLVMSetAtomicSyncScopeID(bits, update->scope);
  return bits;
}

static LLVMValueRef write_bits(Emitter *emitter, const Update *update) {
  LLVMValueRef bits = to_bits(emitter, update, update->operand);
  LLVMValueRef store = LLVMBuildStore(emitter->builder, bits, update->pointer);
  LLVMSetOrdering(store, LLVMAtomicOrderingMonotonic);
  LLVMSetAtomicSyncScopeID(store, update->scope);
  return LLVMGetPoison(LLVMTypeOf(bits));
}

// It writes nothing if nothing would change, which spares a contended `min` or `max` most swaps.
static LLVMValueRef update_by_loop(Emitter *emitter, const Update *update) {
  LLVMValueRef first = read_bits(emitter, update);
  LLVMBasicBlockRef before = current_block(emitter), attempt = new_block(emitter);
  LLVMBasicBlockRef swap = new_block(emitter), done = new_block(emitter);
  LLVMBuildBr(emitter->builder, attempt);
  continue_in(emitter, attempt);
  LLVMValueRef old = LLVMBuildPhi(emitter->builder, LLVMTypeOf(first), "");
  LLVMValueRef updated = updated_bits(emitter, update, old);
  LLVMBuildCondBr(emitter->builder, emit_compare(emitter, LLVMIntEQ, updated, old), done, swap);
  continue_in(emitter, swap);
  LLVMValueRef found = compare_and_swap(emitter, update, old, updated);
  LLVMBuildCondBr(emitter->builder, emit_compare(emitter, LLVMIntEQ, found, old), done, attempt);
  add_incoming(old, first, before);
  add_incoming(old, found, swap);
  continue_in(emitter, done);
  return old;
}

static LLVMValueRef update_at_once(Emitter *emitter, const Update *update, LLVMAtomicRMWBinOp how) {
  LLVMValueRef operand =
      how == LLVMAtomicRMWBinOpFAdd ? update->operand : to_bits(emitter, update, update->operand);
  return emit_bits(emitter,
                   LLVMBuildAtomicRMWSyncScope(emitter->builder, how, update->pointer, operand,
                                               LLVMAtomicOrderingMonotonic, update->scope));
}

// Beside an operand this large a subnormal vanishes anyway, and no sum but zero is subnormal.
static LLVMValueRef add_without_flushing(Emitter *emitter, const Update *update) {
  LLVMValueRef magnitude = emit_unary_intrinsic(emitter, "llvm.fabs", update->operand);
  Branch branch =
      begin_branch(emitter, emit_float_compare_with(emitter, LLVMRealUGE, magnitude, 0x1p-100));
  LLVMValueRef if_large = update_at_once(emitter, update, LLVMAtomicRMWBinOpFAdd);
  begin_otherwise(emitter, &branch);
  return end_branch(emitter, &branch, if_large, update_by_loop(emitter, update));
}

static bool find_instruction(const Update *update, LLVMAtomicRMWBinOp *how) {
  Type element = update->element;
  switch (update->kind) {
    case COMBINE_EXCHANGE: *how = LLVMAtomicRMWBinOpXchg; return true;
    case COMBINE_AND: *how = LLVMAtomicRMWBinOpAnd; return is_integer(element);
    case COMBINE_OR: *how = LLVMAtomicRMWBinOpOr; return true;
    case COMBINE_XOR: *how = LLVMAtomicRMWBinOpXor; return is_integer(element);
    case COMBINE_ADD:
      *how = is_float(element) ? LLVMAtomicRMWBinOpFAdd : LLVMAtomicRMWBinOpAdd;
      return !is_float(element) || !is_narrow(element);
    case COMBINE_MIN:
      *how = is_signed(element) ? LLVMAtomicRMWBinOpMin : LLVMAtomicRMWBinOpUMin;
      break;
    case COMBINE_MAX:
      *how = is_signed(element) ? LLVMAtomicRMWBinOpMax : LLVMAtomicRMWBinOpUMax;
      break;
    default: return false;
  }
  return is_integer(element) && !is_narrow(element);  // a narrow one is compared before it wraps
}

static LLVMValueRef update_bits(Emitter *emitter, const Update *update, Space space) {
  if (update->kind == COMBINE_READ) return read_bits(emitter, update);
  if (update->kind == COMBINE_WRITE) return write_bits(emitter, update);
  if (space == SPACE_PRIVATE || emitter->target->level == LEVEL_MEANING)
    return update_alone(emitter, update);
  if (update->kind == COMBINE_COMPARE_EXCHANGE) {
    LLVMValueRef expected = to_bits(emitter, update, update->operand);
    return compare_and_swap(emitter, update, expected,
                            to_bits(emitter, update, update->replacement));
  }
  if (update->kind == COMBINE_ADD && update->element == TYPE_F32 && space == SPACE_GLOBAL &&
      emitter->machine->flushes_atomic_add)
    return add_without_flushing(emitter, update);
  LLVMAtomicRMWBinOp how;
  return find_instruction(update, &how) ? update_at_once(emitter, update, how)
                                        : update_by_loop(emitter, update);
}

LLVMValueRef emit_atomic(Emitter *emitter, Node *atomic) {
  const Buffer *buffer = atomic->operands[0]->buffer;
  const Machine *machine = emitter->machine;
  Update update = {.kind = (CombineKind)atomic->number, .element = buffer->element};
  update.operand = emit_value(emitter, access_values(atomic)[0]);
  if (update.kind == COMBINE_COMPARE_EXCHANGE)
    update.replacement = emit_value(emitter, access_values(atomic)[1]);
  update.pointer = emit_access_pointer(emitter, atomic);
  update.scope = synchronization_scope(
      emitter, buffer->space == SPACE_SHARED ? machine->block_scope : machine->device_scope);
  return from_bits(emitter, &update, update_bits(emitter, &update, buffer->space));
}
