// Turns what a stage tells the runtime and other blocks (faults, `print`, `spawn`, `arrive` and
// `ticket`) into plain accesses, in the formats of docs/manifest.md.
//   before:  fault 3
//   after:   if status == 0 { status = first_site + 3; }
#include "compiler/analysis/nest.h"
#include "compiler/ir/rewrite.h"
#include "compiler/passes/passes.h"

enum { USED, CAPACITY, RECORDS };  // the words of a record buffer

typedef struct {
  Node *status, *log, *queue;
} Channels;

static Node *open_channel(Kernel *kernel, const char *name, Context context, Type element,
                          int64_t extent) {
  const Buffer *buffer = new_buffer(
      kernel, (Buffer){.name = name, .element = element, .rank = 1, .space = SPACE_GLOBAL});
  return make_tensor(kernel, buffer, make_context(kernel, context),
                     (Node *[]){make_index(kernel, extent)}, NULL);
}

static Node *site_number(Kernel *kernel, uint64_t site) {
  return make_with(kernel, IR_ADD, make_context(kernel, CONTEXT_FIRST_SITE), (int64_t)site);
}

static void build_status(Builder *builder, const Channels *channels, uint64_t site) {
  Kernel *kernel = builder->kernel;
  Node *zero = make_index(kernel, 0);
  Builder first = build_when(
      builder, make_with(kernel, IR_EQ, build_load(builder, channels->status, &zero), 0));
  build_store(&first, channels->status, &zero,
              make_convert(kernel, TYPE_U32, site_number(kernel, site)));
}

// Gives a builder for the case that the record does not fit.
static Builder build_record(Rewriter *rewriter, Node *channel, const Node *statement) {
  Builder *builder = &rewriter->builder;
  Kernel *kernel = builder->kernel;
  Node *length = make_integer(kernel, TYPE_U64, 1 + statement->operand_count);
  Node *start =
      build_atomic(builder, COMBINE_ADD, channel, (Node *[]){make_index(kernel, USED)}, &length);
  Node *capacity = build_load(builder, channel, (Node *[]){make_index(kernel, CAPACITY)});
  Node *at = make_with(kernel, IR_ADD, make_convert(kernel, TYPE_I64, start), RECORDS);
  Node *choice = build_if(
      builder, make_binary(kernel, IR_LE, make_add(kernel, start, length), capacity), TYPE_VOID);
  Builder fits = builder_in(builder, choice->regions[0]),
          full = builder_in(builder, choice->regions[1]);
  build_store(&fits, channel, &at, site_number(kernel, statement->number));
  for (int i = 0; i < statement->operand_count; i++) {
    build_store(&fits, channel, (Node *[]){make_with(kernel, IR_ADD, at, 1 + i)},
                make_convert(kernel, TYPE_U64,
                             make_bits(kernel, rewrite_value(rewriter, statement->operands[i]))));
  }
  Builder partly = build_when(&full, make_binary(kernel, IR_LT, start, capacity));
  build_store(&partly, channel, &at, make_integer(kernel, TYPE_U64, 0));
  return full;
}

static Node *build_arrival(Builder *builder, Node *const *operands) {
  Node *counters = operands[0], *index = operands[1], *count = operands[2];
  Kernel *kernel = builder->kernel;
  build(builder, IR_FENCE, TYPE_VOID, 0, NULL);
  Node *earlier = build_atomic(builder, COMBINE_ADD, counters, &index,
                               (Node *[]){make_integer(kernel, TYPE_U32, 1)});
  Node *is_last = make_binary(kernel, IR_EQ, make_with(kernel, IR_ADD, earlier, 1),
                              make_convert(kernel, TYPE_U32, count));
  Builder last = build_when(builder, is_last);
  build(&last, IR_FENCE, TYPE_VOID, 0, NULL);
  build_atomic(&last, COMBINE_EXCHANGE, counters, &index,
               (Node *[]){make_integer(kernel, TYPE_U32, 0)});
  return is_last;
}

static Node *build_count(Builder *builder, Node *const *operands) {
  return build_atomic(builder, COMBINE_ADD, operands[0], &operands[1],
                      (Node *[]){make_integer(builder->kernel, TYPE_U64, 1)});
}

// One thread acts for its block; the barriers extend its fences to the others.
static Node *build_for_block(Builder *builder, const Node *statement, Node *const *operands) {
  const Stage *stage = stage_around(statement)->stage;
  if (!stage->tiled) return build_arrival(builder, operands);
  Kernel *kernel = builder->kernel;
  bool arrives = statement->operation == IR_ARRIVE;
  Buffer buffer = {.name = "ticket", .element = statement->type, .space = SPACE_SHARED};
  Node *answer = build_array(builder, new_buffer(kernel, buffer), NULL);
  if (arrives) build(builder, IR_BARRIER, TYPE_VOID, 0, NULL);
  Builder first =
      build_when(builder, make_with(kernel, IR_EQ, make_thread_index(kernel, stage->threads), 0));
  build_store(&first, answer, NULL, (arrives ? build_arrival : build_count)(&first, operands));
  build(builder, IR_BARRIER, TYPE_VOID, 0, NULL);
  return build_load(builder, answer, NULL);
}

static bool lower(Rewriter *rewriter, Node *statement) {
  const Channels *channels = rewriter->state;
  switch (statement->operation) {
    case IR_FAULT: build_status(&rewriter->builder, channels, statement->number); return true;
    case IR_PRINT: build_record(rewriter, channels->log, statement); return true;
    case IR_SPAWN: {
      Builder full = build_record(rewriter, channels->queue, statement);
      Site site = {.kind = SITE_FAULT, .span = statement->span, .text = "the spawn queue is full"};
      build_status(&full, channels, (uint64_t)add_site(full.kernel, site));
      return true;
    }
    case IR_TICKET:
    case IR_ARRIVE:
      rewriter_bind(
          rewriter, statement,
          build_for_block(&rewriter->builder, statement, rewrite_operands(rewriter, statement)));
      return true;
    default: return false;
  }
}

static bool is_report(Node *node, void *unused) {
  (void)unused;
  Operation operation = node->operation;
  return operation == IR_FAULT || operation == IR_PRINT || operation == IR_SPAWN ||
         operation == IR_ARRIVE || operation == IR_TICKET;
}

bool lower_reports(Compilation *compilation, Kernel *kernel) {
  (void)compilation;
  if (!find_statement(kernel->body, is_report, NULL)) return true;
  Channels channels = {open_channel(kernel, "status", CONTEXT_STATUS, TYPE_U32, 1),
                       open_channel(kernel, "log", CONTEXT_LOG, TYPE_U64, MAX_SIZE),
                       open_channel(kernel, "queue", CONTEXT_QUEUE, TYPE_U64, MAX_SIZE)};
  rewrite_kernel(kernel, lower, &channels);
  return true;
}
