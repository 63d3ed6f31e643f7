// Ranges, loop nests and reductions.
#include "compiler/ir/from_syntax/lowering.h"

static Node *lower_positive(Lowering *lowering, const Term *term, const char *message,
                            Sweep *sweep) {
  Kernel *kernel = lowering->kernel;
  Node *value = lower_scalar(lowering, term);
  Node *is_positive = make_binary(kernel, IR_LT, make_index(kernel, 0), value);
  fault_unless(lowering, is_positive, term->span, message);
  sweep->end = make_select(kernel, is_positive, sweep->end, sweep->start);
  return make_with(kernel, IR_MAX, value, 1);
}

static Sweep lower_range(Lowering *lowering, const Term *range) {
  if (range->kind == TERM_BLOCK) return *binding_of(lowering, range->symbol)->block;
  Sweep sweep = {0};
  if (range->kind == TERM_RANGE) {
    sweep.start = lower_scalar(lowering, operand_of(range, 0));
    sweep.end = lower_scalar(lowering, operand_of(range, 1));
    sweep.step = lower_positive(lowering, operand_of(range, 2), "the step is not positive", &sweep);
    return sweep;
  }
  sweep = lower_range(lowering, operand_of(range, 0));
  if (range->kind == TERM_REVERSE) {
    sweep.reverse = !sweep.reverse;
    return sweep;
  }
  sweep.block_size =
      lower_positive(lowering, operand_of(range, 1), "the block size is not positive", &sweep);
  // A block larger than the whole range means the same as one that just holds it, and cannot wrap.
  if (sweep.block_size->range.high > INT64_MAX / sweep.step->range.high) {
    Node *count = make_trip_count(lowering->kernel, sweep.start, sweep.end, sweep.step);
    sweep.block_size = make_binary(lowering->kernel, IR_MIN, sweep.block_size,
                                   make_with(lowering->kernel, IR_MAX, count, 1));
  }
  sweep.reverse_within = sweep.reverse;
  sweep.reverse = sweep.is_block = false;
  return sweep;
}

// A block's end is its start plus a length, so that the builder sees the length's bound.
// The blocks of a reversed range are those of the forward one, mirrored.
static Sweep block_at(Kernel *kernel, const Sweep *sweep, Node *offset) {
  Node *step = sweep->step, *remaining = make_sub(kernel, sweep->end, offset);
  Node *length = make_binary(kernel, IR_MIN, make_mul(kernel, sweep->block_size, step), remaining);
  Node *start = offset;
  if (sweep->reverse_within && is_integer_constant(step, 1)) {
    start = make_add(kernel, sweep->start, make_sub(kernel, remaining, length));
  } else if (sweep->reverse_within) {
    Node *left = make_binary(kernel, IR_CDIV, remaining, step);
    Node *count = make_binary(kernel, IR_MIN, sweep->block_size, left);
    start = make_add(kernel, sweep->start, make_mul(kernel, make_sub(kernel, left, count), step));
    length = make_binary(kernel, IR_MIN, make_mul(kernel, count, step),
                         make_sub(kernel, sweep->end, start));
  }
  return (Sweep){.start = start,
                 .end = make_add(kernel, start, length),
                 .step = step,
                 .reverse = sweep->reverse_within,
                 .is_block = true};
}

static Annotation lower_directive(Lowering *lowering, const Directive *directive) {
  static const AnnotationKind kinds[] = {[DIRECTIVE_TILE] = ANNOTATION_TILE,
                                         [DIRECTIVE_SPLIT] = ANNOTATION_SPLIT,
                                         [DIRECTIVE_FUSE] = ANNOTATION_FUSE,
                                         [DIRECTIVE_FUSE_ARRAYS] = ANNOTATION_FUSE_ARRAYS,
                                         [DIRECTIVE_VECTORIZE] = ANNOTATION_VECTORIZE,
                                         [DIRECTIVE_PIPELINE] = ANNOTATION_PIPELINE,
                                         [DIRECTIVE_UNROLL] = ANNOTATION_UNROLL,
                                         [DIRECTIVE_ORDER] = ANNOTATION_ORDER,
                                         [DIRECTIVE_GROUP] = ANNOTATION_GROUP,
                                         [DIRECTIVE_SERIAL] = ANNOTATION_SERIAL,
                                         [DIRECTIVE_INDEPENDENT] = ANNOTATION_INDEPENDENT};
  Arena *arena = lowering->kernel->arena;
  Annotation annotation = {.kind = kinds[directive->kind], .span = directive->span};
  for (int i = 0; i < directive->values.count; i++)
    APPEND(arena, annotation.values, directive->values.items[i]);
  for (int i = 0; i < directive->arrays.count; i++) {
    const Nodes *buffers = &binding_of(lowering, directive->arrays.items[i])->view->buffers;
    for (int j = 0; j < buffers->count; j++)
      APPEND(arena, annotation.arrays, buffers->items[j]->buffer);
  }
  return annotation;
}

OpenNest prepare_nest(Lowering *lowering, const Nest *nest) {
  int count = nest->iterators.count;
  OpenNest open = {.nest = nest,
                   .sweeps = NEW_ARRAY(lowering->scratch, Sweep, count),
                   .loops = NEW_ARRAY(lowering->scratch, Node *, count)};
  for (int i = 0; i < count; i++) {
    const Iterator *iterator = &nest->iterators.items[i];
    if (!iterator->dependent) open.sweeps[i] = lower_range(lowering, iterator->range);
  }
  return open;
}

static Node *open_loop(Lowering *lowering, const Iterator *iterator, const Sweep *sweep,
                       Loop loop) {
  Kernel *kernel = lowering->kernel;
  if (++lowering->loop_depth == MAX_LOOP_DEPTH + 1) {
    report_error(lowering->diagnostics, iterator->span, "loops may be nested at most %d deep",
                 MAX_LOOP_DEPTH);
  }
  loop.name = iterator->symbol->name;
  loop.reverse = sweep->reverse;
  loop.over_block = sweep->is_block;
  Node *step = sweep->block_size ? make_mul(kernel, sweep->block_size, sweep->step) : sweep->step;
  Node *node = build_for(at(lowering, iterator->span), sweep->start, sweep->end, step, &loop);
  Binding *binding = binding_of(lowering, iterator->symbol);
  if (sweep->block_size) {
    Sweep block = block_at(kernel, sweep, node);
    binding->block = arena_copy(lowering->scratch, &block, sizeof(block));
  } else {
    binding->parts = only(lowering, node).items;
  }
  enter(lowering, node->regions[0]);
  name_symbol(lowering, iterator->span, iterator->symbol, 0);
  return node;
}

void open_nest(Lowering *lowering, OpenNest *open, bool annotated) {
  const Nest *nest = open->nest;
  Header *header = NEW(lowering->kernel->arena, Header);
  *header = (Header){.span = nest->span, .iterators = nest->iterators.count};
  for (int i = 0; annotated && i < nest->directives.count; i++) {
    APPEND(lowering->kernel->arena, header->annotations,
           lower_directive(lowering, &nest->directives.items[i]));
  }
  if (header->annotations.count) APPEND(lowering->kernel->arena, lowering->kernel->headers, header);
  open->outside = lowering->builder;
  for (int i = 0; i < nest->iterators.count; i++) {
    const Iterator *iterator = &nest->iterators.items[i];
    if (iterator->dependent) open->sweeps[i] = lower_range(lowering, iterator->range);
    open->loops[i] =
        open_loop(lowering, iterator, &open->sweeps[i], (Loop){.header = header, .position = i});
  }
}

void close_nest(Lowering *lowering, const OpenNest *open) {
  lowering->builder = open->outside;
  lowering->loop_depth -= open->nest->iterators.count;
}

// Ranks grow in iteration order.
static Node *rank_of(Kernel *kernel, const Sweep *sweep, Node *index) {
  Node *rank = sweep->reverse ? make_sub(kernel, make_with(kernel, IR_SUB, sweep->end, 1), index)
                              : make_sub(kernel, index, sweep->start);
  return make_convert(kernel, TYPE_U64, rank);
}

static Node *index_of(Kernel *kernel, const Sweep *sweep, Node *rank) {
  Node *offset = make_convert(kernel, TYPE_I64, rank);
  if (!sweep->reverse && is_integer_constant(sweep->start, 0)) return offset;  // none is -1 already
  Node *index = sweep->reverse ? make_sub(kernel, make_with(kernel, IR_SUB, sweep->end, 1), offset)
                               : make_add(kernel, sweep->start, offset);
  return make_select(kernel, make_with(kernel, IR_EQ, offset, -1), offset, index);
}

Nodes lower_reduction(Lowering *lowering, const Term *term) {
  static const CombineKind kinds[] = {
      [REDUCER_SUM] = COMBINE_ADD,       [REDUCER_PROD] = COMBINE_MUL,
      [REDUCER_MIN] = COMBINE_MIN,       [REDUCER_MAX] = COMBINE_MAX,
      [REDUCER_ANY] = COMBINE_OR,        [REDUCER_ALL] = COMBINE_AND,
      [REDUCER_ARGMIN] = COMBINE_MIN_AT, [REDUCER_ARGMAX] = COMBINE_MAX_AT,
      [REDUCER_MIN_AT] = COMBINE_MIN_AT, [REDUCER_MAX_AT] = COMBINE_MAX_AT};
#define AS_SPELLING(name, spelling) spelling,
  static const char *const names[] = {REDUCERS(AS_SPELLING)};
  Kernel *kernel = lowering->kernel;
  const Function *function = term->function;
  const Combiner *combiner =
      function ? function_combiner(lowering, function) : builtin_combiner(kinds[term->reducer]);
  const Term *element = operand_of(term, 0);
  OpenNest open = prepare_nest(lowering, term->nest);
  Nodes identity = {0};
  for (int i = 0; i < combiner->count; i++) {
    Type type = i < element->type.count ? element->type.parts[i] : TYPE_U64;
    APPEND(lowering->scratch, identity, make_identity(kernel, combiner, i, type));
  }
  const View *total = variable_view(lowering, function ? function->name : names[term->reducer],
                                    identity, term->span);
  open_nest(lowering, &open, true);
  Node *wanted = term->operands.count > 1 ? lower_scalar(lowering, operand_of(term, 1))
                                          : make_bool(kernel, true);
  if (!is_integer_constant(wanted, false)) {
    lowering->builder = build_when(at(lowering, term->span), wanted);
    Nodes values = lower_value(lowering, element);
    if (is_ranked(combiner)) {
      values = only(lowering, values.items[0]);
      APPEND(lowering->scratch, values, rank_of(kernel, &open.sweeps[0], open.loops[0]));
    }
    accumulate(lowering, combiner, function, total, values, term->span);
  }
  close_nest(lowering, &open);
  if (!is_ranked(combiner)) return load_view(lowering, total, term->type, term->span);
  Nodes result = {0};
  for (int i = 2 - term->type.count; i < 2; i++) {
    Node *value = build_load(at(lowering, term->span), total->buffers.items[i], NULL);
    APPEND(lowering->scratch, result, i == 1 ? index_of(kernel, &open.sweeps[0], value) : value);
  }
  return result;
}
