// The user's functions: signatures first, then bodies, then what inlining them would take.
#include "lang/check/checker.h"

static bool mentions(const Term *term, const Symbol *symbol) {
  if (term->kind == TERM_VALUE) return term->symbol == symbol;
  for (int i = 0; i < term->operands.count; i++) {
    if (mentions(operand_of(term, i), symbol)) return true;
  }
  return false;
}

// 0 if the term does not depend on the symbol, 1 if it is affine in it, and else more.
static int degree(const Term *term, const Symbol *symbol) {
  if (term->kind == TERM_VALUE) return term->symbol == symbol;
  bool is_sum = term->op == OPERATOR_ADD || term->op == OPERATOR_SUBTRACT;
  if (term->kind != TERM_OPERATOR || !(is_sum || term->op == OPERATOR_MULTIPLY)) {
    return mentions(term, symbol) ? 2 : 0;
  }
  int left = degree(operand_of(term, 0), symbol), right = degree(operand_of(term, 1), symbol);
  return !is_sum ? left + right : left > right ? left : right;
}

// The position of the only unknown that the extent uses, if it is affine in that; else -1.
static int solvable_for(const Term *extent, const Symbols *unknowns) {
  int found = -1;
  for (int i = 0; i < unknowns->count; i++) {
    int power = degree(extent, unknowns->items[i]);
    if (power > 1 || (power && found >= 0)) return -1;
    if (power) found = i;
  }
  return found;
}

static bool solve_one(Checker *checker, Symbols *unknowns, bool only_bare) {
  Function *function = checker->function;
  for (int i = 0; i < function->parameters.count; i++) {
    const Terms *extents = &function->parameters.items[i]->extents;
    for (int axis = 0; axis < extents->count; axis++) {
      if (only_bare && extents->items[axis]->kind != TERM_VALUE) continue;
      int at = solvable_for(extents->items[axis], unknowns);
      if (at < 0) continue;
      APPEND(checker->arena, function->solutions, (Solution){unknowns->items[at], i, axis});
      unknowns->items[at] = unknowns->items[--unknowns->count];
      return true;
    }
  }
  return false;
}

static void solve_sizes(Checker *checker, Symbols unknowns) {
  while (unknowns.count) {
    if (solve_one(checker, &unknowns, true) || solve_one(checker, &unknowns, false)) continue;
    fail(checker, unknowns.items[0]->span, "the size '%s' does not follow from any extent",
         unknowns.items[0]->name);
    return;
  }
}

static void check_associative(Checker *checker, const Syntax *annotation) {
  Function *function = checker->function;
  bool fits = function->parameters.count == 2;
  for (int i = 0; fits && i < 2; i++) {
    const Symbol *parameter = function->parameters.items[i];
    fits = !is_memory(parameter) && same_type(parameter->type, function->result);
  }
  if (!fits) {
    fail(checker, annotation->span,
         "an @associative function takes two values of the type it returns");
  } else if (annotation->items.count != 1) {
    fail(checker, annotation->span, "@associative takes one argument, the identity");
  } else {
    const Term *identity = check_value(checker, annotation->items.items[0]);
    function->identity =
        require_constant(checker, assign_as(checker, identity, function->result), "an identity");
  }
}

static void check_promises(Checker *checker) {
  const SyntaxList *annotations = &checker->function->syntax->extras;
  for (int i = 0; i < annotations->count; i++) {
    const Syntax *annotation = annotations->items[i];
    if (i == 0 && same_name(annotation->name->text, "associative")) {
      check_associative(checker, annotation);
    } else if (i == 1 && same_name(annotation->name->text, "commutative") &&
               !annotation->items.count) {
      checker->function->commutative = true;
    } else {
      fail(checker, annotation->span,
           "a function takes @associative(identity), and after that @commutative");
      return;
    }
  }
}

static void check_signature(Checker *checker) {
  Function *function = checker->function;
  int errors = error_count(checker->diagnostics);
  function->parameters = declare_parameters(checker, function->syntax);
  Symbols sizes = declare_sizes(checker, &function->parameters, &(NameTable){0});
  check_parameter_types(checker, &function->parameters);
  check_extents(checker, &function->parameters);
  if (function->syntax->type) function->result = check_value_type(checker, function->syntax->type);
  bool valid = error_count(checker->diagnostics) == errors;
  for (int i = 0; valid && i < function->parameters.count; i++) {
    const Terms *extents = &function->parameters.items[i]->extents;
    for (int axis = 0; axis < extents->count; axis++) valid &= extents->items[axis] != NULL;
  }
  if (valid) solve_sizes(checker, sizes);
  if (valid) check_promises(checker);
  valid &= error_count(checker->diagnostics) == errors;
  function->signature = valid ? SIGNATURE_VALID : SIGNATURE_INVALID;
}

static void check_body(Checker *checker) {
  Function *function = checker->function;
  if (function->signature != SIGNATURE_VALID) return;
  const Syntax *body = function->syntax->body;
  function->body = check_statement(checker, body);
  function->slot_count = checker->slot_count;
  function->term_count = checker->term_count;
  if (function->body && function->result.count && falls_through(function->body)) {
    fail(checker, (Span){body->span.source, body->span.end - 1, body->span.end},
         "'%s' can reach its end without a 'return'", function->name);
  }
}

// `above` is the height of the calls that lead here.
static void measure(Checker *checker, Function *function, int above) {
  int own_height = function->syntax->height;
  function->measure = CALLS_MEASURING;
  function->height = own_height;
  for (int i = 0; i < function->callees.count; i++) {
    Callee call = function->callees.items[i];
    Function *callee = call.function;
    if (callee->measure == CALLS_MEASURING) {
      fail(checker, call.span, "this call to '%s' is recursive, but functions are inlined",
           callee->name);
      continue;
    }
    if (callee->measure == CALLS_UNMEASURED && above + own_height <= MAX_NESTING) {
      measure(checker, callee, above + own_height);
    }
    if (callee->measure != CALLS_MEASURED || own_height + callee->height > MAX_NESTING) {
      fail(checker, call.span, "inlining '%s' nests more than %d levels deep", callee->name,
           MAX_NESTING);
      continue;
    }
    if (function->height < own_height + callee->height)
      function->height = own_height + callee->height;
    if (function->term_count <= MAX_KERNEL_TERMS) function->term_count += callee->term_count;
  }
  if (function->term_count > MAX_KERNEL_TERMS) function->term_count = MAX_KERNEL_TERMS + 1;
  function->measure = CALLS_MEASURED;
}

void check_functions(const Checker *outer) {
  const NameTable *functions = &outer->globals->functions;
  int count = functions->entries.count;
  Checker *checkers = NEW_ARRAY(outer->arena, Checker, count);
  for (int i = 0; i < count; i++) {
    checkers[i] = (Checker){.arena = outer->arena,
                            .diagnostics = outer->diagnostics,
                            .globals = outer->globals,
                            .function = functions->entries.items[i].value};
    check_signature(&checkers[i]);
  }
  for (int i = 0; i < count; i++) check_body(&checkers[i]);
  for (int i = 0; i < count; i++) {
    if (checkers[i].function->measure == CALLS_UNMEASURED)
      measure(&checkers[i], checkers[i].function, 0);
  }
}
