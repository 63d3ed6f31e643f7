#include "compiler/passes/products/contractions.h"

#include "compiler/analysis/polynomial.h"
#include "compiler/passes/tiles/extent.h"

enum { SHORTEST_SIDE = 8, LONGEST_SIDE = 512, FEWEST_RESULTS = 256, FEWEST_STEPS = 4 };

bool split_product(Kernel *kernel, const Nodes *written, Node *statement, Factor *factors) {
  if (statement->operation != IR_ACCUMULATE || statement->combiner->kind != COMBINE_ADD)
    return false;
  const Node *total = statement->operands[0], *loop = owner_of(statement);
  Node *product = access_values(statement)[0];
  if (total->operation != IR_ARRAY || total->buffer->rank || product->operation != IR_MUL ||
      total->buffer->element != product->type || !loop || loop->operation != IR_FOR ||
      loop->loop->carries != CARRIES_REDUCTION || loop->loop->serial || is_inside(total, loop))
    return false;
  for (int side = 0; side < 2; side++) {
    Factor *factor = &factors[side];
    *factor = (Factor){product->operands[side], slice_of(kernel, written, product->operands[side]),
                       NULL, NULL};
    if (factor->slice.is_opaque) return false;
    for (int i = 0; i < factor->slice.statements.count; i++) {
      Node *load = factor->slice.statements.items[i];
      if (load->operation == IR_LOAD && load->operands[0]->operation == IR_TENSOR &&
          is_inside(load, loop) && (!factor->load || access_rank(load) > access_rank(factor->load)))
        factor->load = load;
    }
  }
  return true;
}

bool varies_along(const Factor *factor, Node *loop) {
  if (slice_holds(&factor->slice, loop)) return true;
  if (!factor->slice.own.count) return false;
  Footprint inside = {0};
  add_footprint(factor->slice.kernel->arena, &inside, loop);
  for (int i = 0; i < factor->slice.own.count; i++) {
    if (holds_buffer(&inside.written, factor->slice.own.items[i])) return true;
  }
  return false;
}

static bool may_be_side(const Node *loop) {
  return may_be_axis(loop) && loop->loop->carries <= CARRIES_REDUCTION &&
         loop_bound(loop) >= SHORTEST_SIDE && loop_bound(loop) <= LONGEST_SIDE &&
         (is_constant(loop_count(loop)) || (loop->loop->over_block && !loop->loop->may_be_empty));
}

static bool find_sides(Contraction *contraction) {
  Factor *factors = contraction->factors;
  for (Node *loop = owner_of(contraction->reduced); loop && !factors[0].axis;
       loop = owner_of(loop)) {
    if (!may_be_side(loop)) continue;
    bool first = varies_along(&factors[0], loop);
    if (first == varies_along(&factors[1], loop)) continue;
    if (!factors[1].axis && first) {
      Factor other = factors[0];
      factors[0] = factors[1];
      factors[1] = other;
      first = false;
    }
    if (!factors[!first].axis) factors[!first].axis = loop;
  }
  return factors[0].axis != NULL;
}

static bool is_uniform(const Contraction *contraction, Node *value) {
  const Factor *factors = contraction->factors;
  Slice slice = slice_of(factors->slice.kernel, factors->slice.written, value);
  return is_portable(&slice) && !slice_holds(&slice, factors[0].axis) &&
         !slice_holds(&slice, factors[1].axis);
}

// The fillers must be able to take the same way as every worker.
static bool has_uniform_way(const Contraction *contraction) {
  for (const Node *owner = contraction->reduced; owner->operation != IR_STAGE;
       owner = owner_of(owner)) {
    bool is_for = owner->operation == IR_FOR;
    if (!is_for && (owner->operation != IR_IF || owner->type != TYPE_VOID)) return false;
    if (!is_uniform(contraction, owner->operands[is_for])) return false;
  }
  return true;
}

// A factor that only the workers can compute is computed once, ahead of the loop of the columns.
static bool can_be_held(const Contraction *contraction) {
  const Factor *factor = &contraction->factors[0];
  const Node *columns = contraction->factors[1].axis;
  if (owner_of(contraction->reduced) != columns ||
      varies_within(loop_count(contraction->reduced), columns))
    return false;
  for (int i = 0; i < factor->slice.statements.count; i++) {
    const Node *statement = factor->slice.statements.items[i];
    if (is_inside(statement, columns) && !is_inside(statement, contraction->reduced)) return false;
  }
  return true;
}

static bool recognise(Kernel *kernel, const Nodes *written, Node *statement,
                      Contraction *contraction) {
  *contraction = (Contraction){.accumulation = statement, .reduced = owner_of(statement)};
  const Factor *factors = contraction->factors;
  if (!split_product(kernel, written, statement, contraction->factors) || !find_sides(contraction))
    return false;
  int64_t steps = loop_bound(contraction->reduced);
  return steps >= FEWEST_STEPS && steps <= LONGEST_SIDE && !contraction->reduced->loop->walks &&
         loop_bound(factors[0].axis) * loop_bound(factors[1].axis) >= FEWEST_RESULTS &&
         is_inside(statement->operands[0], factors[1].axis) && has_uniform_way(contraction) &&
         is_portable(&factors[1].slice) &&
         (is_portable(&factors[0].slice) || can_be_held(contraction));
}

static bool is_used_by(const Contractions *found, int first, const Node *statement) {
  for (int i = first; i < found->count; i++) {
    const Contraction *contraction = &found->items[i];
    if (statement == contraction->accumulation ||
        slice_holds(&contraction->factors[0].slice, statement) ||
        slice_holds(&contraction->factors[1].slice, statement))
      return true;
  }
  return false;
}

// The loop gives way to its contractions, so it must hold nothing else.
static void add_loop(Kernel *kernel, const Nodes *written, const Node *loop, Contractions *found) {
  int first = found->count;
  EACH_STATEMENT (statement, loop->regions[0]) {
    Contraction own;
    if (!recognise(kernel, written, statement, &own)) continue;
    if (found->count && own.factors[0].axis != found->items[0].factors[0].axis) continue;
    if (found->count == first || own.factors[1].axis == found->items[first].factors[1].axis)
      APPEND(kernel->arena, *found, own);
  }
  EACH_STATEMENT (statement, loop->regions[0]) {
    if (!is_used_by(found, first, statement)) found->count = first;
  }
}

static bool adds_product(Node *node, void *unused) {
  (void)unused;
  if (node->operation != IR_ACCUMULATE || access_values(node)[0]->operation != IR_MUL) return false;
  int sides = 0;
  for (const Node *loop = owner_of(owner_of(node)); loop; loop = owner_of(loop))
    sides += may_be_side(loop);
  return sides >= 2;
}

bool may_hold_contractions(Node *stage) { return find_within(stage, adds_product, NULL) != NULL; }

// No loop may run along the columns of one contraction and in order for another.
static bool have_one_depth(const Contractions *found) {
  for (int i = 0; i < found->count * found->count; i++) {
    if (is_inside(found->items[i / found->count].factors[1].axis,
                  found->items[i % found->count].factors[1].axis))
      return false;
  }
  return true;
}

Contractions find_contractions(Kernel *kernel, Node *stage, Nodes *written) {
  Contractions found = {0};
  Footprint footprint = {0};
  add_footprint(kernel->arena, &footprint, stage);
  *written = footprint.written;
  Nodes statements = collect_statements(kernel->arena, stage->regions[0]);
  for (int i = 0; i < statements.count; i++) {
    if (runs(statements.items[i], RUNS_IN_ORDER))
      add_loop(kernel, written, statements.items[i], &found);
  }
  return have_one_depth(&found) ? found : (Contractions){0};
}

bool is_coarse(const Kernel *kernel, Type factor) {
  return is_float(factor) && type_bytes(factor) == 1 && kernel->math != MATH_FAST;
}

Node *plain_load(Node *value, Node **guard) {
  *guard = NULL;
  if (value->operation == IR_IF) {
    const Node *otherwise = only_statement(value->regions[1]), *yield = value->regions[0]->last;
    if (!otherwise || !is_constant(otherwise->operands[0]) || otherwise->operands[0]->number ||
        yield->previous != yield->operands[0] || yield->previous->previous)
      return NULL;
    *guard = value->operands[0];
    value = yield->operands[0];
  }
  return value->operation == IR_LOAD && value->operands[0]->operation == IR_TENSOR ? value : NULL;
}

bool is_contiguous_along(Kernel *kernel, const Node *access_or_null, const Node *loop) {
  if (!access_or_null) return false;
  Polynomial offset = polynomial_of(kernel, access_offset(kernel, access_or_null));
  return is_integer_constant(make_polynomial(kernel, take_multiples(kernel, &offset, loop)), 1);
}

// Masks of types.

enum {
  IN_BF16 = 1U << TYPE_BF16 | 1U << TYPE_TF32,
  IN_F16 = 1U << TYPE_F16 | 1U << TYPE_TF32,
};

static unsigned holders_of_type(Type type) {
  if (type == TYPE_F8E4M3 || type == TYPE_F8E5M2) return 1U << type | IN_BF16 | IN_F16;
  return type == TYPE_BF16 ? IN_BF16 : type == TYPE_F16 ? IN_F16 : 1U << type;
}

static unsigned holders_of(const Node *value) {
  Node *const *operands = value->operands;
  if (is_constant(value) && !value->number) return ~0U;
  if (value->operation == IR_IF)
    return holders_of(value->regions[0]->last->operands[0]) &
           holders_of(value->regions[1]->last->operands[0]);
  if (value->operation == IR_SELECT) return holders_of(operands[1]) & holders_of(operands[2]);
  if (value->type == TYPE_I32)
    return (value->range.low >= INT8_MIN && value->range.high <= INT8_MAX ? 1U << TYPE_I8 : 0) |
           (value->range.low >= 0 && value->range.high <= UINT8_MAX ? 1U << TYPE_U8 : 0);
  if (value->type != TYPE_F32) return 0;
  switch (value->operation) {
    case IR_LOAD: return holders_of_type(operands[0]->buffer->element);
    case IR_NARROW: return holders_of_type((Type)value->number);
    case IR_NEG:
    case IR_ABS: return holders_of(operands[0]);
    case IR_MIN:
    case IR_MAX: return holders_of(operands[0]) & holders_of(operands[1]);
    case IR_CONVERT: {
      Range range = operands[0]->range;
      bool is_byte = !is_float(operands[0]->type) &&
                     ((range.low >= -256 && range.high <= 256) ||
                      (operands[0]->type == TYPE_I32 && holders_of(operands[0])));
      return is_byte ? IN_BF16 | IN_F16 : 0;
    }
    default: return 0;
  }
}

bool choose_matrix_types(const Factor *factors, unsigned allowed, Type *types) {
  static const Type families[][2] = {{TYPE_F8E4M3, TYPE_F8E5M2},
                                     {TYPE_I8, TYPE_U8},
                                     {TYPE_BF16, TYPE_BF16},
                                     {TYPE_F16, TYPE_F16},
                                     {TYPE_TF32, TYPE_TF32}};
  for (int family = 0; family < COUNT_OF(families); family++) {
    int fitting = 0;
    for (int side = 0; side < 2; side++) {
      unsigned holders = holders_of(factors[side].value) & allowed;
      types[side] = families[family][!(holders & 1U << families[family][0])];
      fitting +=
          holders & 1U << types[side] && value_type(types[side]) == factors[side].value->type;
    }
    if (fitting == 2) return true;
  }
  return false;
}
