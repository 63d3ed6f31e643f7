// For `tilerun check`: `ref:f64` keeps each float sum in f64, beside the sum of its magnitudes.
// `ref:high` and `ref:low` also move it by the rounding error that another order of adding could
// make, which shows how far that moves each result.
//   before:  t += v;
//   after:   sum += v;  magnitude += abs(v);  t = f32(sum + error * magnitude);
#include <math.h>

#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

// Arrays in the shape of a buffer. A magnitude of 0 says that the buffer's own element is exact.
typedef struct {
  Node *sums, *magnitudes;
} Shadow;

typedef struct {
  Sums sums;
  NodeMap shadows;
} Widening;

static bool is_float_sum(const Node *statement) {
  bool adds = (statement->operation == IR_ACCUMULATE && statement->combiner->kind == COMBINE_ADD) ||
              (statement->operation == IR_ATOMIC && statement->number == COMBINE_ADD);
  if (!adds) return false;
  // A narrow element rounds at every step, and an alias could be written behind the shadow's back.
  const Buffer *buffer = statement->operands[0]->buffer;
  return is_float(buffer->element) && !is_narrow(buffer->element) && buffer->alias_group == 0;
}

static Node *zero(Kernel *kernel) { return make_float(kernel, TYPE_F64, 0); }

static void build_shadow(Builder builder, const Node *buffer, Shadow *shadow) {
  Kernel *kernel = builder.kernel;
  Buffer wide = {.name = buffer->buffer->name, .element = TYPE_F64, .rank = buffer->buffer->rank};
  shadow->sums = build_array(&builder, new_buffer(kernel, wide), buffer->operands);
  shadow->magnitudes = build_array(&builder, new_buffer(kernel, wide), buffer->operands);
  Node *indices[MAX_RANK];
  for (int axis = 0; axis < wide.rank; axis++) {
    indices[axis] =
        build_counted(&builder, buffer_extent(buffer, axis), &(Loop){.name = "element"});
    builder = builder_in(&builder, indices[axis]->regions[0]);
  }
  build_store(&builder, shadow->sums, indices, zero(kernel));
  build_store(&builder, shadow->magnitudes, indices, zero(kernel));
}

static Node *rounding_error(Kernel *kernel, Sums sums, Type element, Node *magnitude) {
  double error = ldexp(sums == SUMS_F64_HIGH ? 1 : -1, element == TYPE_F64 ? -50 : -21);
  Node *finite = make_binary(kernel, IR_LT, magnitude, make_float(kernel, TYPE_F64, INFINITY));
  return make_select(kernel, finite,
                     make_mul(kernel, magnitude, make_float(kernel, TYPE_F64, error)),
                     zero(kernel));
}

static void widen_sum(Rewriter *rewriter, Node *statement, const Shadow *shadow) {
  Sums sums = ((const Widening *)rewriter->state)->sums;
  Builder *builder = &rewriter->builder;
  Kernel *kernel = builder->kernel;
  Node **operands = rewrite_operands(rewriter, statement), **indices = operands + 1;
  Node *term = make_convert(kernel, TYPE_F64, indices[access_rank(statement)]);
  Node *old = build_load(builder, operands[0], indices);
  Node *magnitude = build_load(builder, shadow->magnitudes, indices);
  Node *sum =
      make_select(kernel, make_binary(kernel, IR_EQ, magnitude, zero(kernel)),
                  make_convert(kernel, TYPE_F64, old), build_load(builder, shadow->sums, indices));
  magnitude = make_binary(kernel, IR_MAX, magnitude, make_unary(kernel, IR_ABS, sum));
  magnitude = make_add(kernel, magnitude, make_unary(kernel, IR_ABS, term));
  sum = make_add(kernel, sum, term);
  build_store(builder, shadow->sums, indices, sum);
  build_store(builder, shadow->magnitudes, indices, magnitude);
  if (sums != SUMS_F64)
    sum = make_add(kernel, sum, rounding_error(kernel, sums, old->type, magnitude));
  build_store(builder, operands[0], indices, make_convert(kernel, old->type, sum));
  if (statement->operation == IR_ATOMIC) rewriter_bind(rewriter, statement, old);
}

static bool widen(Rewriter *rewriter, Node *statement) {
  const Widening *widening = rewriter->state;
  if (is_float_sum(statement)) {
    widen_sum(rewriter, statement, map_get(&widening->shadows, statement->operands[0]));
    return true;
  }
  for (int i = 0; has_trait(statement, WRITES) && i < access_buffer_count(statement); i++) {
    const Shadow *shadow = map_get(&widening->shadows, statement->operands[i]);
    if (!shadow) continue;
    Node **indices = rewrite_operands(rewriter, statement) + access_buffer_count(statement);
    build_store(&rewriter->builder, shadow->magnitudes, indices, zero(rewriter->builder.kernel));
  }
  Shadow *declared = map_get(&widening->shadows, statement);
  if (declared) build_shadow(rewriter->builder, copy_head(rewriter, statement), declared);
  return declared != NULL;
}

bool widen_sums(Compilation *compilation, Kernel *kernel) {
  Widening widening = {.sums = compilation->target->sums};
  if (widening.sums == SUMS_AS_WRITTEN) return true;
  Region *widened = new_region(kernel);
  Rewriter rewriter = {.builder = {.kernel = kernel, .region = widened, .span = kernel->span},
                       .hook = widen,
                       .state = &widening};
  Nodes statements = collect_statements(kernel->arena, kernel->body);
  for (int i = 0; i < statements.count; i++) {
    if (!is_float_sum(statements.items[i])) continue;
    const Node *buffer = statements.items[i]->operands[0];
    if (map_get(&widening.shadows, buffer)) continue;
    Shadow *shadow = NEW(kernel->arena, Shadow);
    map_put(kernel->arena, &widening.shadows, buffer, shadow);
    if (buffer->operation == IR_TENSOR) build_shadow(rewriter.builder, buffer, shadow);
  }
  rewrite_statements(&rewriter, kernel->body);
  kernel->body = widened;
  return true;
}
