#include "compiler/analysis/dependence.h"

#include "compiler/analysis/accumulators.h"

// For one loop and buffer. Past it, the next pair is taken to conflict.
enum { MAX_PAIRS = 5000 };

// `@independent` speaks of indices. Variables and reductions are still what they are.
static bool is_promised_apart(const Survey *survey, const Node *loop, Dependence pair) {
  const Node *earlier = pair.earlier.statement, *later = pair.later.statement;
  if (!last_annotation(loop, ANNOTATION_INDEPENDENT) || is_variable(pair.earlier.buffer)) {
    return false;
  }
  return (earlier->operation != IR_ACCUMULATE && later->operation != IR_ACCUMULATE) ||
         elements_of(survey, loop, earlier) > ELEMENTS_REPEATED ||
         elements_of(survey, loop, later) > ELEMENTS_REPEATED;
}

typedef struct {
  const Survey *survey;
  Node *loop;
  Carried carried;
  NodeMap accumulating, scanning;  // sets: the accumulations found, and the loads that see them
  Dependence scan;
  int pairs;
} Classifier;

static bool may_be_scan(const Classifier *classifier, Access accumulation, Access load) {
  return load.statement->operation == IR_LOAD &&
         accumulate_together(classifier->survey, classifier->loop, accumulation, accumulation) &&
         elements_of(classifier->survey, classifier->loop, accumulation.statement) <=
             ELEMENTS_REPEATED;
}

static NodeMap *set_for(Classifier *classifier, const Node *statement) {
  return statement->operation == IR_LOAD ? &classifier->scanning : &classifier->accumulating;
}

static bool is_noted(Classifier *classifier, const Node *statement) {
  return map_get(set_for(classifier, statement), statement) != NULL;
}

static void note(Classifier *classifier, Node *statement) {
  Arena *arena = classifier->survey->arena;
  if (is_noted(classifier, statement)) return;
  map_put(arena, set_for(classifier, statement), statement, statement);
  if (statement->operation != IR_LOAD) APPEND(arena, classifier->carried.accumulations, statement);
}

static bool classify_pair(Dependence pair, void *state) {
  Classifier *classifier = state;
  const Survey *survey = classifier->survey;
  Node *earlier = pair.earlier.statement, *later = pair.later.statement;
  Dependence *found = &classifier->carried.dependence;
  bool scans = may_be_scan(classifier, pair.earlier, pair.later) ||
               may_be_scan(classifier, pair.later, pair.earlier);
  bool accumulates =
      scans || accumulate_together(survey, classifier->loop, pair.earlier, pair.later);
  bool tells_nothing = accumulates ? is_noted(classifier, earlier) && is_noted(classifier, later)
                                   : pair.kind >= found->kind;
  if (tells_nothing || is_promised_apart(survey, classifier->loop, pair)) return false;
  bool exhausted = classifier->pairs++ >= MAX_PAIRS;
  Verdict verdict = exhausted ? UNDECIDED : is_carried(survey, classifier->loop, pair);
  if (verdict == IMPOSSIBLE) return false;
  pair.assumed = verdict == UNDECIDED;
  if (accumulates) {
    note(classifier, earlier);
    note(classifier, later);
    if (scans && pair.kind < classifier->scan.kind) classifier->scan = pair;
    return false;
  }
  *found = pair;
  return pair.kind == DEPENDENCE_FLOW || pair.assumed;
}

static void classify_scan(Classifier *classifier) {
  Carried *carried = &classifier->carried;
  carried->carries = CARRIES_SCAN;
  for (int i = 0; i < carried->accumulations.count; i++) {
    Node *accumulation = carried->accumulations.items[i];
    Node *load =
        find_feedback(classifier->survey, classifier->loop, accumulation, &classifier->scanning);
    if (!load) continue;
    Access write = {.statement = accumulation, .buffer = classifier->scan.earlier.buffer};
    Access read = {.statement = load, .buffer = load->operands[0]};
    carried->carries = CARRIES_DEPENDENCE;
    carried->dependence = dependence_between(write, read);
    carried->feeds_back = true;
    return;
  }
}

// A reduction's element is held back until the loop ends, so nothing else may need it meanwhile.
static bool needs_partial_result(Dependence pair, void *state) {
  Classifier *classifier = state;
  const Node *earlier = pair.earlier.statement;
  if (!map_get(&classifier->accumulating, earlier)) return false;
  if (accumulate_together(classifier->survey, classifier->loop, pair.earlier, pair.later) &&
      (earlier->combiner->commutative || (same_indices(earlier, pair.later.statement) &&
                                          is_noted(classifier, pair.later.statement)))) {
    return false;
  }
  if (meet_in_an_iteration(classifier->survey, classifier->loop, pair) == IMPOSSIBLE &&
      is_carried(classifier->survey, classifier->loop, pair) == IMPOSSIBLE) {
    return false;
  }
  classifier->carried.carries = CARRIES_SCAN;
  return true;
}

static void classify_accumulations(Classifier *classifier, const Node *buffer) {
  Carried *carried = &classifier->carried;
  Elements elements = ELEMENT_FIXED;
  bool commutative = true, built_in = true;
  for (int i = 0; i < carried->accumulations.count; i++) {
    const Node *accumulation = carried->accumulations.items[i];
    Elements own = elements_of(classifier->survey, classifier->loop, accumulation);
    if (own > elements) elements = own;
    commutative &= accumulation->combiner->commutative;
    built_in &= accumulation->combiner->kind < COMBINE_MIN_AT;
  }
  if (elements == ELEMENT_FIXED) {
    carried->carries = commutative ? CARRIES_REDUCTION : CARRIES_ORDERED_REDUCTION;
    Stretch inside = stretch_of(classifier->survey, classifier->loop);
    each_pair(classifier->survey, buffer, inside, needs_partial_result, classifier);
  } else {
    // Integers come out the same in any order.
    carried->scatter =
        built_in && (elements == ELEMENTS_COMPUTED || !is_float(buffer->buffer->element));
    carried->carries = carried->scatter ? CARRIES_NOTHING : CARRIES_ARRAY_REDUCTION;
  }
}

Carried carried_through(const Survey *survey, Node *loop, const Node *buffer) {
  Classifier classifier = {.survey = survey,
                           .loop = loop,
                           .scan = NO_DEPENDENCE,
                           .carried = {.dependence = NO_DEPENDENCE}};
  if (iterations_are_apart(survey, loop, buffer)) return classifier.carried;
  each_pair(survey, buffer, stretch_of(survey, loop), classify_pair, &classifier);
  if (classifier.carried.dependence.kind != DEPENDENCE_NONE) {
    classifier.carried.carries = CARRIES_DEPENDENCE;
    if (classifier.scan.kind < classifier.carried.dependence.kind) {
      classifier.carried.dependence = classifier.scan;
    }
  } else if (classifier.scan.kind != DEPENDENCE_NONE) {
    classify_scan(&classifier);
  } else if (classifier.carried.accumulations.count > 0) {
    classify_accumulations(&classifier, buffer);
  }
  return classifier.carried;
}

Carried carried_by(const Survey *survey, Node *loop) {
  Carried most = {.dependence = NO_DEPENDENCE};
  Nodes buffers = buffers_written_in(survey, loop);
  for (int i = 0; i < buffers.count && most.dependence.kind != DEPENDENCE_FLOW; i++) {
    Carried carried = carried_through(survey, loop, buffers.items[i]);
    if (carried.carries > most.carries || carried.dependence.kind < most.dependence.kind) {
      most = carried;
    }
  }
  return most;
}

typedef struct {
  const Survey *survey;
  Node *const *nest, *const *reordered;
  int depth, pairs;
  Dependence found;
} Reordering;

static bool find_reversed_pair(Dependence pair, void *state) {
  Reordering *reordering = state;
  const Survey *survey = reordering->survey;
  const Node *outermost = reordering->nest[0];
  if (pair.kind >= reordering->found.kind || is_promised_apart(survey, outermost, pair))
    return false;
  if (accumulate_together(survey, outermost, pair.earlier, pair.later) &&
      pair.earlier.statement->combiner->commutative) {
    return false;
  }
  Verdict verdict = UNDECIDED;
  if (reordering->pairs++ < MAX_PAIRS) {
    Question *question = question_create(survey, stretch_of(survey, outermost));
    assume_same_element(question, 0, pair.earlier, 1, pair.later);
    add_fact(&question->system, runs_earlier(question, 0, 1, reordering->nest, reordering->depth));
    verdict = ask(question, runs_earlier(question, 1, 0, reordering->reordered, reordering->depth));
    question_free(question);
  }
  if (verdict == IMPOSSIBLE) return false;
  reordering->found = pair;
  reordering->found.assumed = verdict == UNDECIDED;
  return pair.kind == DEPENDENCE_FLOW || verdict == UNDECIDED;
}

Dependence find_reversed_dependence(const Survey *survey, Node *const *nest, Node *const *reordered,
                                    int depth) {
  Reordering reordering = {survey, nest, reordered, depth, .found = NO_DEPENDENCE};
  Nodes buffers = buffers_written_in(survey, nest[0]);
  for (int i = 0; i < buffers.count; i++) {
    bool apart = true;
    for (int level = 0; level < depth; level++) {
      apart &= iterations_are_apart(survey, nest[level], buffers.items[i]);
    }
    if (apart) continue;
    each_pair(survey, buffers.items[i], stretch_of(survey, nest[0]), find_reversed_pair,
              &reordering);
  }
  return reordering.found;
}
