// Statements. Whatever may be left early is lowered inside a `scope`, which is dissolved again
// if nothing leaves it.
#include "compiler/ir/from_syntax/lowering.h"

static Exit open_exit(Lowering *lowering, Span span) {
  Exit exit = {.scope = build(at(lowering, span), IR_SCOPE, TYPE_VOID, 0, NULL)};
  enter(lowering, exit.scope->regions[0]);
  return exit;
}

static void close_exit(Lowering *lowering, const Exit *exit) {
  Node *scope = exit->scope;
  lowering->builder = builder_in(&lowering->builder, scope->parent);
  lowering->unreachable = false;
  if (exit->is_left) return;
  EACH_STATEMENT (statement, scope->regions[0]) move_statement(scope->parent, scope, statement);
  remove_statement(scope);
}

static bool is_at_end_of(const Lowering *lowering, const Exit *exit) {
  return lowering->builder.region == exit->scope->regions[0];
}

static void leave(Lowering *lowering, Exit *exit, Span span) {
  lowering->unreachable = true;
  if (is_at_end_of(lowering, exit)) return;
  build(at(lowering, span), IR_LEAVE, TYPE_VOID, 1, &exit->scope);
  exit->is_left = true;
}

static void lower_return(Lowering *lowering, const Term *term) {
  Exit *exit = lowering->on_return;
  Nodes values = term->operands.count ? lower_value(lowering, operand_of(term, 0)) : (Nodes){0};
  name_values(lowering, term->span, "result", 0, values);
  if (!exit->is_left && is_at_end_of(lowering, exit)) {
    exit->results = values;
  } else {
    Builder before = builder_before(lowering->kernel, exit->scope);
    for (int i = 0; i < values.count; i++) {
      if (!exit->is_left) {
        Node *zero = zero_of(lowering->kernel, values.items[i]->type);
        APPEND(lowering->scratch, exit->results, build_variable(&before, "result", zero));
      }
      build_store(at(lowering, term->span), exit->results.items[i], NULL, values.items[i]);
    }
  }
  leave(lowering, exit, term->span);
}

Nodes lower_body(Lowering *lowering, const Term *body, ValueType result) {
  Exit *outer = lowering->on_return, exit = open_exit(lowering, body->span);
  lowering->on_return = &exit;
  lower_statement(lowering, body);
  lowering->on_return = outer;
  close_exit(lowering, &exit);
  if (exit.is_left && result.count) {
    return load_view(lowering, &(View){.buffers = exit.results}, result, body->span);
  }
  // A body that loops for ever returns nothing.
  for (int i = exit.results.count; i < result.count; i++) {
    APPEND(lowering->scratch, exit.results, zero_of(lowering->kernel, result.parts[i]));
  }
  return exit.results;
}

static void lower_loop_body(Lowering *lowering, const Term *body, Exit *on_break) {
  Exit *outer_break = lowering->on_break, *outer_continue = lowering->on_continue;
  Exit on_continue = open_exit(lowering, body->span);
  lowering->on_break = on_break;
  lowering->on_continue = &on_continue;
  lower_statement(lowering, body);
  lowering->on_break = outer_break;
  lowering->on_continue = outer_continue;
  close_exit(lowering, &on_continue);
}

static void lower_for(Lowering *lowering, const Term *term) {
  OpenNest open = prepare_nest(lowering, term->nest);
  Exit on_break = open_exit(lowering, term->span);
  open_nest(lowering, &open, true);
  lower_loop_body(lowering, operand_of(term, 0), &on_break);
  close_nest(lowering, &open);
  close_exit(lowering, &on_break);
}

static void lower_while(Lowering *lowering, const Term *term) {
  const Term *condition = operand_of(term, 0);
  Exit on_break = open_exit(lowering, term->span);
  Span head = {term->span.source, term->span.start, operand_of(term, 1)->span.start - 1};
  Node *loop = build(at(lowering, head), IR_WHILE, TYPE_VOID, 0, NULL);
  enter(lowering, loop->regions[0]);
  Node *goes_on = lower_scalar(lowering, condition);
  build_yield(at(lowering, condition->span), goes_on);
  enter(lowering, loop->regions[1]);
  if (!is_integer_constant(goes_on, false))
    lower_loop_body(lowering, operand_of(term, 1), &on_break);
  close_exit(lowering, &on_break);
}

static void lower_if(Lowering *lowering, const Term *term) {
  Node *condition = lower_scalar(lowering, operand_of(term, 0));
  if (is_constant(condition)) {
    int taken = condition->number ? 1 : 2;
    if (taken < term->operands.count) lower_statement(lowering, operand_of(term, taken));
    return;
  }
  Node *branch = build_if(at(lowering, operand_of(term, 0)->span), condition, TYPE_VOID);
  int sides_left = 0;
  for (int side = 0; side < term->operands.count - 1; side++) {
    Builder outside = enter(lowering, branch->regions[side]);
    lower_statement(lowering, operand_of(term, 1 + side));
    lowering->builder = outside;
    sides_left += lowering->unreachable;
    lowering->unreachable = false;
  }
  lowering->unreachable = sides_left == 2;
}

static void lower_definition(Lowering *lowering, const Term *term) {
  Nodes values = lower_value(lowering, last_operand(term));
  for (int i = 0; i < term->operands.count - 1; i++) {
    const Symbol *symbol = operand_of(term, i)->symbol;
    Nodes own = {values.items + i, symbol->type.count, 0};
    if (symbol->kind == SYMBOL_VARIABLE) {
      binding_of(lowering, symbol)->view = variable_view(lowering, symbol->name, own, symbol->span);
    } else {
      binding_of(lowering, symbol)->parts = own.items;
    }
    name_symbol(lowering, symbol->span, symbol, 0);
  }
}

// `print` and `spawn`. A kernel's parameters have the first slots.
static void lower_report(Lowering *lowering, const Term *term) {
  Arena *arena = lowering->kernel->arena;
  bool spawns = term->kind == TERM_SPAWN;
  Site site = {.kind = spawns ? SITE_SPAWN : SITE_PRINT, .span = term->span, .text = term->text};
  Nodes operands = {0};
  for (int i = 0; i < term->operands.count; i++) {
    const Term *argument = operand_of(term, i);
    if (argument->kind == TERM_STRING) {
      APPEND(arena, site.arguments, (SiteArgument){.text = argument->text, .parameter = -1});
    } else if (argument->kind == TERM_PLACE) {
      APPEND(arena, site.arguments,
             (SiteArgument){.parameter = argument->symbol->absent ? -1 : argument->symbol->slot});
    } else {
      Nodes values = lower_value(lowering, argument);
      for (int j = 0; j < values.count; j++) {
        APPEND(lowering->scratch, operands, values.items[j]);
        APPEND(arena, site.arguments,
               (SiteArgument){.parameter = -1, .type = values.items[j]->type});
      }
    }
  }
  Node *node = build(at(lowering, term->span), spawns ? IR_SPAWN : IR_PRINT, TYPE_VOID,
                     operands.count, operands.items);
  node->number = (uint64_t)add_site(lowering->kernel, site);
}

void lower_statement(Lowering *lowering, const Term *term) {
  switch (term->kind) {
    case TERM_DEFINE: lower_definition(lowering, term); break;
    case TERM_DEFINE_ARRAY: lower_array(lowering, term); break;
    case TERM_ASSIGN: lower_assignment(lowering, term); break;
    case TERM_UPDATE: lower_update(lowering, term); break;
    case TERM_IF: lower_if(lowering, term); break;
    case TERM_WHILE: lower_while(lowering, term); break;
    case TERM_FOR: lower_for(lowering, term); break;
    case TERM_BREAK: leave(lowering, lowering->on_break, term->span); break;
    case TERM_CONTINUE: leave(lowering, lowering->on_continue, term->span); break;
    case TERM_RETURN: lower_return(lowering, term); break;
    case TERM_PRINT:
    case TERM_SPAWN: lower_report(lowering, term); break;
    case TERM_ASSERT:
      fault_unless(lowering, lower_scalar(lowering, operand_of(term, 0)), term->span,
                   arena_format(lowering->scratch, "assertion failed: %s", term->text));
      break;
    case TERM_SEQUENCE:
      for (int i = 0; i < term->operands.count && !lowering->unreachable; i++) {
        lower_statement(lowering, operand_of(term, i));
      }
      break;
    default: lower_value(lowering, term);
  }
}
