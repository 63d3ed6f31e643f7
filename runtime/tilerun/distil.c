#include "runtime/tilerun/distil.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/tilerun/errors.h"
#include "runtime/tilerun/samples.h"

enum { MOST_LEAVES = 24, MOST_THRESHOLDS = 48 };

// What a split must gain, in summed logarithms of time: more than noise gives, on one shape or
// many.
#define LEAST_GAIN 0.04
#define LEAST_GAIN_A_SHAPE 0.002
// What a choice costs beside a leaf counts as this many of its own shapes, up to a limit.
#define WEIGHT_OF_NEIGHBOURS 0.1
#define MOST_HARM 3.0

typedef struct {
  Sample **rows;
  int count;
} Group;

// The choices of a leaf, in order.
typedef struct {
  int *choices, count;
  double cost, worst;
} Preference;

typedef struct Branch {
  Group group;
  int feature;  // of the best split, whether or not it was made
  double most, gain;
  struct Branch *low, *high;
  const struct Branch *parent;
} Branch;

static double total_cost(Group group, int choice, double *served) {
  double total = *served = 0;
  for (int i = 0; i < group.count; i++) {
    if (group.rows[i]->costs[choice] == NOT_ALLOWED) continue;
    total += group.rows[i]->costs[choice];
    ++*served;
  }
  return total;
}

// The choice that costs least on average over the open rows that allow it, or -1. Of equals, the
// one that serves more, and that does less harm on the rows `around`.
static int next_choice(const Samples *samples, Group open, Group around) {
  int best = -1;
  double lowest = INFINITY, served, others;
  for (int choice = 0; choice < samples->choice_count; choice++) {
    double total = total_cost(open, choice, &served), harm = total_cost(around, choice, &others);
    if (others > 0) total += WEIGHT_OF_NEIGHBOURS * fmin(harm / others, MOST_HARM);
    double score = served > 0 ? (total + LEAST_GAIN) / served : INFINITY;
    if (score < lowest) lowest = score, best = choice;
  }
  return best;
}

// Leaves the rows that do not allow the choice, and counts the others' costs.
static void serve(Preference *preference, Group *open, int choice) {
  int left = 0;
  for (int i = 0; i < open->count; i++) {
    double cost = open->rows[i]->costs[choice];
    if (cost == NOT_ALLOWED) {
      open->rows[left++] = open->rows[i];
    } else {
      preference->cost += cost;
      preference->worst = fmax(preference->worst, cost);
    }
  }
  open->count = left;
}

// Lists more choices, until each row allows one.
static void cover(const Samples *samples, Preference *preference, Group group, Group around) {
  Group open = {allocate_zeroed((size_t)group.count, sizeof(Sample *)), group.count};
  memcpy(open.rows, group.rows, (size_t)group.count * sizeof(Sample *));
  for (int i = 0; i < preference->count; i++) serve(preference, &open, preference->choices[i]);
  for (int choice; (choice = next_choice(samples, open, around)) >= 0;) {
    preference->choices[preference->count++] = choice;
    serve(preference, &open, choice);
  }
  free(open.rows);
}

// `choices` is from `malloc`.
static Preference prefer(const Samples *samples, Group group, Group around) {
  Preference preference = {.choices = allocate_zeroed((size_t)samples->choice_count, sizeof(int))};
  cover(samples, &preference, group, around);
  return preference;
}

// A new shape may allow none of what its leaf's own shapes chose. The nearest shapes like it then
// decide, and not the later lines, which are for other sizes.
static Preference prefer_for_leaf(const Samples *samples, const Branch *leaf) {
  Preference own = prefer(samples, leaf->group, leaf->parent ? leaf->parent->group : (Group){0});
  Preference all = own;
  for (const Branch *wider = leaf->parent; wider; wider = wider->parent)
    cover(samples, &all, wider->group, (Group){0});
  own.count = all.count;
  return own;
}

static double cost_of(const Samples *samples, Group group) {
  Preference preference = prefer(samples, group, (Group){0});
  free(preference.choices);
  return preference.cost;
}

static int by_feature(const void *a, const void *b, void *feature) {
  double first = (*(Sample *const *)a)->features[*(int *)feature];
  double second = (*(Sample *const *)b)->features[*(int *)feature];
  return (first > second) - (first < second);
}

static void sort_group(Group group, int feature) {
  qsort_r(group.rows, (size_t)group.count, sizeof *group.rows, by_feature, &feature);
}

// Halfway in ratio, to three digits or so.
static double threshold_between(double low, double high) {
  double middle = floor(sqrt(low * high)), unit = pow(10, fmax(0, floor(log10(middle + 1)) - 2));
  return fmin(fmax(low, floor(middle / unit) * unit), 0x1p62);
}

// Of two splits that gain alike, the one with the wider gap between its sides is likelier to hold.
static void try_feature(const Samples *samples, Branch *branch, int feature, double whole,
                        double *widest) {
  Group group = branch->group;
  sort_group(group, feature);
  for (int at = 1, last = -group.count; at < group.count; at++) {
    double low = group.rows[at - 1]->features[feature], high = group.rows[at]->features[feature];
    if (!(threshold_between(low, high) < high) || low > 0x1p62 ||
        at - last < group.count / MOST_THRESHOLDS)
      continue;
    last = at;
    double gain = whole - cost_of(samples, (Group){group.rows, at}) -
                  cost_of(samples, (Group){group.rows + at, group.count - at});
    double gap =
        log((high + 1) / (low + 1)) / log(group.rows[group.count - 1]->features[feature] + 2);
    if (gain < branch->gain - 1e-9 || (gain < branch->gain + 1e-9 && gap <= *widest)) continue;
    *widest = gap;
    branch->feature = feature;
    branch->most = threshold_between(low, high);
    branch->gain = gain;
  }
}

static void plant(const Samples *samples, Branch *branch, Group group) {
  *branch = (Branch){.group = group};
  double whole = cost_of(samples, group), widest = 0;
  for (int feature = 0; feature < samples->feature_count; feature++) {
    try_feature(samples, branch, feature, whole, &widest);
  }
}

static void divide_branch(const Samples *samples, Branch *branch, Branch *children) {
  Group group = branch->group;
  sort_group(group, branch->feature);
  int at = 0;
  while (group.rows[at]->features[branch->feature] <= branch->most) at++;
  plant(samples, branch->low = &children[0], (Group){group.rows, at});
  plant(samples, branch->high = &children[1], (Group){group.rows + at, group.count - at});
  children[0].parent = children[1].parent = branch;
}

// Splits the leaf that gains most, again and again.
static void grow_tree(const Samples *samples, Branch *branches) {
  for (int count = 1; count < 2 * MOST_LEAVES - 1; count += 2) {
    Branch *best = NULL;
    for (Branch *leaf = branches; leaf < branches + count; leaf++) {
      if (leaf->low || leaf->gain < LEAST_GAIN + LEAST_GAIN_A_SHAPE * leaf->group.count) continue;
      if (!best || leaf->gain > best->gain) best = leaf;
    }
    if (!best) return;
    divide_branch(samples, best, branches + count);
  }
}

typedef struct {
  const Samples *samples;
  Text *text;
  const Branch *bounds[MOST_LEAVES];  // those on whose low side the path lies
  Fit fit;
} Printer;

static void print_leaf(Printer *printer, const Branch *leaf, int depth) {
  const Samples *samples = printer->samples;
  const char *joint = "when";
  tilert_write(printer->text, " ");
  for (int i = 0; i < depth; i++) {
    const Branch *bound = printer->bounds[i];
    bool is_tightened = false;
    for (int j = i + 1; j < depth; j++)
      is_tightened |= printer->bounds[j]->feature == bound->feature;
    if (is_tightened) continue;
    tilert_write(printer->text, " %s %s <= %.0f", joint, samples->features[bound->feature],
                 bound->most);
    joint = "and";
  }
  Preference preference = prefer_for_leaf(samples, leaf);
  for (int i = 0; i < preference.count; i++) {
    tilert_write(printer->text, " %s %s", i ? "or" : "use",
                 samples->choices[preference.choices[i]]);
  }
  tilert_write(printer->text, "\n");
  printer->fit.lines++;
  printer->fit.mean += preference.cost / samples->count;
  printer->fit.worst = fmax(printer->fit.worst, preference.worst);
  free(preference.choices);
}

// Lines are tried in order, so the high side needs no bound: the low side's lines came first.
static void print_branch(Printer *printer, const Branch *branch, int depth) {
  for (; branch->low; branch = branch->high) {
    printer->bounds[depth] = branch;
    print_branch(printer, branch->low, depth + 1);
  }
  print_leaf(printer, branch, depth);
}

Fit distil(const Result *const *results, int count, Text *text) {
  Samples samples = tabulate(results, count);
  Group all = {allocate_zeroed((size_t)count, sizeof(Sample *)), count};
  for (int i = 0; i < count; i++) all.rows[i] = &samples.rows[i];
  Branch branches[2 * MOST_LEAVES - 1];
  plant(&samples, branches, all);
  grow_tree(&samples, branches);
  Printer printer = {.samples = &samples, .text = text};
  print_branch(&printer, branches, 0);
  free(all.rows);
  free_samples(&samples);
  return (Fit){printer.fit.lines, exp(printer.fit.mean), exp(printer.fit.worst)};
}
