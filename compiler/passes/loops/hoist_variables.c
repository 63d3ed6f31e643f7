// Reads a variable before the loops that do not change it. The ranges and indices that name it are
// then plainly fixed, so nests stay perfect and `y[row] += ...` is a reduction.
//   before:  for m in M { for n in load(count) { ... } }
//   after:   let c = load(count);  for m in M { for n in c { ... } }
#include "compiler/analysis/survey.h"
#include "compiler/passes/passes.h"

static void hoist(const Survey *survey, Node *load) {
  const Node *variable = load->operands[0];
  Node *outermost = NULL;
  for (Node *loop = loop_around(load); loop; loop = loop_around(loop)) {
    Stretch inside = stretch_of(survey, loop);
    if (lies_in(survey, variable, inside) || writes_in(survey, variable, inside).count > 0) break;
    outermost = loop;
  }
  if (!outermost) return;
  move_statement(outermost->parent, outermost, load);
}

bool hoist_variables(Compilation *compilation, Kernel *kernel) {
  Survey *survey = survey_kernel(&compilation->analysis, kernel);
  for (int i = 0; i < survey->statements.count; i++) {
    Node *statement = survey->statements.items[i];
    if (statement->operation == IR_LOAD && is_variable(statement->operands[0]))
      hoist(survey, statement);
  }
  survey_free(survey);
  return true;
}
