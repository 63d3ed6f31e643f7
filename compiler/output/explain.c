#include "compiler/output/explain.h"

#include <string.h>

#include "compiler/ir/notation.h"
#include "compiler/ir/print.h"
#include "compiler/llvm/code.h"
#include "compiler/output/remarks.h"
#include "compiler/target/occupancy.h"

enum { COLUMNS = 100 };

typedef struct {
  Text text;
  const Target *target;
  const NodeMap *usages;
  const Kernel *kernel;  // in hand
} Explainer;

static void print_indented(Text *text, const char *lines, int indent) {
  for (const char *end = strchr(lines, '\n'); end; lines = end + 1, end = strchr(lines, '\n')) {
    text_format(text, "%.*s\n%*s", (int)(end - lines), lines, indent, "");
  }
  text_format(text, "%s\n", lines);
}

// A long one goes on in further lines, each of which starts with `&&`.
static void print_condition(Text *text, const Node *condition, int indent) {
  const char *rest = condition_text(text->arena, condition);
  for (int column = indent, terms = 0; *rest; terms++) {
    const char *next = strstr(rest + 1, " && ");
    int length = next ? (int)(next - rest) : (int)strlen(rest);
    if (terms && column + length > COLUMNS) text_format(text, "\n%*s", column = indent + 3, "");
    text_append(text, rest, (size_t)length);
    column += length;
    rest += length;
  }
}

static void explain_limits(Text *text, unsigned limits) {
  static const char *const names[] = {[LIMIT_WARPS] = "the size of a block",
                                      [LIMIT_BLOCKS] = "the count of blocks",
                                      [LIMIT_REGISTERS] = "registers",
                                      [LIMIT_SHARED] = "shared memory"};
  const char *lead = ", limited by";
  for (int limit = 0; limit < LIMIT_COUNT; limit++) {
    if (!(limits >> limit & 1)) continue;
    text_format(text, "%s %s", lead, names[limit]);
    lead = " and";
  }
}

static void explain_usage(Explainer *explainer, const Stage *stage, const Usage *usage,
                          int indent) {
  Text *text = &explainer->text;
  text_format(text, "%*s%d registers a thread", indent, "", usage->registers);
  if (usage->private_bytes)
    text_format(text, ", and %d bytes of slow memory for spills and arrays", usage->private_bytes);
  if (usage->spilled_bytes) text_format(text, ": it spills %d bytes", usage->spilled_bytes);
  Occupancy occupancy =
      find_occupancy(explainer->target, stage->threads, usage->registers, usage->shared_bytes);
  text_format(text, "\n%*soccupancy %d%%: a processor holds %d block%s, or %d warps", indent, "",
              100 * occupancy.warps / explainer->target->capacity.warps, occupancy.blocks,
              occupancy.blocks == 1 ? "" : "s", occupancy.warps);
  if (occupancy.warps < explainer->target->capacity.warps) explain_limits(text, occupancy.limits);
  text_format(text, "\n");
}

static void explain_stage(Explainer *explainer, const Node *node, int indent) {
  const Stage *stage = node->stage;
  const char *kind = explainer->target->level < LEVEL_THREADS ? ""
                     : stage->tiled                           ? ", tiled"
                                                              : ", serial";
  text_format(&explainer->text, "stage %s%s: ", stage->name, kind);
  print_indented(&explainer->text, stage->description, indent + 2);
  const Usage *usage = map_get(explainer->usages, node);
  if (usage) explain_usage(explainer, stage, usage, indent + 2);
}

static void explain_plan(Explainer *explainer, const Region *region, int indent);

static void explain_choice(Explainer *explainer, const Node *choice, int indent) {
  Text *text = &explainer->text;
  text_format(text, "if ");
  print_condition(text, choice->operands[0], indent);
  text_format(text, ":\n");
  explain_plan(explainer, choice->regions[0], indent + 2);
  const Node *next = only_statement(choice->regions[1]);
  if (next && next->operation == IR_IF) {
    text_format(text, "%*selse ", indent, "");
    explain_choice(explainer, next, indent);
  } else if (choice->regions[1]->first) {
    text_format(text, "%*selse:\n", indent, "");
    explain_plan(explainer, choice->regions[1], indent + 2);
  }
}

static void explain_plan(Explainer *explainer, const Region *region, int indent) {
  Text *text = &explainer->text;
  EACH_STATEMENT (statement, region) {
    if (statement->operation == IR_YIELD) continue;
    text_format(text, "%*s", indent, "");
    switch (statement->operation) {
      case IR_STAGE: explain_stage(explainer, statement, indent); continue;
      case IR_READ_BACK: text_format(text, "waits, and reads a value back\n"); continue;
      case IR_FOR:
        text_format(text, "%s times, for %s:\n", value_text(text->arena, statement->operands[1]),
                    statement->loop->name);
        break;
      case IR_IF: explain_choice(explainer, statement, indent); continue;
      default:
        text_format(text, "repeats the loop of %s:\n",
                    place_text(explainer->kernel, statement->span));
        break;
    }
    for (int i = 0; i < operations[statement->operation].regions; i++)
      explain_plan(explainer, statement->regions[i], indent + 2);
  }
}

static void explain_kernel(Explainer *explainer) {
  const Kernel *kernel = explainer->kernel;
  Text *text = &explainer->text;
  text_format(text, "kernel %s", kernel->name);
  print_settings(text, &kernel->cases);
  print_settings(text, &kernel->settings);
  text_format(text, " on %s\n", explainer->target->name);
  if (kernel->dropped) {
    text_format(text, "  dropped: %s\n", kernel->dropped);
    return;
  }
  if (!is_constant(kernel->allowed)) {
    text_format(text, "  allowed where ");
    print_condition(text, kernel->allowed, 2);
    text_format(text, "\n");
  }
  if (!is_integer_constant(kernel->workspace_bytes, 0)) text_format(text, "  uses workspace\n");
  explain_plan(explainer, kernel->body, 2);
  write_remarks(text, explainer->target, kernel);
}

const char *explain_kernels(Arena *arena, const Target *target, const Kernels *kernels,
                            const NodeMap *usages) {
  Explainer explainer = {{.arena = arena}, target, usages, NULL};
  for (int i = 0; i < kernels->count; i++) {
    if (i) text_format(&explainer.text, "\n");
    explainer.kernel = kernels->items[i];
    explain_kernel(&explainer);
  }
  return text_string(&explainer.text);
}
