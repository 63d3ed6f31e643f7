#include "compiler/ir/layout.h"

#include "lang/diagnostics.h"

void layout_append(Layout *layout, Digit digit) {
  if (digit.size == 1) return;
  Digit *last = layout->count ? &layout->digits[layout->count - 1] : NULL;
  if (last && last->source == digit.source && last->stride * last->size == digit.stride) {
    last->size *= digit.size;
    return;
  }
  INVARIANT(layout->count < MAX_DIGITS, "a layout has too many digits");
  layout->digits[layout->count++] = digit;
}

int layout_size(const Layout *layout, DigitSource source) {
  int size = 1;
  for (int i = 0; i < layout->count; i++) {
    if (layout->digits[i].source == source) size *= layout->digits[i].size;
  }
  return size;
}

int layout_extent(const Layout *layout) {
  int extent = 1;
  for (int i = 0; i < layout->count; i++) extent *= layout->digits[i].size;
  return extent;
}

int layout_vector(const Layout *layout) {
  return layout->count && layout->digits[0].source == FROM_REGISTER ? layout->digits[0].size : 1;
}

int layout_element(const Layout *layout, Place place) {
  const int numbers[] = {
      [FROM_REGISTER] = place.register_number, [FROM_LANE] = place.lane, [FROM_WARP] = place.warp};
  int element = 0;
  for (int i = layout->count - 1; i >= 0; i--) {
    const Digit *digit = &layout->digits[i];
    element = element * digit->size + numbers[digit->source] / digit->stride % digit->size;
  }
  return element;
}
