// Hands a crew's products, signals and copies to the simulator, each as one of the structures of
// simulator/crews.h, a word at a time.
#include "compiler/ir/products.h"
#include "compiler/llvm/simulated.h"
#include "compiler/llvm/simulator/crews.h"

typedef struct {
  Emitter *emitter;
  int count;  // of the words so far
} Call;

static LLVMValueRef word_at(Emitter *emitter, int number) {
  SimulatedFunction *function = emitter->simulated;
  INVARIANT(number < MOST_WORDS, "too many words for the simulator");
  if (!function->words) {
    function->words = emit_stack_slot(emitter, LLVMArrayType2(emitter->i64, MOST_WORDS));
    emitter->private_bytes += MOST_WORDS * (int64_t)sizeof(int64_t);
  }
  return emit_byte_offset(emitter, function->words,
                          constant_i64(emitter, number * (int64_t)sizeof(int64_t)));
}

static void put(Call *call, LLVMValueRef value) {
  Emitter *emitter = call->emitter;
  LLVMTypeRef type = LLVMTypeOf(value);
  if (type != emitter->pointer)
    value = emit_resize(emitter, value, emitter->i64, type != emitter->i1);
  LLVMBuildStore(emitter->builder, value, word_at(emitter, call->count++));
}

static void put_number(Call *call, int64_t number) {
  put(call, constant_i64(call->emitter, number));
}

// Leaves room for `room` of them.
static void put_values(Call *call, Node *const *values, int count, int room) {
  for (int i = 0; i < count; i++) put(call, emit_value(call->emitter, values[i]));
  call->count += room - count;
}

static void put_place(Call *call, Node *const *place) {
  put_values(call, (Node *[]){place[0], place[1], buffer_extent(place[0], 0)}, 3, 3);
}

static void put_box(Call *call, const Node *statement, int first_coordinate) {
  const Node *map = statement->operands[2];
  const MapShape *box = map->box;
  const int numbers[] = {box->rank,        box->span,     box->lines,   box->line_dimension,
                         box->has_windows, box->steps[0], box->steps[1]};
  put_place(call, statement->operands);
  for (int i = 0; i < COUNT_OF(numbers); i++) put_number(call, numbers[i]);
  put_values(call, map->operands, 1 + box->rank, 1 + BOX_RANK);
  put_values(call, map->operands + 1 + box->rank, box->rank - 1, BOX_RANK - 1);
  put_values(call, map->operands + box->rank + box->rank, box->has_windows ? 4 : 0, 4);
  put_values(call, statement->operands + first_coordinate,
             statement->operand_count - first_coordinate, BOX_RANK + 2);
}

static void put_copy(Call *call, const Node *copy) {
  Emitter *emitter = call->emitter;
  LLVMValueRef mask = emit_value(emitter, copy->operands[4]);
  Branch reads = begin_branch(emitter, mask);
  push_scope(emitter, NULL, NULL);
  observe_place(emitter, copy, copy->operands + 2, DOES_READ, (int)copy->number);
  pop_scope(emitter);
  begin_otherwise(emitter, &reads);
  end_branch(emitter, &reads, NULL, NULL);
  put_place(call, copy->operands);
  put(call, emit_select(emitter, mask, emit_pointer(emitter, copy->operands + 2),
                        LLVMConstNull(emitter->pointer)));
  put(call, current_trip(emitter));
}

static Encoding encoding_of(Type type) {
  switch (type) {
    case TYPE_F16: return AS_F16;
    case TYPE_BF16: return AS_BF16;
    case TYPE_F8E4M3: return AS_E4M3;
    case TYPE_F8E5M2: return AS_E5M2;
    case TYPE_I8: return AS_I8;
    case TYPE_U8: return AS_U8;
    default: return AS_TF32;
  }
}

static void put_multiply(Call *call, const Node *multiply) {
  const Product *product = multiply->product;
  const Target *target = call->emitter->target;
  int totals = product->blocks * FRAGMENT_ROWS * product->columns / target->warp_width,
      end = multiply->operand_count - (int)multiply->number;
  bool by_group = product->method == BY_GROUP;
  int tiles = !by_group ? 0 : product->is_held ? 1 : 2;
  const int numbers[] = {encoding_of(product->types[0]),
                         encoding_of(product->types[1]),
                         product->blocks,
                         product->columns,
                         by_group ? product->depth : NARROWEST_SPAN / type_bytes(product->types[0]),
                         by_group && product->is_fresh,
                         tiles,
                         target->matrix_depth};
  for (int i = 0; i < COUNT_OF(numbers); i++) put_number(call, numbers[i]);
  put(call, multiply->number ? emit_value(call->emitter, multiply->operands[end])
                             : constant_i64(call->emitter, true));
  call->count += (2 - tiles) * (int)(sizeof(Matrix) / sizeof(int64_t));
  for (int at = end - 2 * tiles; at < end; at += 2) {
    const Panels *panels = multiply->operands[at]->buffer->panels;
    put_place(call, multiply->operands + at);
    put_number(call, panels->lines);
    put_number(call, panels->span);
    put_number(call, panels->is_turned);
  }
  for (int at = 0; at < 2 * totals; at += 2)
    put(call, emit_pointer(call->emitter, multiply->operands + at));
  int words = end - 2 * tiles - 2 * totals;
  put_values(call, multiply->operands + totals + totals, words, words);
}

static CrewOperation put_arguments(Call *call, const Node *statement) {
  Node *const *operands = statement->operands;
  static const CrewOperation on_signals[OPERATION_COUNT] = {[IR_OPEN_SIGNAL] = OPENS_SIGNAL,
                                                            [IR_SIGNAL] = ARRIVES,
                                                            [IR_WAIT] = WAITS,
                                                            [IR_EXPECT] = EXPECTS,
                                                            [IR_TRACK_COPIES] = TRACKS,
                                                            [IR_LOAD_MATRICES] = LOADS_MATRICES};
  switch (statement->operation) {
    case IR_COPY: put_copy(call, statement); return COPIES;
    case IR_STORE_BOX: put_box(call, statement, 3); return STORES_BOX;
    case IR_LOAD_BOX:
      put_box(call, statement, 5);
      put_place(call, operands + 3);
      put_number(call, (int64_t)statement->number);
      return LOADS_BOX;
    case IR_MULTIPLY: put_multiply(call, statement); return MULTIPLIES;
    case IR_AWAIT: put_number(call, (int64_t)statement->number); return AWAITS_PRODUCTS;
    case IR_AWAIT_BOXES: put_number(call, (int64_t)statement->number); return AWAITS_BOXES;
    case IR_WARP_BARRIER: return MEETS_WARP;
    case IR_CLUSTER_BARRIER: return MEETS_CLUSTER;
    default: break;
  }
  if (!on_signals[statement->operation]) return NOT_OF_A_CREW;
  put_place(call, operands);
  put(call, statement->operand_count > 2 ? emit_value(call->emitter, operands[2])
                                         : constant_i64(call->emitter, (int64_t)statement->number));
  return on_signals[statement->operation];
}

// The result comes back in the first four words.
static LLVMValueRef take_matrices(Emitter *emitter) {
  LLVMValueRef words = LLVMGetPoison(LLVMArrayType2(emitter->i32, 4));
  for (int i = 0; i < 4; i++)
    words = LLVMBuildInsertValue(
        emitter->builder, words,
        LLVMBuildLoad2(emitter->builder, emitter->i32, word_at(emitter, i), ""), (unsigned)i, "");
  return words;
}

LLVMValueRef simulate_crew_statement(Emitter *emitter, Node *statement) {
  Call call = {emitter, 0};
  CodeSite site = {.crew = put_arguments(&call, statement), .memory = IN_PANELS};
  if (site.crew == NOT_OF_A_CREW) return NULL;  // maps, fences and registers need no simulation
  int position =
      site.crew == MULTIPLIES ? statement->operand_count - 2 - (int)statement->number : 0;
  if (statement->operand_count && statement->operands[position]->operation == IR_ARRAY) {
    const Buffer *buffer = statement->operands[position]->buffer;
    site.buffer = buffer->name;
    site.element_bytes = type_bytes(buffer->element);
    site.count = site.crew == COPIES ? (int)statement->number : CHUNK_BYTES / site.element_bytes;
  }
  if (site.crew == ARRIVES) site.count = statement->number ? emitter->target->warp_width : 1;
  site.action = site.crew == COPIES || site.crew == LOADS_BOX ? DOES_WRITE : DOES_READ;
  emit_call(emitter, "tile_simulate_crew", emitter->nothing, emitter->simulated->simulation,
            add_code_site(emitter, statement, site), word_at(emitter, 0), NULL);
  return site.crew == LOADS_MATRICES ? take_matrices(emitter) : NULL;
}
