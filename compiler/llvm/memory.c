// Arrays, tables, loads and stores.
//
// A wide access moves a vector of words: 32 bits each, so that narrow elements stay packed until
// they are used, unless an element is larger or the whole access smaller.
#include "compiler/llvm/lower.h"

enum { ARRAY_ALIGNMENT = 16 };

// Only `ref` has such arrays, and it has no site to report a fault from.
static LLVMValueRef emit_heap_array(Emitter *emitter, const Node *array) {
  LLVMValueRef extent = emit_value(emitter, buffer_extent(array, 0));
  extent = emit_extreme(emitter, IR_MAX, TYPE_I64, extent, constant_like(extent, 1));
  LLVMValueRef size = constant_i64(emitter, type_bytes(array->buffer->element));
  LLVMValueRef memory = emit_call(emitter, "calloc", emitter->pointer, extent, size, NULL);
  Branch failed = begin_branch(emitter, LLVMBuildIsNull(emitter->builder, memory, ""));
  const char *message = arena_format(emitter->arena, "ref: error: array '%s'", array->buffer->name);
  emit_call(emitter, "perror", emitter->nothing, constant_string(emitter, message), NULL);
  emit_call(emitter, "exit", emitter->nothing, constant_i32(emitter, 1), NULL);
  begin_otherwise(emitter, &failed);
  end_branch(emitter, &failed, NULL, NULL);
  APPEND(emitter->arena, innermost_scope(emitter)->heap_arrays, memory);
  return memory;
}

LLVMValueRef emit_array(Emitter *emitter, Node *array) {
  const Buffer *buffer = array->buffer;
  const Node *extent = buffer_extent(array, 0);
  int size = type_bytes(buffer->element);
  if (emitter->target->level == LEVEL_MEANING &&
      (!is_constant(extent) || integer_of(extent) > emitter->target->private_bytes / size))
    return emit_heap_array(emitter, array);
  INVARIANT(is_constant(extent), "array '%s' has no constant extent", buffer->name);
  int64_t count = integer_of(extent) > 1 ? integer_of(extent) : 1;
  if (buffer->space == SPACE_SHARED)
    return emitter->machine->shared_array(emitter, array, count * size);

  LLVMTypeRef type = LLVMArrayType2(memory_type(emitter, buffer->element), (uint64_t)count);
  LLVMValueRef memory = emit_stack_slot(emitter, type);
  if (count > 1) LLVMSetAlignment(memory, ARRAY_ALIGNMENT);
  emitter->private_bytes += count * size + ARRAY_ALIGNMENT;
  return memory;
}

LLVMValueRef emit_table(Emitter *emitter, const Node *table) {
  const char *name = arena_format(emitter->arena, "table%d", table->id);
  LLVMValueRef global = LLVMGetNamedGlobal(emitter->module, name);
  if (global) return global;
  Type element = table->buffer->element;
  int64_t count = integer_of(buffer_extent(table, 0));
  LLVMValueRef *values = NEW_ARRAY(emitter->arena, LLVMValueRef, count);
  for (int64_t index = 0; index < count; index++) {
    LLVMValueRef value = constant_of_type(emitter, element, table->buffer->data[index]);
    values[index] = emit_to_memory(emitter, element, value);
  }
  LLVMTypeRef type = memory_type(emitter, element);
  return constant_global(emitter, LLVMConstArray2(type, values, (uint64_t)count), name);
}

static bool is_small_constant(const Node *node) {
  const int64_t limit = 1 << 24;  // so that the offset in bytes fits an instruction
  return is_constant(node) && integer_of(node) > -limit && integer_of(node) < limit;
}

// Gives the index without the constants that it adds, which go to `offset`; NULL if nothing is
// left.
static LLVMValueRef split_index(Emitter *emitter, const Node *index, int64_t *offset) {
  if (is_small_constant(index)) {
    *offset += integer_of(index);
    return NULL;
  }
  if (index->operation == IR_CONVERT && index->operands[0]->type == TYPE_I32)
    return split_index(emitter, index->operands[0], offset);
  if (index->operation == IR_ADD && is_small_constant(index->operands[1]) &&
      (index->type == TYPE_I64 || never_wraps(index)) && *offset == 0) {
    *offset = integer_of(index->operands[1]);
    return split_index(emitter, index->operands[0], offset);
  }
  return emit_resize(emitter, emit_value(emitter, index), emitter->i64, true);
}

static bool is_same_in_all_threads(const Node *node) {
  if (node->operation == IR_MUL && is_constant(node->operands[1])) node = node->operands[0];
  return node->operation == IR_PARAMETER;
}

static LLVMValueRef advance(Emitter *emitter, const Buffer *buffer, LLVMValueRef pointer,
                            LLVMValueRef index) {
  if (!index) return pointer;
  return LLVMBuildGEP2(emitter->builder, memory_type(emitter, buffer->element), pointer, &index, 1,
                       "");
}

// Accesses that lie a multiple of a stride apart share one pointer, as do those a constant apart.
Address emit_address(Emitter *emitter, Node *const *place) {
  const Buffer *buffer = place[0]->buffer;
  Address address = {.pointer = emit_value(emitter, place[0])};
  const Node *index = place[1], *step = NULL;
  if (index->operation == IR_ADD && is_small_constant(index->operands[1])) {
    address.offset = integer_of(index->operands[1]);
    index = index->operands[0];
  }
  for (int side = 0; side < 2 && !step && index->operation == IR_ADD; side++) {
    if (!is_same_in_all_threads(index->operands[side])) continue;
    step = index->operands[side];
    index = index->operands[1 - side];
  }
  address.pointer =
      advance(emitter, buffer, address.pointer, split_index(emitter, index, &address.offset));
  if (step) address.pointer = advance(emitter, buffer, address.pointer, emit_value(emitter, step));
  address.offset *= type_bytes(buffer->element);
  return address;
}

LLVMValueRef emit_pointer(Emitter *emitter, Node *const *place) {
  Address address = emit_address(emitter, place);
  return emit_byte_offset(emitter, address.pointer, constant_i64(emitter, address.offset));
}

LLVMValueRef emit_access_pointer(Emitter *emitter, Node *access) {
  if (emitter->machine->observe) emitter->machine->observe(emitter, access);
  return emit_pointer(emitter, access->operands);
}

static bool is_read_only(const Buffer *buffer) {
  return buffer->read_only || buffer->space == SPACE_CONSTANT;
}

bool is_invariant(const Emitter *emitter, const Buffer *buffer) {
  return buffer->space == SPACE_CONSTANT || (buffer->read_only && !emitter->is_early);
}

// Tells LLVM that no store changes what is read-only, so that it vectorises with no check.
static void mark_alias_scope(Emitter *emitter, LLVMValueRef instruction, const char *kind) {
  if (!emitter->read_only_scope) {
    LLVMMetadataRef scope = self_metadata(emitter, self_metadata(emitter, NULL));
    emitter->read_only_scope = LLVMMDNodeInContext2(emitter->context, &scope, 1);
  }
  set_metadata(emitter, instruction, kind, emitter->read_only_scope);
}

static unsigned access_bytes(const Node *access) {
  return (unsigned)(access_count(access) * type_bytes(access->operands[0]->buffer->element));
}

static LLVMValueRef load_as(Emitter *emitter, Node *access, LLVMTypeRef type) {
  LLVMValueRef load =
      LLVMBuildLoad2(emitter->builder, type, emit_access_pointer(emitter, access), "");
  LLVMSetAlignment(load, access_bytes(access));
  const Buffer *buffer = access->operands[0]->buffer;
  if (is_invariant(emitter, buffer))
    set_metadata(emitter, load, "invariant.load", LLVMMDNodeInContext2(emitter->context, NULL, 0));
  if (is_read_only(buffer)) mark_alias_scope(emitter, load, "alias.scope");
  return load;
}

static void store_as_is(Emitter *emitter, Node *access, LLVMValueRef stored) {
  LLVMValueRef store =
      LLVMBuildStore(emitter->builder, stored, emit_access_pointer(emitter, access));
  LLVMSetAlignment(store, access_bytes(access));
  mark_alias_scope(emitter, store, "noalias");
}

LLVMValueRef emit_load(Emitter *emitter, Node *load) {
  const Buffer *buffer = load->operands[0]->buffer;
  LLVMTypeRef type = memory_type(emitter, buffer->element);
  LLVMValueRef value = load_as(emitter, load, type);
  // LLVM does not know that a product's results come only with the wait.
  if (buffer->is_awaited && emitter->machine->settle)
    value =
        emit_from_bits(emitter, emitter->machine->settle(emitter, emit_bits(emitter, value)), type);
  return emit_from_memory(emitter, buffer->element, value);
}

void emit_store(Emitter *emitter, Node *store) {
  LLVMValueRef value = emit_value(emitter, access_values(store)[0]);
  store_as_is(emitter, store, emit_to_memory(emitter, store->operands[0]->buffer->element, value));
}

static LLVMTypeRef words_type(const Emitter *emitter, const Node *access) {
  unsigned bytes = access_bytes(access);
  if (bytes < 4) return LLVMVectorType(integer_type(emitter, 8 * (int)bytes), 1);
  return type_bytes(access->operands[0]->buffer->element) == 8
             ? LLVMVectorType(emitter->i64, bytes / 8)
             : LLVMVectorType(emitter->i32, bytes / 4);
}

static bool is_predicated(const Emitter *emitter, const Node *access) {
  return emitter->machine->masked_load && access->operands[0]->buffer->space != SPACE_PRIVATE;
}

// What the taken way computes must not be remembered after it.
static Branch begin_masked(Emitter *emitter, LLVMValueRef mask) {
  Branch branch = begin_branch(emitter, mask);
  push_scope(emitter, NULL, NULL);
  return branch;
}

static LLVMValueRef end_masked(Emitter *emitter, Branch *branch, LLVMValueRef loaded_or_null) {
  pop_scope(emitter);
  begin_otherwise(emitter, branch);
  return end_branch(emitter, branch, loaded_or_null,
                    loaded_or_null ? LLVMConstNull(LLVMTypeOf(loaded_or_null)) : NULL);
}

LLVMValueRef emit_load_wide(Emitter *emitter, Node *load) {
  LLVMTypeRef type = words_type(emitter, load);
  bool needs_hint = load->operands[0]->buffer->streamed && is_predicated(emitter, load);
  if (is_integer_constant(load->operands[2], true) && !needs_hint)
    return load_as(emitter, load, type);
  LLVMValueRef mask = emit_value(emitter, load->operands[2]);
  if (is_predicated(emitter, load))
    return emitter->machine->masked_load(emitter, load->operands[0]->buffer,
                                         emit_address(emitter, load->operands), mask, type);
  Branch branch = begin_masked(emitter, mask);
  return end_masked(emitter, &branch, load_as(emitter, load, type));
}

static Type loaded_type(const Node *element) {
  return element->operands[0]->operands[0]->buffer->element;
}

// As it lay in memory.
static LLVMValueRef unpack_element(Emitter *emitter, const Node *element, LLVMValueRef words) {
  Type type = loaded_type(element);
  int byte = (int)element->number * type_bytes(type);
  int size = bit_width(LLVMGetElementType(LLVMTypeOf(words))) / 8;
  LLVMValueRef word =
      LLVMBuildExtractElement(emitter->builder, words, constant_i32(emitter, byte / size), "");
  if (byte % size) word = emit_with(emitter, LLVMLShr, word, 8 * (int64_t)(byte % size));
  return emit_from_bits(emitter, word, memory_type(emitter, type));
}

LLVMValueRef emit_element(Emitter *emitter, const Node *element, LLVMValueRef words) {
  return emit_from_memory(emitter, loaded_type(element), unpack_element(emitter, element, words));
}

// A narrow element that is only copied is neither widened nor rounded.
static LLVMValueRef emit_stored(Emitter *emitter, Type type, const Node *value) {
  if (value->operation == IR_ELEMENT && is_narrow(type) && loaded_type(value) == type)
    return unpack_element(emitter, value, emit_value(emitter, value->operands[0]));
  return emit_to_memory(emitter, type, emit_value(emitter, value));
}

static LLVMValueRef pack_values(Emitter *emitter, Type element, Node *const *values, int count,
                                LLVMTypeRef words) {
  LLVMValueRef packed =
      LLVMGetPoison(LLVMVectorType(memory_type(emitter, element), (unsigned)count));
  for (int index = 0; index < count; index++) {
    LLVMValueRef stored = emit_stored(emitter, element, values[index]);
    packed =
        LLVMBuildInsertElement(emitter->builder, packed, stored, constant_i32(emitter, index), "");
  }
  return LLVMBuildBitCast(emitter->builder, packed, words, "");
}

LLVMValueRef emit_pack(Emitter *emitter, const Node *pack) {
  return pack_values(emitter, (Type)pack->number, pack->operands, pack->operand_count,
                     emitter->i32);
}

static LLVMValueRef pack_words(Emitter *emitter, Node *store) {
  Type element = store->operands[0]->buffer->element;
  const Node *load = whole_load(access_values(store), access_count(store));
  if (load && load->operands[0]->buffer->element == element) return emit_value(emitter, load);
  return pack_values(emitter, element, access_values(store), access_count(store),
                     words_type(emitter, store));
}

void emit_store_wide(Emitter *emitter, Node *store) {
  LLVMValueRef words = pack_words(emitter, store), mask = emit_value(emitter, store->operands[2]);
  if (is_integer_constant(store->operands[2], true)) {
    store_as_is(emitter, store, words);
  } else if (is_predicated(emitter, store)) {
    emitter->machine->masked_store(emitter, store->operands[0]->buffer,
                                   emit_address(emitter, store->operands), mask, words);
  } else {
    Branch branch = begin_masked(emitter, mask);
    store_as_is(emitter, store, words);
    end_masked(emitter, &branch, NULL);
  }
}

void emit_prefetch(Emitter *emitter, Node *prefetch) {
  if (!emitter->machine->prefetch) return;
  emitter->machine->prefetch(emitter, emit_address(emitter, prefetch->operands),
                             emit_value(emitter, prefetch->operands[2]));
}

// Whole words move first, half of the possible distance at a time, and then bytes.
LLVMValueRef emit_shift_wide(Emitter *emitter, Node *shift) {
  enum { MOST_WORDS = 8 };
  LLVMValueRef halves[] = {emit_value(emitter, shift->operands[1]),
                           emit_value(emitter, shift->operands[2])};
  LLVMValueRef words[MOST_WORDS] = {0}, result = halves[0];
  int count = (int)LLVMGetVectorSize(LLVMTypeOf(result)),
      size = type_bytes(shift->operands[0]->buffer->element);
  LLVMValueRef bytes = emit_with(emitter, LLVMMul, emit_value(emitter, shift->operands[3]), size);
  for (int i = 0; i < 2 * count; i++)
    words[i] = LLVMBuildExtractElement(emitter->builder, halves[i >= count],
                                       constant_i32(emitter, i % count), "");
  for (int distance = count / 2; distance > 0; distance /= 2) {
    LLVMValueRef bit =
        emit_with(emitter, LLVMAnd, emit_with(emitter, LLVMUDiv, bytes, (int64_t)4 * distance), 1);
    LLVMValueRef moves = LLVMBuildNeg(emitter->builder, bit, "");
    // As a condition, it would be copied anew for each word.
    if (emitter->machine->settle) moves = emitter->machine->settle(emitter, moves);
    for (int i = 0; i < count + distance; i++) {
      LLVMValueRef differs = emit_binary(emitter, LLVMXor, words[i], words[i + distance]);
      words[i] =
          emit_binary(emitter, LLVMXor, words[i], emit_binary(emitter, LLVMAnd, differs, moves));
    }
  }
  for (int i = 0; i < count; i++) {
    if (size < 4)
      words[i] = emit_intrinsic(emitter, "llvm.fshr", emitter->i32, words[i + 1], words[i],
                                emit_with(emitter, LLVMMul, bytes, 8), NULL);
    result =
        LLVMBuildInsertElement(emitter->builder, result, words[i], constant_i32(emitter, i), "");
  }
  return result;
}
