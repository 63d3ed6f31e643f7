// Records on every `for` what it carries from one iteration to another.
#include "compiler/analysis/dependence.h"
#include "compiler/passes/passes.h"

bool find_dependences(Compilation *compilation, Kernel *kernel) {
  Survey *survey = survey_kernel(&compilation->analysis, kernel);
  for (int i = 0; i < survey->statements.count; i++) {
    Node *loop = survey->statements.items[i];
    if (loop->operation != IR_FOR) continue;
    loop->loop->carries =
        loop->loop->left_early ? CARRIES_DEPENDENCE : carried_by(survey, loop).carries;
  }
  survey_free(survey);
  return true;
}
