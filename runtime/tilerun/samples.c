#include "runtime/tilerun/samples.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/text.h"
#include "runtime/tilerun/errors.h"

enum { MOST_WORDS = 64, MOST_FACTORS = 3, MOST_SIZES_IN_PRODUCTS = 8 };

#define UNTIMED_COST 0.7  // of one that the search passed by: about twice the winner's time

static int count_words(const char *text) {
  int count = *text != '\0';
  for (; *text; text++) count += *text == ' ';
  return count < MOST_WORDS ? count : MOST_WORDS;
}

// The words whose bits are set, cut at `ends` and joined by `separator`. From `malloc`.
static char *some_words(const char *text, uint64_t mask, const char *ends, const char *separator) {
  Text kept = {0};
  tilert_write(&kept, "%s", "");
  for (; *text && mask; mask >>= 1) {
    if (mask & 1) {
      tilert_write(&kept, "%s%.*s", kept.size ? separator : "", (int)strcspn(text, ends), text);
    }
    text += strcspn(text, " ");
    text += *text != '\0';
  }
  if (kept.failed) FATAL("out of memory");
  return kept.bytes;
}

static int by_text(const void *a, const void *b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool tells_apart(const Result *result, uint64_t mask) {
  char **texts = allocate_zeroed((size_t)result->count, sizeof *texts);
  for (int i = 0; i < result->count; i++) {
    texts[i] = some_words(result->outcomes[i].settings, mask, " ", " ");
  }
  qsort(texts, (size_t)result->count, sizeof *texts, by_text);
  bool differ = true;
  for (int i = 0; i < result->count; i++) {
    differ &= *texts[i] && (i == 0 || strcmp(texts[i - 1], texts[i]) != 0);
  }
  for (int i = 0; i < result->count; i++) free(texts[i]);
  free(texts);
  return differ;
}

static int find_text(char **texts, int *count, char *wanted) {
  int at = 0;
  while (at < *count && strcmp(texts[at], wanted) != 0) at++;
  if (at == *count) {
    texts[(*count)++] = wanted;
  } else {
    free(wanted);
  }
  return at;
}

static size_t count_outcomes(const Result *const *results, int count) {
  size_t total = 0;
  for (int i = 0; i < count; i++) total += (size_t)results[i]->count;
  return total;
}

static int list_choices(const Result *const *results, int count, uint64_t mask, char **choices) {
  int found = 0;
  for (int i = 0; i < count; i++) {
    for (int j = 0; j < results[i]->count; j++) {
      find_text(choices, &found, some_words(results[i]->outcomes[j].settings, mask, " ", " "));
    }
  }
  return found;
}

// INT_MAX if those settings leave two of a result's configurations alike.
static int count_choices(const Result *const *results, int count, uint64_t mask) {
  for (int i = 0; i < count; i++) {
    if (!tells_apart(results[i], mask)) return INT_MAX;
  }
  char **choices = allocate_zeroed(count_outcomes(results, count), sizeof *choices);
  int found = list_choices(results, count, mask, choices);
  for (int i = 0; i < found; i++) free(choices[i]);
  free(choices);
  return found;
}

static bool never_varies(const Result *const *results, int count, int word) {
  char **values = allocate_zeroed(count_outcomes(results, count), sizeof *values);
  int found = list_choices(results, count, UINT64_C(1) << word, values);
  for (int i = 0; i < found; i++) free(values[i]);
  free(values);
  return found == 1;
}

// Leaves out what never varies, and then each time the setting without which the fewest choices
// remain. A second one must merge many, or it only joins choices that happen never to meet.
static uint64_t telling_settings(const Result *const *results, int count) {
  int words = count_words(results[0]->outcomes[0].settings);
  uint64_t mask = UINT64_MAX;
  for (int word = 0; word < words; word++) {
    uint64_t fewer = mask & ~(UINT64_C(1) << word);
    if (never_varies(results, count, word) && count_choices(results, count, fewer) < INT_MAX)
      mask = fewer;
  }
  for (int most = count_choices(results, count, mask) - 1;; most -= (most + 3) / 4) {
    uint64_t best = mask;
    for (int word = 0; word < words; word++) {
      uint64_t fewer = mask & ~(UINT64_C(1) << word);
      int found = fewer == mask ? INT_MAX : count_choices(results, count, fewer);
      if (found <= most) most = found, best = fewer;
    }
    if (best == mask) return mask;
    mask = best;
  }
}

// Single sizes come first, so that of two equal splits the simpler is taken. 0 is for `misaligned`.
static int list_products(int sizes, uint64_t *masks) {
  int count = 0;
  for (int i = 0; i < sizes; i++) masks[count++] = UINT64_C(1) << i;
  masks[count++] = 0;
  for (int factors = 2; sizes <= MOST_SIZES_IN_PRODUCTS && factors <= sizes; factors++) {
    for (uint64_t mask = 1; mask < UINT64_C(1) << sizes; mask++) {
      bool is_wanted = factors <= MOST_FACTORS || factors == sizes;
      if (is_wanted && __builtin_popcountll(mask) == factors) masks[count++] = mask;
    }
  }
  return count;
}

static double feature_of(const Result *result, uint64_t mask) {
  const char *misaligned = strstr(result->key, "misaligned"), *at = result->shape;
  if (!mask) return misaligned ? count_words(misaligned) - 1 : 0;
  double product = 1;
  for (; (at = strchr(at, '=')); mask >>= 1) {
    double size = strtod(++at, NULL);
    if (mask & 1) product *= size;
  }
  return product;
}

static void fill_costs(Samples *samples, Sample *row, const Result *result, uint64_t settings) {
  double winner = 0;
  for (int i = 0; i < result->count; i++) {
    if (result->outcomes[i].fate == FATE_WON) winner = (double)result->outcomes[i].nanoseconds;
  }
  for (int i = 0; i < samples->choice_count; i++) row->costs[i] = NOT_ALLOWED;
  for (int i = result->count - 1; i >= 0; i--) {
    const Outcome *outcome = &result->outcomes[i];
    double time = (double)outcome->nanoseconds;
    int choice = find_text(samples->choices, &samples->choice_count,
                           some_words(outcome->settings, settings, " ", " "));
    row->costs[choice] = outcome->fate == FATE_DROPPED ? DROPPED_COST
                         : outcome->fate == FATE_WON   ? 0
                         : time == 0 || winner == 0    ? UNTIMED_COST
                                                       : fmax(0, log(time / winner));
  }
}

Samples tabulate(const Result *const *results, int count) {
  uint64_t products[MOST_WORDS + (1 << MOST_SIZES_IN_PRODUCTS)];
  uint64_t settings = telling_settings(results, count);
  Samples samples = {.feature_count = list_products(count_words(results[0]->shape), products),
                     .choices = allocate_zeroed(count_outcomes(results, count), sizeof(char *)),
                     .rows = allocate_zeroed((size_t)count, sizeof(Sample)),
                     .count = count};
  samples.choice_count = list_choices(results, count, settings, samples.choices);
  samples.features = allocate_zeroed((size_t)samples.feature_count, sizeof(char *));
  for (int i = 0; i < samples.feature_count; i++) {
    samples.features[i] = products[i] ? some_words(results[0]->shape, products[i], "= ", "*")
                                      : format_text("misaligned");
  }
  for (int i = 0; i < count; i++) {
    Sample *row = &samples.rows[i];
    row->features = allocate_zeroed((size_t)samples.feature_count, sizeof(double));
    row->costs = allocate_zeroed((size_t)samples.choice_count, sizeof(double));
    for (int j = 0; j < samples.feature_count; j++)
      row->features[j] = feature_of(results[i], products[j]);
    fill_costs(&samples, row, results[i], settings);
  }
  return samples;
}

void free_samples(Samples *samples) {
  for (int i = 0; i < samples->feature_count; i++) free(samples->features[i]);
  for (int i = 0; i < samples->choice_count; i++) free(samples->choices[i]);
  for (int i = 0; i < samples->count; i++) {
    free(samples->rows[i].features);
    free(samples->rows[i].costs);
  }
  free(samples->features);
  free(samples->choices);
  free(samples->rows);
}
