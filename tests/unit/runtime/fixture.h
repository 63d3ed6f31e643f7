// A module written by hand, whose stages are C functions. The host back ends call them as entries,
// and the stand-in driver by their symbols, so one test serves every device.
//
//   add(amount: i32 = 1, inout y: i32[N])   adds to y in two stages, through workspace and
//   counters;
//       three configurations, the last only for N > 4. A negative amount faults; 7 prints.
//   count_down(inout y: i32[1])             decrements y until it reads back 0
//   split(inout y: i32[N], lo: i64, hi: i64)   increments y[lo..hi] by spawning its halves
//   huge(blocks: i64)                       launches that many blocks
#ifndef TESTS_UNIT_RUNTIME_FIXTURE_H
#define TESTS_UNIT_RUNTIME_FIXTURE_H

#include <stdatomic.h>
#include <string.h>

#include "runtime/status.h"
#include "tests/driver/stand_in.h"
#include "tests/unit/unit.h"

#define ASSERT_OK(call) CU_ASSERT_EQUAL_FATAL(logged(call), TILERT_OK)
#define ASSERT_FAILS(call, status, words) CU_ASSERT(fails_with(call, status, words))
tilert_status logged(tilert_status status);
bool fails_with(tilert_status status, tilert_status expected, const char *words);

typedef struct {
  tilert_device *device;
  tilert_stream *stream;
  tilert_module *module;
  int32_t *y;  // on the device, zeros at first
  int64_t count;
} Fixture;

// What the stages saw and do.
typedef struct {
  double microseconds[3];  // of `add`'s configurations
  double noise, drift;     // shares of the time: random, and added for each launch
  atomic_int launches[3], warm_launches, dirty_counters;
  _Atomic uint64_t workspace, last_first_block, blocks;
} Script;

extern Script script;

void reset_script(void);  // and the stand-in
tilert_status open_fixture(Fixture *fixture, const char *device, int64_t count);
Fixture open_gpu(int64_t count);  // resets the script first
tilert_status load_fixture_module(tilert_device *device, tilert_module **module);
void close_fixture(Fixture *fixture);
void finish_fixture(Fixture *fixture);  // closes it, and asserts no leak and no mistake

tilert_kernel *fixture_kernel(const Fixture *fixture, const char *name);
tilert_status launch_add(const Fixture *fixture, tilert_stream *stream, int32_t amount,
                         int configuration);
tilert_status launch_split(const Fixture *fixture, int64_t lo, int64_t hi);
bool all_equal(const Fixture *fixture, int32_t value);
void *add_and_wait(void *argument);                     // on a fixture; also as a thread's start
void check_workspace_of_each_thread(Fixture *fixture);  // on the driver's per-thread stream

void on_each_device(int64_t count, void (*test)(Fixture *fixture));
#define DEVICE_TEST(name, count)                               \
  static void name##_on(Fixture *fixture);                     \
  static void name(void) { on_each_device(count, name##_on); } \
  static void name##_on(Fixture *fixture)

typedef struct {
  char manifest[8192];
  tilert_image image;
  tilert_images images;
} FixtureImages;

// Those of the fixture's module, or of `text` as `load_text` takes it.
const tilert_images *fixture_images(tilert_device *device, const char *text, FixtureImages *room);
// Loads a manifest that follows the `target` line, on a device whose stages do nothing.
tilert_status load_text(tilert_device *device, const char *text, tilert_module **module);

#endif
