// Turns the structured statements of a stage into basic blocks.
#include <llvm-c/DebugInfo.h>
#include <string.h>

#include "compiler/ir/build.h"
#include "compiler/llvm/debug.h"
#include "compiler/llvm/lower.h"

// Gives what the region yields, or NULL.
static LLVMValueRef emit_statements(Emitter *emitter, const Region *region);

static LLVMValueRef emit_nested(Emitter *emitter, const Region *region) {
  push_scope(emitter, region->owner, NULL);
  LLVMValueRef yielded = emit_statements(emitter, region);
  pop_scope(emitter);
  return yielded;
}

void emit_region(Emitter *emitter, const Region *region) { emit_nested(emitter, region); }

static LLVMMetadataRef loop_option(Emitter *emitter, const char *name, LLVMValueRef value_or_null) {
  LLVMMetadataRef parts[] = {LLVMMDStringInContext2(emitter->context, name, strlen(name)),
                             value_or_null ? LLVMValueAsMetadata(value_or_null) : NULL};
  return LLVMMDNodeInContext2(emitter->context, parts, value_or_null ? 2 : 1);
}

// A CPU's lane loop becomes one iteration on vectors, which unrolling it first would prevent.
static void mark_lanes(Emitter *emitter, LLVMValueRef branch, int64_t lanes) {
  LLVMMetadataRef options[] = {
      LLVMTemporaryMDNode(emitter->context, NULL, 0),
      loop_option(emitter, "llvm.loop.unroll.disable", NULL),
      loop_option(emitter, "llvm.loop.vectorize.enable", LLVMConstAllOnes(emitter->i1)),
      loop_option(emitter, "llvm.loop.vectorize.width", constant_i32(emitter, lanes)),
      loop_option(emitter, "llvm.loop.interleave.count", constant_i32(emitter, 1))};
  LLVMMetadataRef node = LLVMMDNodeInContext2(emitter->context, options, COUNT_OF(options));
  LLVMMetadataReplaceAllUsesWith(options[0], node);
  set_metadata(emitter, branch, "llvm.loop", node);
}

// On a GPU the passes have done all the unrolling that is wanted.
static void mark_back_edge(Emitter *emitter, const Node *loop, LLVMValueRef branch) {
  bool is_cpu_for = emitter->target->level == LEVEL_LOOPS && loop->operation == IR_FOR;
  if (is_cpu_for && loop->loop->runs == RUNS_AS_AXIS) {
    mark_lanes(emitter, branch, integer_of(loop->operands[1]));
  } else if (!emitter->machine->unrolls_loops || (is_cpu_for && loop->loop->unroll == 1)) {
    set_metadata(emitter, branch, "llvm.loop",
                 self_metadata(emitter, loop_option(emitter, "llvm.loop.unroll.disable", NULL)));
  }
}

// Whether an iterator can take the step that passes its end.
static bool can_overshoot(const Node *loop) {
  if (!is_signed(loop->type)) return false;
  int64_t highest = type_range(loop->type).high;
  int64_t step = loop->operands[2]->range.high;
  return step > 0 && loop->operands[1]->range.high <= highest - (step - 1);
}

LLVMValueRef current_trip(Emitter *emitter) {
  for (int depth = emitter->scopes.count - 1; depth >= 0; depth--)
    if (emitter->scopes.items[depth].trip) return emitter->scopes.items[depth].trip;
  return constant_i64(emitter, 1);
}

// Before a loop: the number of its first trip, or NULL if nothing observes.
static LLVMValueRef first_trip(Emitter *emitter) {
  if (!emitter->machine->observe) return NULL;
  return emit_with(emitter, LLVMMul, current_trip(emitter), INT64_C(0x1e3779b97f4a7c15));
}

// These two stand at the start of a loop's first block, and at the end of its last.
static void begin_trip(Emitter *emitter, LLVMValueRef first, LLVMBasicBlockRef entry) {
  if (!first) return;
  innermost_scope(emitter)->trip = LLVMBuildPhi(emitter->builder, emitter->i64, "");
  add_incoming(innermost_scope(emitter)->trip, first, entry);
}

static void end_loop_scope(Emitter *emitter) {
  LLVMValueRef trip = innermost_scope(emitter)->trip;
  pop_scope(emitter);
  if (trip) add_incoming(trip, emit_with(emitter, LLVMAdd, trip, 1), current_block(emitter));
}

static void emit_for(Emitter *emitter, const Node *loop) {
  LLVMValueRef start = emit_value(emitter, loop->operands[0]);
  LLVMValueRef end = emit_value(emitter, loop->operands[1]);
  LLVMValueRef step = emit_value(emitter, loop->operands[2]);
  LLVMIntPredicate below = is_signed(loop->type) ? LLVMIntSLT : LLVMIntULT;
  LLVMBasicBlockRef preheader = current_block(emitter), entry = new_block(emitter);
  LLVMBasicBlockRef body = new_block(emitter), after = new_block(emitter);
  LLVMBuildCondBr(emitter->builder, emit_compare(emitter, below, start, end), entry, after);

  continue_in(emitter, entry);
  LLVMValueRef first = start, trip = first_trip(emitter);
  if (loop->loop->reverse) {
    LLVMValueRef highest = emit_with(emitter, LLVMSub, end, 1);
    LLVMValueRef distance = emit_binary(emitter, LLVMSub, highest, start);
    first = emit_binary(emitter, LLVMSub, highest, emit_binary(emitter, LLVMURem, distance, step));
  }
  LLVMBuildBr(emitter->builder, body);

  continue_in(emitter, body);
  LLVMValueRef iterator = LLVMBuildPhi(emitter->builder, LLVMTypeOf(start), "");
  push_scope(emitter, loop, preheader);
  begin_trip(emitter, trip, entry);
  bind_value(emitter, loop, iterator);
  emit_statements(emitter, loop->regions[0]);
  end_loop_scope(emitter);

  LLVMValueRef next, goes_on;
  if (loop->loop->reverse) {
    next = emit_binary(emitter, LLVMSub, iterator, step);
    goes_on = emit_compare(emitter, LLVMIntNE, iterator, start);
  } else if (can_overshoot(loop)) {
    next = LLVMBuildNSWAdd(emitter->builder, iterator, step, "");
    goes_on = emit_compare(emitter, below, next, end);
  } else {
    next = emit_binary(emitter, LLVMAdd, iterator, step);
    goes_on = emit_compare(emitter, LLVMIntUGT, emit_binary(emitter, LLVMSub, end, iterator), step);
  }
  add_incoming(iterator, first, entry);
  add_incoming(iterator, next, current_block(emitter));
  mark_back_edge(emitter, loop, LLVMBuildCondBr(emitter->builder, goes_on, body, after));
  continue_in(emitter, after);
}

static void emit_while(Emitter *emitter, const Node *loop) {
  LLVMBasicBlockRef preheader = current_block(emitter), test = new_block(emitter);
  LLVMBasicBlockRef body = new_block(emitter), after = new_block(emitter);
  LLVMValueRef trip = first_trip(emitter);
  LLVMBuildBr(emitter->builder, test);
  continue_in(emitter, test);
  push_scope(emitter, loop, preheader);
  begin_trip(emitter, trip, preheader);
  LLVMValueRef goes_on = emit_statements(emitter, loop->regions[0]);
  release_heap_arrays(emitter, emitter->scopes.count - 1);
  innermost_scope(emitter)->heap_arrays.count = 0;
  LLVMBuildCondBr(emitter->builder, goes_on, body, after);
  continue_in(emitter, body);
  emit_statements(emitter, loop->regions[1]);
  end_loop_scope(emitter);
  mark_back_edge(emitter, loop, LLVMBuildBr(emitter->builder, test));
  continue_in(emitter, after);
}

static LLVMValueRef emit_if(Emitter *emitter, const Node *choice) {
  Branch branch = begin_branch(emitter, emit_value(emitter, choice->operands[0]));
  LLVMValueRef if_true = emit_nested(emitter, choice->regions[0]);
  begin_otherwise(emitter, &branch);
  go_to_span(emitter, choice->span);
  LLVMValueRef if_false = emit_nested(emitter, choice->regions[1]);
  LLVMValueRef value = end_branch(emitter, &branch, if_true, if_false);
  go_to_span(emitter, choice->span);
  return value;
}

static void emit_scope(Emitter *emitter, const Node *scope) {
  LLVMBasicBlockRef exit = new_block(emitter);
  push_scope(emitter, scope, NULL);
  innermost_scope(emitter)->exit = exit;
  emit_statements(emitter, scope->regions[0]);
  pop_scope(emitter);
  LLVMBuildBr(emitter->builder, exit);
  continue_in(emitter, exit);
}

static void emit_leave(Emitter *emitter, const Node *leave) {
  int depth = emitter->scopes.count - 1;
  while (depth >= 0 && emitter->scopes.items[depth].owner != leave->operands[0]) depth--;
  INVARIANT(depth >= 0, "a 'leave' is outside its scope");
  release_heap_arrays(emitter, depth);
  LLVMBuildBr(emitter->builder, emitter->scopes.items[depth].exit);
  continue_in(emitter, new_block(emitter));  // never reached
}

// Lanes exchange 32 bits at a time.
static LLVMValueRef emit_shuffle(Emitter *emitter, Node *shuffle) {
  LLVMValueRef value = emit_value(emitter, shuffle->operands[0]);
  LLVMValueRef bits = emit_bits(emitter, value);
  LLVMValueRef result =
      emitter->machine->shuffle(emitter, shuffle, emit_resize(emitter, bits, emitter->i32, false));
  if (LLVMTypeOf(bits) == emitter->i64) {
    LLVMValueRef high =
        emit_from_bits(emitter, emit_with(emitter, LLVMLShr, bits, 32), emitter->i32);
    high = emitter->machine->shuffle(emitter, shuffle, high);
    high = emit_with(emitter, LLVMShl, emit_resize(emitter, high, emitter->i64, false), 32);
    result = emit_binary(emitter, LLVMOr, high, emit_resize(emitter, result, emitter->i64, false));
  }
  return emit_from_bits(emitter, result, LLVMTypeOf(value));
}

static LLVMValueRef emit_settled(Emitter *emitter, const Node *settle) {
  LLVMValueRef value = emit_value(emitter, settle->operands[0]);
  if (!emitter->machine->settle || settle->type == TYPE_BOOL || LLVMIsConstant(value)) return value;
  return emit_from_bits(emitter, emitter->machine->settle(emitter, emit_bits(emitter, value)),
                        LLVMTypeOf(value));
}

// Whether a store is a step of the reduction that the nearest loop around it carries.
static bool continues_reduction(const Node *store) {
  const Node *variable = store->operands[0], *value = access_values(store)[0],
             *loop = owner_of(store);
  while (loop && !is_loop(loop)) loop = owner_of(loop);
  if (!loop || loop->operation != IR_FOR || loop->loop->carries != CARRIES_REDUCTION ||
      loop->loop->serial || variable->operation != IR_ARRAY || is_inside(variable, loop) ||
      !is_constant(store->operands[1]))
    return false;
  if (value->operation != IR_ADD && value->operation != IR_SUB && value->operation != IR_MUL)
    return false;
  for (int side = 0; side < 2; side++) {
    const Node *operand = value->operands[side];
    if (operand->operation == IR_LOAD && operand->operands[0] == variable) return true;
  }
  return false;
}

// Tile leaves the order of a float reduction open, and LLVM's vectoriser needs to be told so.
static void allow_reordering(Emitter *emitter, const Node *store) {
  const Node *value = access_values(store)[0];
  if (emitter->target->level != LEVEL_LOOPS || !is_float(value->type) ||
      !continues_reduction(store))
    return;
  LLVMValueRef step = emit_value(emitter, value);
  LLVMSetFastMathFlags(step, LLVMGetFastMathFlags(step) | LLVMFastMathAllowReassoc);
}

// A CPU's vectors should not straddle cache lines.
static LLVMValueRef emit_aligned_array(Emitter *emitter, Node *array) {
  LLVMValueRef memory = emit_array(emitter, array);
  if (emitter->target->level == LEVEL_LOOPS && !is_integer_constant(buffer_extent(array, 0), 1))
    LLVMSetAlignment(memory, (unsigned)emitter->target->widest_access);
  return memory;
}

static LLVMValueRef emit_statement(Emitter *emitter, Node *statement) {
  switch (statement->operation) {
    case IR_ARRAY: return emit_aligned_array(emitter, statement);
    case IR_LOAD: return emit_load(emitter, statement);
    case IR_LOAD_WIDE: return emit_load_wide(emitter, statement);
    case IR_ATOMIC: return emit_atomic(emitter, statement);
    case IR_SHUFFLE: return emit_shuffle(emitter, statement);
    case IR_SHIFT_WIDE: return emit_shift_wide(emitter, statement);
    case IR_SETTLE: return emit_settled(emitter, statement);
    case IR_IF: return emit_if(emitter, statement);
    case IR_STORE:
      allow_reordering(emitter, statement);
      emit_store(emitter, statement);
      break;
    case IR_STORE_WIDE: emit_store_wide(emitter, statement); break;
    case IR_PREFETCH: emit_prefetch(emitter, statement); break;
    case IR_EXCHANGE:
      emitter->machine->exchange(emitter, statement, emit_value(emitter, statement->operands[1]),
                                 emit_bits(emitter, emit_value(emitter, statement->operands[2])));
      break;
    case IR_FOR: emit_for(emitter, statement); break;
    case IR_WHILE: emit_while(emitter, statement); break;
    case IR_SCOPE: emit_scope(emitter, statement); break;
    case IR_LEAVE: emit_leave(emitter, statement); break;
    case IR_FENCE: emitter->machine->fence(emitter, statement); break;
    case IR_BARRIER:
      if (emitter->machine->barrier) emitter->machine->barrier(emitter, statement);
      break;
    case IR_PACK: return emit_pack(emitter, statement);
    default:
      INVARIANT(emitter->machine->crew_statement, "a stage holds a '%s'",
                operations[statement->operation].spelling);
      return emitter->machine->crew_statement(emitter, statement);
  }
  return NULL;
}

static LLVMValueRef emit_statements(Emitter *emitter, const Region *region) {
  Position outside = current_position(emitter);
  LLVMValueRef yielded = NULL;
  for (Node *statement = region->first; statement; statement = statement->next) {
    if (statement->operation == IR_NAME) {
      emit_name(emitter, statement);
      continue;
    }
    go_to_span(emitter, statement->span);
    if (statement->operation == IR_YIELD) {
      if (statement->operand_count) yielded = emit_value(emitter, statement->operands[0]);
      break;
    }
    LLVMValueRef value = emit_statement(emitter, statement);
    if (value) bind_value(emitter, statement, value);
  }
  // A loop's last instructions are its header's, but the jump out of a branch is no step back.
  if (region->owner && region->owner->operation == IR_IF)
    outside.span = current_position(emitter).span;
  go_to_position(emitter, outside);
  return yielded;
}
