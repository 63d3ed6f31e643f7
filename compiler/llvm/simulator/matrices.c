// Matrix instructions, from the layouts in NVIDIA's PTX manual. With `row` = lane / 4 and
// `pair` = lane % 4, of each 16 by 8 results a lane has (row + 8 * (i / 2), 2 * pair + i % 2).
// Its word i of a first factor has 4 bytes of row + 8 * (i % 2), at byte 4 * pair + 16 * (i / 2),
// and its word i of a second factor has those of column `row`, at byte 4 * pair + 16 * i.
//
// A group's product reads its tiles and its totals only when it is awaited.
#include <math.h>
#include <string.h>

#include "compiler/llvm/simulator/simulation.h"

enum {
  LANES = 32,
  ROWS = 16,
  GROUP_WARPS = 4,
  STEP_BYTES = 32,
  MOST_COLUMNS = 256,
  MOST_PENDING = 4
};

typedef struct {
  int site;
  int64_t words[LANES][MOST_WORDS];
} Pending;

typedef struct {
  Pending *queue[MOST_PENDING];
  int first, count;
} Queue;

typedef struct Products {
  Queue warps[2][MAX_THREADS / LANES];
} Products;

static int bytes_of(int64_t encoding) {
  return encoding == AS_TF32 ? 4 : encoding <= AS_BF16 ? 2 : 1;
}

static double decode_small(uint32_t bits, int exponent_bits, int mantissa_bits, bool has_infinity) {
  int top = (1 << exponent_bits) - 1, exponent = (int)(bits >> mantissa_bits) & top;
  int mantissa = (int)bits & ((1 << mantissa_bits) - 1);
  double size = ldexp(exponent ? mantissa + (1 << mantissa_bits) : mantissa,
                      (exponent ? exponent : 1) - top / 2 - mantissa_bits);
  if (exponent == top && has_infinity) size = mantissa ? NAN : INFINITY;
  if (exponent == top && mantissa == (1 << mantissa_bits) - 1) size = NAN;
  return bits >> (exponent_bits + mantissa_bits) & 1 ? -size : size;
}

static double decode(const char *element, int64_t encoding) {
  uint32_t bits = 0;
  memcpy(&bits, element, (size_t)bytes_of(encoding));
  switch (encoding) {
    case AS_F16: return decode_small(bits, 5, 10, true);
    case AS_BF16: return decode_small(bits, 8, 7, true);
    case AS_TF32: return decode_small(bits >> 13, 8, 10, true);
    case AS_E4M3: return decode_small(bits, 4, 3, false);
    case AS_E5M2: return decode_small(bits, 5, 2, true);
    case AS_I8: return (int8_t)bits;
    default: return bits;
  }
}

void load_matrices(Simulation *simulation, int site, int64_t *const *lanes) {
  int first = simulation->thread;
  bool transposes = ((const OnSignal *)lanes[0])->number != 0;
  uint16_t lines[LANES][8];
  for (int lane = 0; lane < LANES; lane++) {
    simulation->thread = first + lane;
    char *line = locate(simulation, site, (const Location *)lanes[lane], CHUNK, CHUNK);
    if (simulation->traffic) note_traffic(simulation, site, 0, (uintptr_t)line);
    note_read(simulation, site, line);
    memcpy(lines[lane], line, CHUNK);
  }
  simulation->thread = first;
  for (int i = 0; i < 4 * LANES; i++) {
    int matrix = i / LANES * 8, row = i % LANES / 4, pair = i % 4 * 2;
    uint32_t low = transposes ? lines[matrix + pair][row] : lines[matrix + row][pair];
    uint32_t high = transposes ? lines[matrix + pair + 1][row] : lines[matrix + row][pair + 1];
    lanes[i % LANES][i / LANES] = low | high << 16;
  }
}

typedef struct {
  Simulation *simulation;
  int site;
  int64_t *const *lanes;
  const Multiply *call;
  int bytes, totals;  // of an element; in each lane
} Product;

// Of the factor's `result`-th row or column, as a descriptor finds it.
static const char *in_tile(const Product *product, int side, int result, int reduced) {
  const Matrix *matrix = &product->call->matrices[side];
  int64_t line = matrix->is_turned ? reduced : result;
  int64_t byte = (int64_t)(matrix->is_turned ? result : reduced) * product->bytes;
  Location place = matrix->start;
  place.index +=
      ((byte / matrix->span * matrix->lines + line) * matrix->span + byte % matrix->span) /
      product->bytes;
  char *element =
      swizzled(locate(product->simulation, product->site, &place, product->bytes, 1), matrix->span);
  if (byte % CHUNK == 0) note_read(product->simulation, product->site, element);
  return element;
}

static const char *in_word(const Product *product, int lane, int word, int byte) {
  return (const char *)&((const Multiply *)product->lanes[lane])->rest[product->totals + word] +
         byte % 4;
}

static double element_of(const Product *product, int side, int block, int result, int reduced) {
  const Multiply *call = product->call;
  int byte = reduced * product->bytes, within = byte % STEP_BYTES;
  int lane = result % 8 * 4 + within % 16 / 4;
  const char *element;
  if (side + call->tiles >= 2) {
    int warp = product->simulation->thread / LANES % GROUP_WARPS;
    element = in_tile(product, side, side ? result : (block * GROUP_WARPS + warp) * ROWS + result,
                      reduced);
  } else if (side) {
    element = in_word(product, lane, 4 + within / 16, byte);
  } else {
    int fragment = byte / STEP_BYTES * (int)call->blocks + block;
    element = in_word(product, lane, 4 * fragment + result / 8 + within / 16 * 2, byte);
  }
  return decode(element, call->encodings[side]);
}

static void add_to_total(const Product *product, int block, int row, int column, double sum,
                         bool overwrites) {
  const Multiply *own = (const Multiply *)product->lanes[row % 8 * 4 + column % 8 / 2];
  void *total =
      (void *)own->rest[block * own->columns / 2 + column / 8 * 4 + row / 8 * 2 + column % 2];
  if (own->encodings[0] >= AS_I8) {
    *(uint32_t *)total = (overwrites ? 0 : *(uint32_t *)total) + (uint32_t)(int64_t)sum;
  } else {
    *(float *)total = (float)(overwrites ? sum : *(float *)total + sum);
  }
}

static void compute(Simulation *simulation, int site, int64_t *const *lanes) {
  const Multiply *call = (const Multiply *)lanes[0];
  Product product = {simulation,
                     site,
                     lanes,
                     call,
                     bytes_of(call->encodings[0]),
                     (int)(call->blocks * call->columns / 2)};
  int depth = STEP_BYTES / product.bytes;
  double first[STEP_BYTES] = {0}, second[MOST_COLUMNS][STEP_BYTES];
  for (int done = 0; call->mask && done < call->depth; done += depth) {
    for (int i = 0; i < call->columns * depth; i++)
      second[i / depth][i % depth] = element_of(&product, 1, 0, i / depth, done + i % depth);
    for (int row = 0; row < call->blocks * ROWS; row++) {
      for (int k = 0; k < depth; k++)
        first[k] = element_of(&product, 0, row / ROWS, row % ROWS, done + k);
      for (int column = 0; column < call->columns; column++) {
        double sum = 0;
        for (int k = 0; k < depth; k++) sum += first[k] * second[column][k];
        add_to_total(&product, row / ROWS, row % ROWS, column, sum, call->is_fresh && !done);
      }
    }
  }
}

// AMD's instructions compute D += A B, all 16 by 16, where A is our second factor. Lane l has row
// l % 16 of A, and column l % 16 of B and of D. Element e of its D is in this row:
static int wave_row(int depth, int lane, int element) {
  return depth == ROWS ? 2 * element + lane / ROWS : depth * (lane / ROWS) + element;
}

// Lanes with the whole depth must hold it twice, and each half of the wave reads its own copy.
static double wave_element(int64_t *const *lanes, int side, int line, int reduced, int reader) {
  const Multiply *call = (const Multiply *)lanes[0];
  int depth = (int)call->wave_depth, totals = depth == 4 ? 4 : 8;
  int lane = line + ROWS * (depth == ROWS ? reader / ROWS : reduced / depth);
  const uintptr_t *words = ((const Multiply *)lanes[lane])->rest + totals + side * depth / 2;
  int element = reduced % depth;
  return decode((const char *)&words[element / 2] + element % 2 * sizeof(uint16_t),
                call->encodings[side]);
}

static void compute_by_wave(int64_t *const *lanes) {
  int depth = (int)((const Multiply *)lanes[0])->wave_depth, totals = depth == 4 ? 4 : 8;
  for (int i = 0; i < ROWS * ROWS; i++) {
    int lane = i / totals, row = wave_row(depth, lane, i % totals);
    double sum = 0;
    for (int k = 0; k < ROWS; k++)
      sum += wave_element(lanes, 1, row, k, lane) * wave_element(lanes, 0, lane % ROWS, k, lane);
    float *total = (float *)((const Multiply *)lanes[lane])->rest[i % totals];
    *total = (float)(*total + sum);
  }
}

static Queue *queue_of(Simulation *simulation) {
  if (!simulation->products) simulation->products = allocate(simulation, sizeof(Products));
  return &simulation->products->warps[rank_of(simulation)][simulation->thread / LANES];
}

void multiply(Simulation *simulation, int site, int64_t *const *lanes) {
  const Multiply *call = (const Multiply *)lanes[0];
  if (call->wave_depth) {
    compute_by_wave(lanes);
    return;
  }
  if (!call->tiles) {
    compute(simulation, site, lanes);
    return;
  }
  // Its tiles must be ready now, and stay so.
  Product product = {simulation, site, lanes, call, bytes_of(call->encodings[0]), 0};
  for (int side = 2 - (int)call->tiles; call->mask && side < 2; side++)
    in_tile(&product, side, 0, 0);
  Queue *own = queue_of(simulation);
  if (own->count == MOST_PENDING) report_finding(simulation, site, "products are never awaited");
  Pending **pending = &own->queue[(own->first + own->count++) % MOST_PENDING];
  if (!*pending) *pending = allocate(simulation, sizeof(Pending));
  (*pending)->site = site;
  int64_t words = call->blocks * (call->columns / 2 + (call->tiles == 1 ? call->depth / 4 : 0));
  for (int lane = 0; lane < LANES; lane++)
    memcpy((*pending)->words[lane], lanes[lane],
           sizeof(Multiply) + (size_t)words * sizeof(int64_t));
}

void await_products(Simulation *simulation, int64_t left) {
  for (Queue *own = queue_of(simulation); own->count > left; own->count--) {
    Pending *pending = own->queue[own->first];
    own->first = (own->first + 1) % MOST_PENDING;
    int64_t *lanes[LANES];
    for (int lane = 0; lane < LANES; lane++) lanes[lane] = pending->words[lane];
    compute(simulation, pending->site, lanes);
  }
}
