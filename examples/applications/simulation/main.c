// Particles and heat diffusion, shared over all the devices there are: docs/simulation.md.
#include <getopt.h>
#include <inttypes.h>
#include <math.h>

#include "../common.h"
#include "parts.h"

static const char usage[] =
    "usage: simulation [--bodies N] [--side N] [--steps N] [--save FOLDER] [DEVICE[=SHARE] ...]\n";

typedef struct {
  int64_t bodies, side, steps;
  const char *folder;
} Options;

static Options read_options(int count, char **words) {
  static const struct option known[] = {{"bodies", 1, 0, 'b'}, {"side", 1, 0, 'w'},
                                        {"steps", 1, 0, 's'},  {"save", 1, 0, 'f'},
                                        {"help", 0, 0, 'h'},   {0}};
  Options options = {.bodies = 4096, .side = 512, .steps = 500};
  for (int letter; (letter = getopt_long(count, words, "", known, NULL)) != -1;) {
    if (letter == 'b') options.bodies = read_count("--bodies", optarg, 1, 1 << 30);
    if (letter == 'w') options.side = read_count("--side", optarg, 1, 1 << 20);
    if (letter == 's') options.steps = read_count("--steps", optarg, 0, 1 << 30);
    if (letter == 'f') options.folder = optarg;
    if (letter == 'h') fputs(usage, stdout), exit(0);
    if (letter == '?') fputs(usage, stderr), exit(2);
  }
  return options;
}

static bool is_host(const Part *part) { return tilert_device_properties(part->device)->is_host; }

static void add_part(Team *team, tilert_device *device, double share) {
  if (team->count == MAX_PARTS) errx(2, "there are more than %d devices", MAX_PARTS);
  Part part = {.device = device, .share = share}, *place = team->parts + team->count++;
  for (; place > team->parts && is_host(place - 1) && !is_host(&part); place--) *place = place[-1];
  *place = part;
}

// Returns whether it had a share.
static bool add_named_device(Team *team, char *word) {
  char *equals = strchr(word, '=');
  if (equals) *equals = 0;
  double share = equals ? (double)read_count("a share", equals + 1, 1, 1000000) : 1;
  tilert_device *device;
  require(tilert_device_open(word, &device));
  add_part(team, device, share);
  return equals;
}

static void add_every_device(Team *team) {
  static const char *const vendors[] = {"cuda", "hip"};
  tilert_device *device;
  for (int vendor = 0; vendor < 2; vendor++) {
    int count;
    require(tilert_device_count(vendors[vendor], &count));
    for (int number = 0; number < count; number++) {
      char name[32];
      snprintf(name, sizeof name, "%s:%d", vendors[vendor], number);
      device = NULL;
      if (tilert_device_open(name, &device) == TILERT_OK && has_kernels_for(device)) {
        add_part(team, device, 1);
      } else {
        warnx("%s is left out: %s", name, tilert_message());
        tilert_device_close(device);
      }
    }
  }
  require(tilert_device_open("cpu", &device));
  add_part(team, device, 1);
}

// Tries steps on a copy, and moves work to the devices that end first. A device's speed depends on
// how much it is given, so that takes a few rounds.
static void balance(Team *team) {
  for (int round = 0; round < 3; round++) {
    double least[MAX_PARTS] = {0};
    scatter_world(team);
    for (int step = 0; step < 3; step++) {
      take_step(team);
      for (int index = 0; index < team->count; index++) {
        double taken = last_step_microseconds(&team->parts[index]);
        if (step == 0 || taken < least[index]) least[index] = taken;
      }
    }
    release_parts(team);
    for (int index = 0; index < team->count; index++)
      team->parts[index].share /= fmax(least[index], 1);
  }
}

static void run(Team *team, int64_t steps) {
  scatter_world(team);
  for (const Part *part = team->parts; part < team->parts + team->count; part++) {
    const tilert_properties *device = tilert_device_properties(part->device);
    printf("%s: %" PRId64 " rows, %" PRId64 " bodies (%s)\n", device->name, part->rows,
           part->bodies, device->description);
  }
  double start = 0;
  for (int64_t step = 0; step < steps; step++) {
    take_step(team);
    if (step > 0) continue;
    wait_for_all(team);  // the first loads the kernels, and is not timed
    start = milliseconds_now();
  }
  if (steps > 1) {
    wait_for_all(team);
    printf("%.3f ms a step\n", (milliseconds_now() - start) / (double)(steps - 1));
  }
  gather_world(team);
  release_parts(team);
}

int main(int count, char **words) {
  Options options = read_options(count, words);
  Team team = {0};
  bool has_shares = false;
  for (int index = optind; index < count; index++)
    has_shares |= add_named_device(&team, words[index]);
  if (!team.count) add_every_device(&team);
  if (options.side < team.count) errx(2, "%d devices need a side of at least that", team.count);

  if (options.folder) create_folder(options.folder);  // now, so that no run is lost

  World world = create_world(options.bodies, options.side);
  team.world = &world;
  if (team.count > 1 && !has_shares) balance(&team);
  run(&team, options.steps);

  double heat = 0;
  for (int64_t cell = 0; cell < world.side * world.side; cell++) heat += world.heat[cell];
  printf("the plate holds %.4g of heat\n", heat);
  if (options.folder) save_world(&world, options.folder);
  destroy_world(&world);
  for (int index = 0; index < team.count; index++) tilert_device_close(team.parts[index].device);
  return 0;
}
