#include "compiler/output/explain.h"

#include <string.h>

#include "compiler/ir/print.h"

static void print_indented(Text *text, const char *lines, int indent) {
  for (const char *end = strchr(lines, '\n'); end; lines = end + 1, end = strchr(lines, '\n')) {
    text_format(text, "%.*s\n%*s", (int)(end - lines), lines, indent, "");
  }
  text_format(text, "%s\n", lines);
}

static void explain_plan(Text *text, const Region *region, int indent);

static void explain_choice(Text *text, const Node *choice, int indent) {
  text_format(text, "if %s:\n", value_text(text->arena, choice->operands[0]));
  explain_plan(text, choice->regions[0], indent + 2);
  const Node *next = only_statement(choice->regions[1]);
  if (next && next->operation == IR_IF) {
    text_format(text, "%*selse ", indent, "");
    explain_choice(text, next, indent);
  } else if (choice->regions[1]->first) {
    text_format(text, "%*selse:\n", indent, "");
    explain_plan(text, choice->regions[1], indent + 2);
  }
}

static void explain_plan(Text *text, const Region *region, int indent) {
  EACH_STATEMENT (statement, region) {
    if (statement->operation == IR_YIELD) continue;
    text_format(text, "%*s", indent, "");
    switch (statement->operation) {
      case IR_STAGE:
        text_format(text, "stage %s, %s: ", statement->stage->name,
                    statement->stage->tiled ? "tiled" : "serial");
        print_indented(text, statement->stage->description, indent + 2);
        continue;
      case IR_READ_BACK: text_format(text, "waits, and reads a value back\n"); continue;
      case IR_FOR:
        text_format(text, "%s times, for %s:\n", value_text(text->arena, statement->operands[1]),
                    statement->loop->name);
        break;
      case IR_IF: explain_choice(text, statement, indent); continue;
      default:
        text_format(text, "repeats the loop of line %d:\n", span_line(statement->span));
        break;
    }
    for (int i = 0; i < operations[statement->operation].regions; i++)
      explain_plan(text, statement->regions[i], indent + 2);
  }
}

static void explain_kernel(Text *text, const Target *target, const Kernel *kernel) {
  text_format(text, "kernel %s", kernel->name);
  print_settings(text, &kernel->cases);
  print_settings(text, &kernel->settings);
  text_format(text, " on %s\n", target->name);
  if (kernel->dropped) {
    text_format(text, "  dropped: %s\n", kernel->dropped);
    return;
  }
  if (!is_constant(kernel->allowed))
    text_format(text, "  allowed where %s\n", value_text(text->arena, kernel->allowed));
  if (!is_integer_constant(kernel->workspace_bytes, 0)) text_format(text, "  uses workspace\n");
  explain_plan(text, kernel->body, 2);
  for (int i = 0; i < kernel->remarks.count; i++) {
    text_format(text, "  line %d: %s\n", span_line(kernel->remarks.items[i].span),
                kernel->remarks.items[i].text);
  }
}

void explain_kernels(Text *text, const Target *target, const Kernels *kernels) {
  for (int i = 0; i < kernels->count; i++) {
    if (text->size) text_format(text, "\n");
    explain_kernel(text, target, kernels->items[i]);
  }
}
