#include "tests/unit/runtime/fixture.h"

#include <elf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/processor.h"

// clang-format off
#define ADD_CONFIGURATION(unit, entry, condition)                                              \
  "config " #unit " V=" #unit "\n"                                                             \
  "stage " #entry " add_" #unit " 128 8\n stage 3 finish 128 4\n"                              \
  "fault add.tile 5 a%20negative%20amount\n print add.tile 6 :adding i32 f32\n"                \
  "program 12\n constant 3 4\n" condition "\n allow 4\n mul i64 5 2 3\n reserve 5 3\n"         \
  "context 6 workspace\n context 7 counters\n context 8 status\n context 9 log\n"              \
  "context 10 first_site\n constant 11 1\n launch 0 2 0 1 6 7 8 9 10 2\n launch 1 11 1 6 7 2\n"

static const char kernels[] =
    "kernel add own 3 fixed\n scalar amount i32 0 1\n tensor y i32 1 inout 1 0\n extent 2 N 1 1\n"
    "size N 2\n program 3\n"
    ADD_CONFIGURATION(0, 0, "constant 4 1")
    ADD_CONFIGURATION(1, 1, "constant 4 1")
    ADD_CONFIGURATION(2, 2, "lt i64 4 3 2")
    "kernel count_down own 1 fixed\n tensor y i32 0 inout 1 0\n extent 1 1 0 0\n program 2\n constant 1 1\n"
    "config 3\n stage 4 decrement 1 1\n program 4\n constant 1 1\n allow 1\n reserve 2 2\n"
    "read i32 3 0\n jump_unless 3 7\n launch 0 1 0\n jump 3\n"
    "kernel split own 4 fixed\n tensor y i32 0 inout 1 0\n extent 3 N 1 1\n scalar lo i64 1\n"
    "scalar hi i64 2\n size N 3\n require 4 split.tile 2 lo%20!=%20-1\n"
    "program 5\n constant 4 -1\n ne i64 4 1 4\n"
    "config 4\n stage 5 split 1 5\n spawn split.tile 9 split 0 i64 i64\n"
    "program 8\n constant 4 1\n allow 4\n reserve 5 5\n context 6 queue\n context 7 first_site\n"
    "launch 0 4 0 1 2 6 7\n"
    "kernel huge own 1 fixed\n scalar blocks i64 0\n program 1\n"
    "config 5\n stage 6 huge 32 0\n program 3\n constant 1 1\n allow 1\n reserve 2 2\n launch 0 0\n"
    "end\n";

#define WORD ".param .u64 p,"
#define FIVE_WORDS WORD WORD WORD WORD WORD
#define ADD_UNIT(unit)                                                              \
  "// tilec unit " #unit "\n.entry add_" #unit "(" FIVE_WORDS WORD WORD WORD WORD ")\n" \
  ".entry finish(" FIVE_WORDS ")\n"

static const char ptx[] = ".version 8.7\n" ADD_UNIT(0) ADD_UNIT(1) ADD_UNIT(2)
    "// tilec unit 3\n.entry decrement(" WORD WORD ")\n"
    "// tilec unit 4\n.entry split(" FIVE_WORDS WORD ")\n"
    "// tilec unit 5\n.entry huge(" WORD ")\n"
    "// tilec manifest\n";
// clang-format on

Script script;

static void *at(uint64_t address) { return (void *)(uintptr_t)address; }

static void append_record(uint64_t buffer, uint64_t site, uint64_t first, uint64_t second) {
  uint64_t *words = at(buffer), used = __atomic_fetch_add(words, 3, __ATOMIC_RELAXED);
  if (used + 3 <= words[1]) {
    memcpy(words + 2 + used, (uint64_t[]){site, first, second}, 3 * sizeof *words);
  } else if (used < words[1]) {
    words[2 + used] = 0;
  }
}

static void add(const uint64_t *arguments, int64_t first, int64_t end) {
  int32_t amount = (int32_t)arguments[0], *y = at(arguments[1]), *sums = at(arguments[2]);
  script.workspace = arguments[2];
  for (int64_t i = first; i < end; i++) {
    sums[i] = y[i] + amount;
    atomic_fetch_add((atomic_uint *)at(arguments[3]), 1);
    if (amount < 0) atomic_store((atomic_uint *)at(arguments[4]), (unsigned)arguments[6]);
    if (amount == 7) append_record(arguments[5], arguments[6] + 1, (uint64_t)-i, 0x3dcccccd);
  }
}

// After a fault it leaves the counter as it is.
static void finish(const uint64_t *arguments, int64_t first, int64_t end) {
  (void)first, (void)end;
  int32_t *y = at(arguments[0]), *sums = at(arguments[1]);
  uint32_t *counter = at(arguments[2]);
  if (arguments[3] > 0 && sums[0] < y[0]) return;
  script.dirty_counters += *counter != arguments[3];
  *counter = 0;
  for (uint64_t i = 0; i < arguments[3]; i++) y[i] = sums[i];
}

static void decrement(const uint64_t *arguments, int64_t first, int64_t end) {
  *(int32_t *)at(arguments[0]) -= (int32_t)(end - first);
  script.blocks++;
}

// A range that starts below -1 spawns one that starts at -1, which `require` refuses.
static void split(const uint64_t *arguments, int64_t first, int64_t end) {
  (void)first, (void)end;
  int64_t lo = (int64_t)arguments[1], hi = (int64_t)arguments[2];
  if (hi - lo == 1) ((int32_t *)at(arguments[0]))[lo]++;
  if (hi - lo <= 1) return;
  uint64_t middle = (uint64_t)(lo < 0 ? -1 : (lo + hi) / 2);
  append_record(arguments[3], arguments[4], (uint64_t)lo, middle);
  append_record(arguments[3], arguments[4], middle, (uint64_t)hi);
}

static void huge(const uint64_t *arguments, int64_t first, int64_t end) {
  (void)arguments;
  script.last_first_block = (uint64_t)first;
  script.blocks += (uint64_t)(end - first);
}

static tilert_host_stage *const entries[] = {add, add, add, finish, decrement, split, huge};

static double run_on_stand_in(const StandInLaunch *launch) {
  static const char *const symbols[] = {"add_0",     "add_1", "add_2", "finish",
                                        "decrement", "split", "huge"};
  static const int parameter_counts[] = {8, 8, 8, 4, 1, 5, 0};
  int entry = 0;
  while (strcmp(symbols[entry], launch->symbol) != 0) entry++;
  int64_t first = (int64_t)launch->arguments[parameter_counts[entry]];
  entries[entry](launch->arguments, first, first + launch->blocks);
  if (entries[entry] != add) return 0;
  script.launches[entry]++;
  script.warm_launches += !launch->is_cache_cold;
  int so_far = script.launches[0] + script.launches[1] + script.launches[2];
  double noise =
      script.noise * (2.0 * rand() / RAND_MAX - 1) + (script.noise > 0 && rand() % 16 == 0);
  return script.microseconds[entry] * (1 + noise + script.drift * so_far);
}

void reset_script(void) {
  script = (Script){.microseconds = {50, 40, 60}};
  stand_in_reset();
  stand_in.kernel = run_on_stand_in;
}

tilert_status logged(tilert_status status) {
  if (status != TILERT_OK) fprintf(stderr, "status %d: %s\n", status, tilert_message());
  return status;
}

bool fails_with(tilert_status status, tilert_status expected, const char *words) {
  if (status == expected && strstr(tilert_message(), words)) return true;
  fprintf(stderr, "wanted '%s', got status %d: %s\n", words, status,
          status ? tilert_message() : "");
  return false;
}

// The stand-in learns a code object's entries from the manifest in it.
static void use_code_object(tilert_image *image) {
  static struct {
    Elf64_Ehdr header;
    char manifest[sizeof kernels];
  } object = {.header = {.e_ident = ELFMAG, .e_machine = EM_AMDGPU, .e_shoff = sizeof object}};
  memcpy(object.manifest, kernels, sizeof kernels);
  image->code = &object;
  image->code_size = sizeof object;
}

const tilert_images *fixture_images(tilert_device *device, const char *text, FixtureImages *room) {
  const tilert_properties *properties = tilert_device_properties(device);
  const char *name = properties->name;
  snprintf(room->manifest, sizeof room->manifest, "tilec-manifest 1\ntarget %.*s %s\n%s",
           (int)strcspn(name, ":"), name,
           strcmp(name, "cpu") == 0 ? tilert_processor_family() : properties->arch,
           text ? text : kernels);
  static tilert_host_stage *const idle[] = {huge};
  room->image = (tilert_image){room->manifest, ptx, sizeof ptx, text ? idle : entries};
  if (strncmp(name, "hip", 3) == 0) use_code_object(&room->image);
  room->images = (tilert_images){1, 1, &room->image};
  return &room->images;
}

tilert_status load_text(tilert_device *device, const char *text, tilert_module **module) {
  return tilert_module_load_images(device, fixture_images(device, text, &(FixtureImages){0}),
                                   module);
}

tilert_status load_fixture_module(tilert_device *device, tilert_module **module) {
  return load_text(device, NULL, module);
}

tilert_status open_fixture(Fixture *fixture, const char *device, int64_t count) {
  *fixture = (Fixture){.count = count};
  TRY(tilert_device_open(device, &fixture->device));
  TRY(tilert_stream_create(fixture->device, &fixture->stream));
  TRY(load_fixture_module(fixture->device, &fixture->module));
  void *y;
  TRY(tilert_allocate(fixture->device, (size_t)count * sizeof *fixture->y, &y));
  fixture->y = memset(y, 0, (size_t)count * sizeof *fixture->y);  // the stand-in's is host memory
  return TILERT_OK;
}

Fixture open_gpu(int64_t count) {
  reset_script();
  Fixture fixture;
  ASSERT_OK(open_fixture(&fixture, "cuda", count));
  return fixture;
}

void close_fixture(Fixture *fixture) {
  tilert_free(fixture->device, fixture->y);
  tilert_stream_destroy(fixture->stream);
  tilert_module_unload(fixture->module);
  tilert_device_close(fixture->device);
}

void finish_fixture(Fixture *fixture) {
  close_fixture(fixture);
  CU_ASSERT_EQUAL(stand_in.live_objects, 0);
  CU_ASSERT_PTR_NULL(stand_in.mistake);
  CU_ASSERT_EQUAL(script.dirty_counters, 0);
}

tilert_kernel *fixture_kernel(const Fixture *fixture, const char *name) {
  tilert_kernel *kernel = NULL;
  tilert_module_find(fixture->module, name, &kernel);
  return kernel;
}

tilert_status launch_add(const Fixture *fixture, tilert_stream *stream, int32_t amount,
                         int configuration) {
  uint64_t inputs[] = {(uint64_t)amount, (uintptr_t)fixture->y, (uint64_t)fixture->count};
  return tilert_launch(stream, fixture_kernel(fixture, "add"), inputs, configuration);
}

tilert_status launch_split(const Fixture *fixture, int64_t lo, int64_t hi) {
  uint64_t inputs[] = {(uintptr_t)fixture->y, (uint64_t)lo, (uint64_t)hi, (uint64_t)fixture->count};
  return tilert_launch(fixture->stream, fixture_kernel(fixture, "split"), inputs, TILERT_BEST);
}

bool all_equal(const Fixture *fixture, int32_t value) {
  for (int64_t i = 0; i < fixture->count; i++) {
    if (fixture->y[i] != value) return false;
  }
  return true;
}

void *add_and_wait(void *argument) {
  Fixture *fixture = argument;
  logged(launch_add(fixture, fixture->stream, 1, 0));
  logged(tilert_synchronize(fixture->stream));
  return NULL;
}

void check_workspace_of_each_thread(Fixture *fixture) {
  tilert_stream_destroy(fixture->stream);
  ASSERT_OK(tilert_stream_wrap(fixture->device, STAND_IN_PER_THREAD, &fixture->stream));
  add_and_wait(fixture);
  uint64_t own_workspace = script.workspace;
  pthread_t thread;
  pthread_create(&thread, NULL, add_and_wait, fixture);
  pthread_join(thread, NULL);
  CU_ASSERT(all_equal(fixture, 2) && script.workspace != own_workspace);
}

void on_each_device(int64_t count, void (*test)(Fixture *fixture)) {
  static const char *const devices[] = {"cpu", "ref", "ref:f64", "sim:sm_80", "cuda:1", "hip:1"};
  for (int i = 0; i < COUNT_OF(devices); i++) {
    reset_script();
    Fixture fixture;
    ASSERT_OK(open_fixture(&fixture, devices[i], count));
    test(&fixture);
    finish_fixture(&fixture);
  }
}
