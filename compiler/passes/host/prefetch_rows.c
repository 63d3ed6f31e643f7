// Keeps memory busy while a reduction reads a row again: it fetches what the loops after it will
// touch, and the next row of what those before it did.
//   before:  for n { a += x[m, n]; }  for n { b += f(x[m, n]); }  for n { y[m, n] = ...; }
//   after:   ... for n { prefetch x[m + 1, n];  prefetch y[m, n];  b += f(x[m, n]); } ...
// `reduce-in-lanes` then leaves one prefetch for each cache line.
#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/host/lanes.h"
#include "compiler/passes/passes.h"

enum { SHORTEST_ROW = 256, MOST_STREAMS = 4 };

// Consecutive elements of a tensor.
typedef struct {
  Node *tensor;
  Node *offset;  // by the iterator of the reduction in hand
  Node *rows;    // the innermost loop outside that moves it
} Stream;
typedef LIST(Stream) Streams;

static bool is_out_of_sight(Node *node, void *loop) {
  return !has_trait(node, PURE) && node != loop &&
         !(node->operation == IR_FOR && is_inside(loop, node));
}

static void add_stream(Kernel *kernel, Streams *streams, Node *access, Node *loop) {
  if ((access->operation != IR_LOAD && access->operation != IR_STORE) ||
      access->operands[0]->operation != IR_TENSOR)
    return;
  Node *offset = substitute(kernel, access_offset(kernel, access), owner_of(access), loop);
  Node *stride = stride_along(kernel, offset, loop), *rows = owner_of(loop);
  if (!stride || !is_integer_constant(stride, 1) || find_operand(offset, is_out_of_sight, loop) ||
      find_operand(access->operands[0], is_out_of_sight, loop))
    return;
  while (rows && !depends_on(offset, rows)) rows = owner_of(rows);
  for (int i = 0; i < streams->count; i++) {
    if (streams->items[i].tensor == access->operands[0]) return;
  }
  if (rows) APPEND(kernel->arena, *streams, ((Stream){access->operands[0], offset, rows}));
}

// Adds those of the loops from `first` up to `end` that have the count of `loop`.
static void add_streams(Kernel *kernel, Streams *streams, Node *first, const Node *end,
                        Node *loop) {
  for (Node *pass = first; pass != end; pass = pass->next) {
    if (pass->operation != IR_FOR || loop_count(pass) != loop_count(loop)) continue;
    EACH_STATEMENT (access, pass->regions[0]) add_stream(kernel, streams, access, loop);
  }
}

static void build_prefetch(Kernel *kernel, Node *loop, Node *tensor, Node *offset) {
  Builder builder = builder_before(kernel, loop->regions[0]->first);
  build(&builder, IR_PREFETCH, TYPE_VOID, 3, (Node *[]){tensor, offset, make_bool(kernel, true)});
}

// Gives whether the loop fetches for the others.
static bool prefetch_in(Kernel *kernel, Node *loop) {
  Streams streams = {0};
  add_streams(kernel, &streams, loop->parent->first, loop, loop);
  int earlier = streams.count;
  add_streams(kernel, &streams, loop, loop->next, loop);
  if (!earlier || streams.count > earlier) return false;
  add_streams(kernel, &streams, loop->next, NULL, loop);
  for (int i = 0; i < streams.count && i < MOST_STREAMS; i++) {
    Stream stream = streams.items[i];
    Node *row = make_with(kernel, IR_ADD, stream.rows, i < earlier);
    build_prefetch(kernel, loop, stream.tensor,
                   substitute(kernel, stream.offset, stream.rows, row));
  }
  return true;
}

bool prefetch_rows(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  Nodes statements = collect_statements(kernel->arena, kernel->body);
  const Region *served = NULL;
  for (int i = 0; i < statements.count; i++) {
    Node *loop = statements.items[i];
    if (can_reduce_in_lanes(kernel, loop) && loop_bound(loop) >= SHORTEST_ROW &&
        loop->parent != served && prefetch_in(kernel, loop))
      served = loop->parent;
  }
  return true;
}
