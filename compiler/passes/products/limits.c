#include "compiler/passes/products/limits.h"

#include "compiler/analysis/alignment.h"
#include "compiler/analysis/nest.h"
#include "compiler/analysis/polynomial.h"

enum { MOST_LIMITS = 16 };

static void add_limits(Kernel *kernel, Nodes *limits, Node *count) {
  Polynomial terms = polynomial_of(kernel, count);
  for (int i = 0; i < terms.count && limits->count < MOST_LIMITS; i++) {
    Node *atom = terms.items[i].atoms[0];
    if (terms.items[i].factor != 1 || terms.items[i].degree != 1 || atom->operation != IR_MIN ||
        is_host_value(atom))
      continue;
    for (int side = 0; side < 2; side++)
      add_limits(kernel, limits,
                 make_add(kernel, make_sub(kernel, count, atom), atom->operands[side]));
    return;
  }
  APPEND(kernel->arena, *limits, make_polynomial(kernel, terms));
}

Nodes limits_of(Kernel *kernel, Node *count) {
  Nodes limits = {0};
  add_limits(kernel, &limits, count);
  return limits;
}

Node *make_divides(Kernel *kernel, int divisor, Node *value) {
  Polynomial terms = polynomial_of(kernel, value);
  Node *condition = make_bool(kernel, true);
  for (int i = 0; i < terms.count; i++) {
    Node *on_host = make_index(kernel, (int64_t)terms.items[i].factor);
    if (integer_of(on_host) % divisor == 0) continue;
    for (int j = 0; j < terms.items[i].degree; j++) {
      if (is_host_value(terms.items[i].atoms[j]))
        on_host = make_mul(kernel, on_host, terms.items[i].atoms[j]);
    }
    condition =
        make_and(kernel, condition,
                 divisor & (divisor - 1)
                     ? make_with(kernel, IR_EQ, make_with(kernel, IR_REM, on_host, divisor), 0)
                     : make_is_multiple(kernel, on_host, divisor));
  }
  return condition;
}
