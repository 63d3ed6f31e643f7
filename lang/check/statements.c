// Statements.
#include "lang/check/checker.h"

static const Term *check_initial_value(Checker *checker, const Syntax *syntax) {
  if (!syntax->type) return settle(checker, check_value(checker, syntax->value));
  ValueType type = check_value_type(checker, syntax->type);
  const Term *value = check_value(checker, syntax->value);
  return type.count ? assign_as(checker, value, type) : NULL;
}

static const Term *check_definition(Checker *checker, const Syntax *syntax) {
  const Term *value = check_initial_value(checker, syntax);
  int count = part_count(syntax->name);
  if (value && count > 1 && value->type.count != count) {
    value = fail(checker, syntax->name->span, "there are %d names here, but the value is %s", count,
                 type_words(checker, value->type));
  }
  SymbolKind kind = !value                       ? SYMBOL_INVALID
                    : syntax->kind == SYNTAX_VAR ? SYMBOL_VARIABLE
                                                 : SYMBOL_LET;
  Term *definition = new_term(checker, TERM_DEFINE, syntax->span, NO_VALUE);
  for (int i = 0; i < count; i++) {
    Symbol *symbol = declare(checker, part_of(syntax->name, i), kind);
    symbol->writable = kind == SYMBOL_VARIABLE;
    if (value) symbol->type = count == 1 ? value->type : scalar_type(value->type.parts[i]);
    with_operand(checker, definition, symbol_term(checker, TERM_VALUE, symbol->span, symbol));
  }
  return with_operand(checker, definition, value);
}

static const Term *check_array(Checker *checker, const Syntax *syntax) {
  const Nest *nest = open_header(checker, syntax->header);
  const Term *element = check_initial_value(checker, syntax);
  close_scope(checker);
  if (part_count(syntax->name) > 1)
    element = fail(checker, syntax->name->span, "an array has one name");
  if (nest && nest->iterators.count > MAX_RANK) {
    element = fail(checker, nest->span, "an array may have at most %d axes", MAX_RANK);
  }
  Symbol *array = declare(checker, part_of(syntax->name, 0), SYMBOL_INVALID);
  if (!nest || !element) return NULL;
  array->kind = SYMBOL_ARRAY;
  array->type = element->type;
  array->rank = nest->iterators.count;
  array->writable = syntax->kind == SYNTAX_VAR;
  for (int axis = 0; axis < array->rank; axis++) {
    array->block_axes |= (unsigned)is_tiling(nest->iterators.items[axis].range) << axis;
  }
  Term *definition = symbol_term(checker, TERM_DEFINE_ARRAY, syntax->span, array);
  definition->nest = nest;
  return with_operand(checker, definition, element);
}

static const Term *check_block(Checker *checker, const Syntax *syntax) {
  Term *sequence = new_term(checker, TERM_SEQUENCE, syntax->span, NO_VALUE);
  open_scope(checker);
  for (int i = 0; i < syntax->items.count && !too_many_errors(checker->diagnostics); i++) {
    sequence = with_operand(checker, sequence, check_statement(checker, syntax->items.items[i]));
  }
  close_scope(checker);
  return sequence;
}

static const Term *check_if(Checker *checker, const Syntax *syntax) {
  Term *branch = new_term(checker, TERM_IF, syntax->span, NO_VALUE);
  branch = with_operand(checker, branch, check_condition(checker, syntax->condition));
  branch = with_operand(checker, branch, check_block(checker, syntax->body));
  if (!syntax->otherwise) return branch;
  return with_operand(checker, branch, check_statement(checker, syntax->otherwise));
}

static const Term *check_loop_body(Checker *checker, Term *loop, const Syntax *body) {
  Term *outer = checker->loop;
  checker->loop = loop;
  const Term *result = check_block(checker, body);
  checker->loop = outer;
  return result;
}

static const Term *check_while(Checker *checker, const Syntax *syntax) {
  Term *loop = new_term(checker, TERM_WHILE, syntax->span, NO_VALUE);
  const Term *condition = check_condition(checker, syntax->condition);
  const Term *body = check_loop_body(checker, loop, syntax->body);
  return with_operand(checker, with_operand(checker, loop, condition), body);
}

static const Term *check_for(Checker *checker, const Syntax *syntax) {
  Term *loop = new_term(checker, TERM_FOR, syntax->span, NO_VALUE);
  loop->nest = open_header(checker, syntax->header);
  checker->for_depth++;
  const Term *body = check_loop_body(checker, loop, syntax->body);
  checker->for_depth--;
  close_scope(checker);
  return loop->nest ? with_operand(checker, loop, body) : NULL;
}

static const Term *check_jump(Checker *checker, const Syntax *syntax) {
  bool breaks = syntax->kind == SYNTAX_BREAK;
  if (!checker->loop) {
    return fail(checker, syntax->span, "'%s' is not inside a loop", breaks ? "break" : "continue");
  }
  checker->loop->has_break |= breaks;
  return new_term(checker, breaks ? TERM_BREAK : TERM_CONTINUE, syntax->span, NO_VALUE);
}

static const Term *check_return(Checker *checker, const Syntax *syntax) {
  const Function *function = checker->function;
  ValueType type = function ? function->result : NO_VALUE;
  Term *term = new_term(checker, TERM_RETURN, syntax->span, NO_VALUE);
  if (!syntax->value) {
    if (!type.count) return term;
    return fail(checker, syntax->span, "'%s' must return %s", function->name,
                type_words(checker, type));
  }
  if (!function) {
    return fail(checker, syntax->value->span,
                "a kernel returns no value; write it to an 'out' parameter");
  }
  if (!type.count) {
    return fail(checker, syntax->value->span, "'%s' returns no value; declare one with '-> TYPE'",
                function->name);
  }
  return with_operand(checker, term, assign_as(checker, check_value(checker, syntax->value), type));
}

static const Term *check_performed(Checker *checker, const Syntax *syntax) {
  const Term *term = (syntax->kind == SYNTAX_CALL ? check_call : check_value)(checker, syntax);
  if (!term || !term->type.count || term->kind == TERM_CALL || term->kind == TERM_ATOMIC)
    return term;
  bool compares = syntax->kind == SYNTAX_OPERATOR && syntax->op == OPERATOR_EQUAL;
  return fail(checker, syntax->span, "this value is never used%s",
              compares ? "; did you mean '='?" : "");
}

const Term *check_statement(Checker *checker, const Syntax *syntax) {
  switch (syntax->kind) {
    case SYNTAX_LET:
    case SYNTAX_VAR: return (syntax->header ? check_array : check_definition)(checker, syntax);
    case SYNTAX_ASSIGN: return check_assignment(checker, syntax);
    case SYNTAX_BLOCK: return check_block(checker, syntax);
    case SYNTAX_IF: return check_if(checker, syntax);
    case SYNTAX_WHILE: return check_while(checker, syntax);
    case SYNTAX_FOR: return check_for(checker, syntax);
    case SYNTAX_BREAK:
    case SYNTAX_CONTINUE: return check_jump(checker, syntax);
    case SYNTAX_RETURN: return check_return(checker, syntax);
    case SYNTAX_SPAWN: return check_spawn(checker, syntax);
    default: return check_performed(checker, syntax->value);
  }
}

static bool is_true(const Term *condition) {
  return condition->kind == TERM_CONSTANT && condition->constant.integer;
}

bool falls_through(const Term *statement) {
  switch (statement->kind) {
    case TERM_RETURN: return false;
    case TERM_WHILE: return statement->has_break || !is_true(operand_of(statement, 0));
    case TERM_IF:
      return statement->operands.count < 3 || falls_through(operand_of(statement, 1)) ||
             falls_through(operand_of(statement, 2));
    case TERM_SEQUENCE:
      for (int i = 0; i < statement->operands.count; i++) {
        if (!falls_through(operand_of(statement, i))) return false;
      }
      return true;
    default: return true;
  }
}
