// Where a loop ends with a product of what it has computed, that product is put off until the next
// iteration has issued its first. It then runs beside that iteration's elementwise work.
//   before:  for t { s = q k;  p = f(s);  o *= g(s);  o += p v }
//   after:   for t {
//              s = q k;  if is_due { o += p v }  p' = f(s);  o *= g(s);  p = p';  is_due = true
//            }
//            if is_due { o += p v }
// Loops that follow each other, as `peel_edges` leaves them, share what is due.
#include "compiler/analysis/nest.h"
#include "compiler/ir/products.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

typedef struct {
  Node *first_ends;  // the last statement of the first product
  Node *acquire, *multiply, *hold;
  int first_word, words;  // among the operands of `multiply`
} Tail;

typedef struct {
  Node *is_due, *slot;
  Node **words;
} Due;

static bool is_asynchronous(const Node *statement) {
  return statement && statement->operation == IR_MULTIPLY && statement->product->method == BY_GROUP;
}

static bool touches_buffer(Node *statement, void *buffer) {
  return statement->operand_count && statement->operands[0]->operation == IR_ARRAY &&
         statement->operands[0]->buffer == buffer;
}

static bool is_alone_on_slot(const Tail *tail) {
  for (const Node *at = tail->acquire->next; at != tail->multiply; at = at->next) {
    if (at->operation != IR_LOAD && at->operation != IR_PACK) return false;
  }
  return true;
}

static bool find_tail(const Node *loop, Tail *tail) {
  if (!runs(loop, RUNS_IN_ORDER)) return false;
  Node *hold = loop->regions[0]->last, *multiply = hold ? hold->previous : NULL;
  if (!is_asynchronous(multiply) || hold->operation != IR_HOLD || !multiply->product->is_held ||
      multiply->product->is_fresh || is_inside(multiply->operands[0], loop))
    return false;
  *tail = (Tail){.multiply = multiply, .hold = hold};
  tail->first_word = multiply->product->blocks * multiply->product->columns;
  tail->words = multiply->operand_count - 2 - tail->first_word;
  EACH_STATEMENT (statement, loop->regions[0]) {
    if (statement->operation == IR_ACQUIRE && statement->number == hold->number)
      tail->acquire = statement;
    if (tail->first_ends) continue;
    if (find_within(statement, touches_buffer, (void *)multiply->operands[0]->buffer)) return false;
    if (statement->operation == IR_HOLD && is_asynchronous(statement->previous))
      tail->first_ends = statement;
  }
  return tail->first_ends && tail->acquire && is_alone_on_slot(tail);
}

static Due declare_due(Builder builder, const Tail *tail) {
  Kernel *kernel = builder.kernel;
  Due due = {build_variable(&builder, "is_due", make_bool(kernel, false)),
             build_variable(&builder, "slot", make_integer(kernel, TYPE_I32, 0)),
             NEW_ARRAY(kernel->arena, Node *, tail->words)};
  for (int i = 0; i < tail->words; i++)
    due.words[i] = build_variable(&builder, "word", make_integer(kernel, TYPE_U32, 0));
  return due;
}

// The product is masked, as a branch around it would have its accumulators copied in flight.
static void build_due(Builder builder, const Tail *tail, const Due *due) {
  Node *is_due = build_load(&builder, due->is_due, NULL);
  Rewriter rewriter = {.builder = build_when(&builder, is_due)};
  build_store(&rewriter.builder, due->slot, NULL, copy_head(&rewriter, tail->acquire));
  rewriter_bind(&rewriter, tail->acquire, build_load(&builder, due->slot, NULL));
  for (int i = 0; i < tail->words; i++)
    rewriter_bind(&rewriter, tail->multiply->operands[tail->first_word + i],
                  build_load(&builder, due->words[i], NULL));
  Nodes operands = {rewrite_operands(&rewriter, tail->multiply), tail->multiply->operand_count,
                    tail->multiply->operand_count};
  APPEND(builder.kernel->arena, operands, is_due);
  build_operation(&builder, IR_MULTIPLY, 1, operands.count, operands.items)->product =
      tail->multiply->product;
  rewriter.builder = build_when(&builder, is_due);
  copy_head(&rewriter, tail->hold);
}

static void put_off(Kernel *kernel, const Tail *tail, const Due *due) {
  build_due(builder_after(kernel, tail->first_ends), tail, due);
  Builder end = builder_before(kernel, tail->multiply);
  for (int i = 0; i < tail->words; i++)
    build_store(&end, due->words[i], NULL, tail->multiply->operands[tail->first_word + i]);
  build_store(&end, due->is_due, NULL, make_bool(kernel, true));
  remove_statement(tail->acquire);
  remove_statement(tail->multiply);
  remove_statement(tail->hold);
}

static void overlap_in(Kernel *kernel, const Region *region) {
  for (Node *statement = region->first; statement; statement = statement->next) {
    Tail tail, next;
    if (!find_tail(statement, &tail)) {
      for (int i = 0; i < operations[statement->operation].regions; i++)
        overlap_in(kernel, statement->regions[i]);
      continue;
    }
    Due due = declare_due(builder_before(kernel, statement), &tail);
    put_off(kernel, &tail, &due);
    for (; find_tail(statement->next, &next) && next.hold->number == tail.hold->number;
         statement = statement->next)
      put_off(kernel, &next, &due);
    build_due(builder_after(kernel, statement), &tail, &due);
  }
}

bool overlap_products(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes stages = collect_tiled_stages(kernel);
  for (int i = 0; i < stages.count; i++) {
    if (stages.items[i]->stage->crew) overlap_in(kernel, stages.items[i]->regions[0]);
  }
  return true;
}
