#include "runtime/tilerun/compare.h"

#include <math.h>
#include <string.h>

#include "runtime/status.h"
#include "runtime/tolerance.h"

enum { SPREADS = 4 };

// The geometric mean, to a factor of 2, which a few huge elements cannot inflate.
static double typical_magnitude(const Array *array) {
  double exponents = 0, count = 0;
  for (size_t i = 0; i < array->count; i++) {
    double real = element_real(array, i);
    if (real == 0 || !isfinite(real)) continue;
    exponents += ilogb(real) + 0.5;
    count++;
  }
  return count > 0 ? exp2(exponents / count) : 0;
}

static Slack slack_for(tilert_type type, const Expected *expected) {
  double typical = typical_magnitude(expected->values);
  Slack slack = tilert_slack(type, typical);
  return (Slack){slack.relative + expected->tolerance,
                 slack.absolute + expected->tolerance * typical};
}

static bool is_same_real(double a, double b) { return a == b || (isnan(a) && isnan(b)); }

static bool is_near(double got, const Expected *expected, size_t index, Slack slack) {
  double want = element_real(expected->values, index), spread = 0;
  if (expected->keeps_minus_zero && want == 0 && signbit(want)) return got == 0 && signbit(got);
  if (is_same_real(got, want)) return true;
  const Array *moved[] = {expected->high, expected->low};
  for (int i = 0; i < COUNT_OF(moved) && moved[i]; i++) {
    double other = element_real(moved[i], index);
    if (is_same_real(got, other)) return true;
    if (isfinite(other - want)) spread = fmax(spread, fabs(other - want));
  }
  return isfinite(got - want) &&
         fabs(got - want) <= SPREADS * spread + slack.relative * fabs(want) + slack.absolute;
}

static bool is_same_integer(const Array *a, const Array *b, size_t index) {
  uint64_t bits = element_bits(a, index);
  return bits == element_bits(b, index) &&
         ((int64_t)bits >= 0 || tilert_is_signed(a->type) == tilert_is_signed(b->type));
}

tilert_status compare_arrays(const char *name, const Array *got, const Expected *expected) {
  const Array *want = expected->values;
  if (got->type == want->type && memcmp(got->bytes, want->bytes, array_bytes(got)) == 0)
    return TILERT_OK;
  bool is_float = tilert_is_float(got->type);
  Slack slack = is_float ? slack_for(got->type, expected) : (Slack){0};
  size_t wrong = 0, first = 0;
  for (size_t i = 0; i < got->count; i++) {
    if (is_float ? is_near(element_real(got, i), expected, i, slack)
                 : is_same_integer(got, want, i))
      continue;
    if (wrong++ == 0) first = i;
  }
  if (wrong == 0) return TILERT_OK;
  char position[SHAPE_TEXT_BYTES], got_text[VALUE_TEXT_BYTES], want_text[VALUE_TEXT_BYTES];
  return FAIL(TILERT_FAULT, "%s%s is %s, expected %s; %zu of %zu elements differ", name,
              format_position(position, got, first), format_element(got_text, got, first),
              format_element(want_text, want, first), wrong, got->count);
}
