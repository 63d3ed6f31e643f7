// Applies `@pipeline` to the loads from inputs that every iteration of a loop makes, while there
// are registers to hold their values meanwhile. `fetch_ahead` takes the others.
//   before:  for j in N @pipeline(2) { f(x[j]); }
//   after:   var next = x[0];  for j in N { let now = next; next = x[min(j + 1, N - 1)]; f(now); }
#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

enum { MOST_HELD = 64 };  // elements

static Nodes find_loads(Kernel *kernel, Node *loop) {
  Nodes loads = {0};
  int64_t held = 0;
  EACH_STATEMENT (load, loop->regions[0]) {
    if (load->operation != IR_LOAD_WIDE || !load->operands[0]->buffer->read_only ||
        load->operands[0]->buffer->margin || !depends_on(load->operands[1], loop) ||
        needs_body(load->operands[1], loop) || needs_body(load->operands[2], loop))
      continue;
    held += (int64_t)load->number * (loop->loop->pipeline - 1);
    APPEND(kernel->arena, loads, load);
  }
  return held <= MOST_HELD ? loads : (Nodes){0};
}

// Past the end of the loop, it repeats the last iteration's.
static Node *build_load_for(Builder *builder, Node *loop, const Node *load, Node *iteration,
                            Node *runs) {
  Kernel *kernel = builder->kernel;
  Rewriter rewriter = {.builder = *builder};
  Node *last = make_with(kernel, IR_MAX, make_with(kernel, IR_SUB, loop_count(loop), 1), 0);
  rewriter_bind(&rewriter, loop, make_binary(kernel, IR_MIN, iteration, last));
  Node **operands = rewrite_operands(&rewriter, load);
  operands[2] = make_and(kernel, operands[2], runs);
  return build_wide(builder, IR_LOAD_WIDE, (int)load->number, 3, operands);
}

static void load_early(Rewriter *values, Node *loop, Node *load, Node *first_statement) {
  Kernel *kernel = values->builder.kernel;
  int ahead = (int)loop->loop->pipeline - 1, width = (int)load->number;
  Node **held = NEW_ARRAY(kernel->arena, Node *, ahead * width);
  Builder before = builder_before(kernel, loop), top = builder_before(kernel, first_statement);
  Builder bottom = builder_in(&top, loop->regions[0]);
  before.span = top.span = load->span;
  Node *runs = make_binary(kernel, IR_LT, make_index(kernel, 0), loop_count(loop));
  for (int step = 0; step < ahead; step++) {
    Node *early = build_load_for(&before, loop, load, make_index(kernel, step), runs);
    for (int i = 0; i < width; i++)
      held[step * width + i] = build_variable(&before, "ahead", make_element(kernel, early, i));
  }
  Node *later = build_load_for(&top, loop, load, make_with(kernel, IR_ADD, loop, ahead),
                               make_bool(kernel, true));
  for (int i = 0; i < width; i++)
    rewriter_bind(values, make_element(kernel, load, i), build_load(&top, held[i], NULL));
  for (int i = 0; i < ahead * width; i++) {
    build_store(&bottom, held[i], NULL,
                i + width < ahead * width ? build_load(&bottom, held[i + width], NULL)
                                          : make_element(kernel, later, i % width));
  }
}

static bool pipeline_loop(Node *loop, void *state) {
  Kernel *kernel = state;
  if (!runs(loop, RUNS_IN_ORDER) || loop->loop->pipeline <= 1) return false;
  Nodes loads = find_loads(kernel, loop);
  if (!loads.count) return false;
  Rewriter values = {.builder = {.kernel = kernel}};
  Node *first = loop->regions[0]->first;
  for (int i = 0; i < loads.count; i++) load_early(&values, loop, loads.items[i], first);
  for (int i = 0; i < loads.count; i++) remove_statement(loads.items[i]);
  Nodes statements = collect_statements(kernel->arena, loop->regions[0]);
  for (int i = 0; i < statements.count; i++)
    statements.items[i]->operands = rewrite_operands(&values, statements.items[i]);
  add_outcome(kernel, loop->span, ANNOTATION_PIPELINE, "'%s' loads %lld ahead, into registers",
              loop->loop->name, (long long)loop->loop->pipeline - 1);
  loop->loop->pipeline = 0;
  return false;
}

bool load_ahead(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) find_within(stages.items[i], pipeline_loop, kernel);
  return true;
}
