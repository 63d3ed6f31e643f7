#include "compiler/ir/combine.h"

#include <math.h>
#include <string.h>

#include "compiler/ir/rewrite.h"

static const struct {
  Combiner combiner;
  Operation operation;
} builtins[] = {
    {{COMBINE_ADD, 1, true, "add", NULL}, IR_ADD},
    {{COMBINE_MUL, 1, true, "mul", NULL}, IR_MUL},
    {{COMBINE_MIN, 1, true, "min", NULL}, IR_MIN},
    {{COMBINE_MAX, 1, true, "max", NULL}, IR_MAX},
    {{COMBINE_AND, 1, true, "and", NULL}, IR_AND},
    {{COMBINE_OR, 1, true, "or", NULL}, IR_OR},
    {{COMBINE_XOR, 1, true, "xor", NULL}, IR_XOR},
    {{COMBINE_MIN_AT, 2, true, "min_at", NULL}, IR_MIN},
    {{COMBINE_MAX_AT, 2, true, "max_at", NULL}, IR_MAX},
    {{COMBINE_FUNCTION, 0, false, "function", NULL}, OPERATION_COUNT},
    {{COMBINE_EXCHANGE, 1, false, "exchange", NULL}, OPERATION_COUNT},
    {{COMBINE_COMPARE_EXCHANGE, 1, false, "compare_exchange", NULL}, OPERATION_COUNT},
    {{COMBINE_READ, 1, false, "read", NULL}, OPERATION_COUNT},
    {{COMBINE_WRITE, 1, false, "write", NULL}, OPERATION_COUNT},
};

const Combiner *builtin_combiner(CombineKind kind) { return &builtins[kind].combiner; }
const char *combine_name(CombineKind kind) { return builtins[kind].combiner.name; }
Operation combine_operation(CombineKind kind) { return builtins[kind].operation; }

bool is_ranked(const Combiner *combiner) {
  return combiner->kind == COMBINE_MIN_AT || combiner->kind == COMBINE_MAX_AT;
}

bool same_combiner(const Combiner *combiner, const Combiner *other) {
  return combiner->kind == other->kind && strcmp(combiner->name, other->name) == 0;
}

Node *make_identity(Kernel *kernel, const Combiner *combiner, int position, Type type) {
  if (combiner->kind == COMBINE_FUNCTION) {
    return make_constant(kernel, type, combiner->identity[position]);
  }
  if (position == 1) return make_integer(kernel, type, -1);
  Operation operation = combine_operation(combiner->kind);
  if (is_float(type)) {
    double extreme = operation == IR_MIN ? INFINITY : -INFINITY;
    return make_float(kernel, type, operation == IR_ADD ? 0 : operation == IR_MUL ? 1 : extreme);
  }
  switch (operation) {
    case IR_MUL: return make_integer(kernel, type, 1);
    case IR_AND: return make_integer(kernel, type, -1);
    case IR_MIN: return make_integer(kernel, type, is_signed(type) ? type_range(type).high : -1);
    case IR_MAX: return make_integer(kernel, type, is_signed(type) ? type_range(type).low : 0);
    default: return make_integer(kernel, type, 0);
  }
}

Node *make_neutral(Kernel *kernel, const Combiner *combiner, int position, Type type) {
  if (combiner->kind == COMBINE_ADD && is_float(type)) return make_float(kernel, type, -0.0);
  return make_identity(kernel, combiner, position, type);
}

Node *make_reaches(Kernel *kernel, Node *value, Node *extreme) {
  return make_binary(kernel, IR_OR, make_binary(kernel, IR_EQ, value, extreme),
                     make_binary(kernel, IR_NE, value, value));
}

static void inline_function(Builder *builder, const Node *accumulation, Node *const *earlier,
                            Node *const *later, Node **result) {
  uint64_t count = (uint64_t)accumulation->combiner->count;
  Rewriter rewriter = {.builder = *builder};
  EACH_STATEMENT (statement, accumulation->regions[0]) {
    uint64_t at = statement->number;
    if (statement->operation == IR_ARGUMENT) {
      rewriter_bind(&rewriter, statement, at < count ? earlier[at] : later[at - count]);
    } else if (statement->operation == IR_YIELD) {
      memcpy(result, rewrite_operands(&rewriter, statement), count * sizeof(Node *));
    } else {
      rewrite_statement(&rewriter, statement);
    }
  }
}

void build_combine(Builder *builder, const Node *accumulation, Node *const *earlier,
                   Node *const *later, Node **result) {
  Kernel *kernel = builder->kernel;
  const Combiner *combiner = accumulation->combiner;
  if (combiner->kind == COMBINE_FUNCTION) {
    inline_function(builder, accumulation, earlier, later, result);
    return;
  }
  Node *value = make_binary(kernel, combine_operation(combiner->kind), earlier[0], later[0]);
  if (is_ranked(combiner)) {
    Node *none = make_identity(kernel, combiner, 1, earlier[1]->type);
    result[1] =
        make_binary(kernel, IR_MIN,
                    make_select(kernel, make_reaches(kernel, earlier[0], value), earlier[1], none),
                    make_select(kernel, make_reaches(kernel, later[0], value), later[1], none));
  }
  result[0] = value;
}

static Node *give_operator(const Builder *builder, Node *node, const Node *model) {
  node->combiner = model->combiner;
  rewrite_into(&(Rewriter){.builder = *builder}, model->regions[0], node->regions[0]);
  return node;
}

Node *build_accumulate_like(Builder *builder, const Node *model, Node *const *buffers,
                            Node *const *indices, Node *const *values) {
  return give_operator(builder,
                       build_accumulate(builder, model->combiner, buffers, indices, values), model);
}

Node *build_combine_threads(Builder *builder, const Node *model, Node *const *variables) {
  return give_operator(
      builder, build(builder, IR_COMBINE_THREADS, TYPE_VOID, model->combiner->count, variables),
      model);
}

Node *build_scan(Builder *builder, const Node *model, int count, Node *const *operands) {
  return give_operator(builder, build(builder, IR_SCAN, TYPE_VOID, count, operands), model);
}

void build_update(Builder *builder, const Node *accumulation, Node *const *buffers,
                  Node *const *indices, Node *const *values) {
  Kernel *kernel = builder->kernel;
  int count = accumulation->combiner->count;
  Node *held[MAX_TUPLE] = {0};
  for (int i = 0; i < count; i++) {
    held[i] = make_convert(kernel, values[i]->type, build_load(builder, buffers[i], indices));
  }
  build_combine(builder, accumulation, held, values, held);
  for (int i = 0; i < count; i++) {
    Type element = buffers[i]->buffer->element;
    // A store rounds an f32; from an f64 that would be a second rounding.
    Type type = held[i]->type == TYPE_F64 ? element : value_type(element);
    build_store(builder, buffers[i], indices, make_convert(kernel, type, held[i]));
  }
}
