// Says what holds a stage back, and what to try. The first rule that applies decides, so mistakes
// come before limits: a kernel that wastes bandwidth also looks bound by it.
//
// A comparison with a figure that is not known is false. With no counters, rules fall back on what
// the driver and the compiler say, and their findings say "probably".
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "runtime/tilerun/profile/words.h"

// Shares are in percent.
enum { NEAR_PEAK = 75, BUSY = 60, WASTEFUL = 50 };
enum { BRIEF_MICROSECONDS = 5, FEW_LOCAL_BYTES = 64, FEW_SECTORS = 4096 };

typedef struct {
  const Profile *profile;
  const PlanProfile *plan;
  const StageProfile *stage;
  Verdict *verdict;
  bool is_measured;  // by counters or by the simulator
  double memory_share;
} Case;

__attribute__((format(printf, 2, 3))) static void extend(char *text, const char *format, ...) {
  va_list values;
  va_start(values, format);
  size_t used = strlen(text);
  vsnprintf(text + used, sizeof((Verdict *)0)->advice - used, format, values);
  va_end(values);
}

static bool is_marked(const SourceMark *mark) { return mark->name[0] != '\0'; }

#define FIND(...) extend(trial->verdict->finding, __VA_ARGS__)
#define ADVISE(...) extend(trial->verdict->advice, __VA_ARGS__)
#define MARK(kind) (&trial->stage->outline.marks[MARK_##kind])
#define HAS(kind) is_marked(MARK(kind))
#define LOOP "the loop over '%s' (line %d)"
#define NAMED(kind) MARK(kind)->name, MARK(kind)->line

static double busiest_share(const Case *trial) {
  const StageProfile *stage = trial->stage;
  return fmax(fmax(trial->memory_share, FIGURE(PIPE_SHARE)), FIGURE(ISSUE_SHARE));
}

static bool is_brief(const Case *trial) {
  const StageProfile *stage = trial->stage;
  double each = FIGURE(MICROSECONDS) / (double)stage->launches;
  if (trial->profile->device->is_host || !(each < BRIEF_MICROSECONDS)) return false;
  FIND("A launch takes %s, which is mostly the cost of starting and ending it.",
       as_time(each).text);
  ADVISE("%s",
         trial->plan->stage_count > 1 || stage->launches > 1
             ? "fewer launches: if an array t links them, @fuse(t) computes it where it is read."
             : "a larger problem, or a graph that launches this with its neighbours.");
  return true;
}

static void advise_more_blocks(const Case *trial) {
  int parts = 1;
  while (parts < 4 * trial->profile->device->processors) parts *= 2;
  if (HAS(SPLIT)) {
    ADVISE("a larger @split, or a smaller @tile, on " LOOP ".", NAMED(SPLIT));
  } else if (HAS(WALK) && !MARK(WALK)->number && FIGURE_OF(trial->stage, BLOCKS) * 2 <= parts) {
    while (parts > 2 &&
           parts * FIGURE_OF(trial->stage, BLOCKS) >= 8 * trial->profile->device->processors)
      parts /= 2;
    ADVISE("@split(%d) on " LOOP ", which shares it among blocks.", parts, NAMED(WALK));
  } else if (HAS(GRID) && MARK(GRID)->number != 1) {
    ADVISE("a smaller @tile on " LOOP ", which makes more blocks.", NAMED(GRID));
  } else if (HAS(SERIAL)) {
    ADVISE("taking @serial off " LOOP ".", NAMED(SERIAL));
  } else if (HAS(CHAIN)) {
    ADVISE("a parallel loop around " LOOP
           ", which carries a dependence; or @independent, if "
           "its iterations never conflict.",
           NAMED(CHAIN));
  } else if (HAS(GRID)) {
    ADVISE("a larger problem: " LOOP " already gives each iteration a block or a thread.",
           NAMED(GRID));
  } else {
    ADVISE("@split on a long reduction, or a smaller @tile on the outer loop.");
  }
}

// A processor may hold one long-lived block by design, as a product's does.
static bool has_few_blocks(const Case *trial) {
  const StageProfile *stage = trial->stage;
  const Profile *profile = trial->profile;
  int processors = profile->device->processors;
  bool leaves_idle = FIGURE(BLOCKS) < 0.75 * processors;
  bool is_thin = FIGURE(WAVES) < 0.25 && !(FIGURE(L1_SHARE) >= BUSY);
  if (profile->is_simulated || !(leaves_idle || is_thin) || busiest_share(trial) >= BUSY)
    return false;
  if (profile->device->is_host && FIGURE(MICROSECONDS) < 100 * (double)stage->launches)
    return false;
  FIND("The grid has %s, for %d %s", as_many(FIGURE(BLOCKS), "block").text, processors,
       profile->device->is_host ? "threads" : "multiprocessors");
  if (!profile->device->is_host)
    FIND(" that could hold %s", as_count(FIGURE(BLOCKS) / FIGURE(WAVES)).text);
  FIND(".");
  advise_more_blocks(trial);
  return true;
}

static bool spills(const Case *trial) {
  const StageProfile *stage = trial->stage;
  double wanted = (FIGURE(LOAD_SECTORS) + FIGURE(STORE_SECTORS)) * SECTOR_BYTES;
  if (!(FIGURE(LOCAL_BYTES) > 0) || FIGURE(PIPE_SHARE) >= NEAR_PEAK) return false;
  if (trial->is_measured) {
    if (!(FIGURE(SPILLED_BYTES) > fmax(wanted, FIGURE(BYTES_READ)) / 4)) return false;
    FIND("Threads moved %s to and from local memory, beside %s of tensors. ",
         as_bytes(FIGURE(SPILLED_BYTES)).text, as_bytes(wanted).text);
  } else if (FIGURE(LOCAL_BYTES) <= FEW_LOCAL_BYTES) {
    return false;
  }
  FIND("Each has %d registers, and keeps %s more in memory%s.", stage->occupancy.registers,
       as_bytes(FIGURE(LOCAL_BYTES)).text, trial->is_measured ? "" : ", which is probably slow");
  if (HAS(ARRAY) && 2 * (double)MARK(ARRAY)->number >= FIGURE(LOCAL_BYTES)) {
    ADVISE(
        "a smaller array '%s' (line %d), or @unroll on the loops that index it: registers "
        "take only constant indices.",
        NAMED(ARRAY));
  } else if (HAS(AXIS) && MARK(AXIS)->number >= 4) {
    ADVISE("@tile(%lld) in place of %lld on " LOOP ", so that a thread holds fewer elements.",
           MARK(AXIS)->number / 4, MARK(AXIS)->number, NAMED(AXIS));
  } else {
    ADVISE("a smaller @tile or @unroll, so that a thread holds fewer values.");
  }
  return true;
}

static uint64_t wasted_bytes(const LineTraffic *line) {
  return line->sectors * SECTOR_BYTES - line->bytes;
}

static void advise_without_suspect(const Case *trial) {
  const StageProfile *stage = trial->stage;
  const LineTraffic *worst = NULL;
  for (const LineTraffic *line = stage->lines; line < stage->lines + stage->line_count; line++) {
    if (!worst || wasted_bytes(line) > wasted_bytes(worst)) worst = line;
  }
  if (worst) FIND(" Most is lost on '%s', at %s.", worst->buffer, describe_line(worst).place.text);
  ADVISE("a @tile that gives neighbouring lanes neighbouring elements.%s",
         worst ? "" : " --device sim:ARCH names the line.");
}

static void advise_coalescing(const Case *trial, bool of_loads) {
  const Suspect *suspect = of_loads ? &trial->stage->outline.load : &trial->stage->outline.store;
  const char *verb = of_loads ? "read" : "write";
  if (is_marked(&suspect->gather)) {
    FIND(" On line %d, lanes %s '%s' at computed indices.", suspect->gather.line, verb,
         suspect->gather.name);
    ADVISE("sorting or grouping the indices, so that neighbours are close; no annotation can.");
    return;
  }
  if (!is_marked(&suspect->across)) {
    advise_without_suspect(trial);
    return;
  }
  FIND(" On line %d, neighbouring lanes %s elements of '%s' that lie far apart.",
       suspect->across.line, verb, suspect->across.name);
  if (!is_marked(&suspect->along)) {
    ADVISE("a layout of '%s' in which the parallel loop runs along its last index.",
           suspect->across.name);
    return;
  }
  bool is_serial = HAS(SERIAL) && strcmp(MARK(SERIAL)->name, suspect->along.name) == 0;
  ADVISE("@tile(32)%s on " LOOP ", along which '%s' is contiguous.",
         is_serial ? " in place of @serial" : "", suspect->along.name, suspect->along.line,
         suspect->across.name);
}

static bool is_uncoalesced(const Case *trial) {
  const StageProfile *stage = trial->stage;
  bool of_loads = is_marked(&stage->outline.load.across);
  if (trial->is_measured) {
    double loads = FIGURE(LOAD_SECTORS), stores = FIGURE(STORE_SECTORS);
    double wasted_loads = fmax(0, loads * (100 - FIGURE(LOAD_COALESCING)));
    double wasted_stores = fmax(0, stores * (100 - FIGURE(STORE_COALESCING)));
    // A product's boxes are not among the sectors, so its few other accesses would look important.
    double all = fmax(loads + stores, (FIGURE(BYTES_READ) + FIGURE(BYTES_WRITTEN)) / SECTOR_BYTES);
    if (!(wasted_loads + wasted_stores > (WASTEFUL + 5) * all)) return false;
    if (fmax(FIGURE(PIPE_SHARE), FIGURE(ISSUE_SHARE)) >= BUSY) return false;
    // L1 can merge what several instructions read of one sector, and then nothing is lost.
    if (trial->memory_share >= NEAR_PEAK &&
        FIGURE(BYTES_READ) + FIGURE(BYTES_WRITTEN) < 1.25 * trial->profile->tensor_bytes)
      return false;
    of_loads = wasted_loads >= wasted_stores;
    const Suspect *suspect = of_loads ? &stage->outline.load : &stage->outline.store;
    if (!is_marked(&suspect->across) && !is_marked(&suspect->gather) &&
        loads + stores < FEW_SECTORS)
      return false;
    FIND("%s use %s of the bytes that they move.", of_loads ? "Loads" : "Stores",
         as_percent(of_loads ? FIGURE(LOAD_COALESCING) : FIGURE(STORE_COALESCING)).text);
  } else {
    if (!(of_loads || is_marked(&stage->outline.store.across)) || trial->memory_share >= BUSY)
      return false;
    FIND("Accesses probably use few of the bytes that they move.");
  }
  advise_coalescing(trial, of_loads);
  return true;
}

static bool has_bank_conflicts(const Case *trial) {
  const StageProfile *stage = trial->stage;
  if (!(FIGURE(BANK_CONFLICTS) > 0.4 * FIGURE(SHARED_PASSES))) return false;
  if (trial->profile->is_simulated
          ? FIGURE(BANK_CONFLICTS) <
                fmax(0.7 * FIGURE(SHARED_PASSES), FIGURE(LOAD_SECTORS) + FIGURE(STORE_SECTORS))
          : !(FIGURE(L1_SHARE) >= fmax(WASTEFUL, busiest_share(trial))))
    return false;
  FIND("%s of the passes through shared memory are repeats, for lanes that want one bank.",
       as_percent(100 * FIGURE(BANK_CONFLICTS) / FIGURE(SHARED_PASSES)).text);
  const LineTraffic *worst = NULL;
  for (const LineTraffic *line = stage->lines; line < stage->lines + stage->line_count; line++) {
    if (!worst || line->conflicts > worst->conflicts) worst = line;
  }
  if (worst) FIND(" Most are in '%s', at %s.", worst->buffer, describe_line(worst).place.text);
  ADVISE("an odd last extent for the block's array, or reading it along that extent.%s",
         worst ? "" : " --device sim:ARCH names the line.");
  return true;
}

static bool has_contended_atomics(const Case *trial) {
  const StageProfile *stage = trial->stage;
  if (!(FIGURE(ATOMIC_SHARE) >= fmax(WASTEFUL, busiest_share(trial)))) return false;
  FIND("One slice of the L2 cache spends %s of the time on atomics.",
       as_percent(FIGURE(ATOMIC_SHARE)).text);
  ADVISE(
      "+= or sum(...) with @split in place of the atomics, so that a block adds up its own first.");
  return true;
}

static bool is_bound_by_memory(const Case *trial) {
  const StageProfile *stage = trial->stage;
  if (!(trial->memory_share >= fmax(BUSY + 5, busiest_share(trial)))) return false;
  FIND(trial->is_measured ? "Memory runs at %s of its peak."
                          : "The tensors' bytes go by at %s of the rate of a copy.",
       as_percent(trial->memory_share).text);
  double moved = (FIGURE(BYTES_READ) + FIGURE(BYTES_WRITTEN)) / (double)stage->launches;
  double excess = moved / trial->profile->tensor_bytes;
  if (excess > 1.4) {
    FIND(" It moves %.1f times the bytes of the tensors.", excess);
    ADVISE("reading them once: a @tile that holds a whole row, or @group(8) on a 2-D grid.");
  } else if (trial->plan->stage_count > 1) {
    ADVISE("fewer bytes: if an array t links the stages, @fuse(t) keeps it out of memory.");
  } else if (trial->memory_share < NEAR_PEAK + 5 && !trial->profile->device->is_host) {
    ADVISE("other @tile sizes, or @vectorize(4), for the last few percent.");
  } else {
    ADVISE("no annotation: only fewer bytes would help, such as narrower types.");
  }
  return true;
}

static bool is_bound_by_arithmetic(const Case *trial) {
  const StageProfile *stage = trial->stage;
  if (!(FIGURE(PIPE_SHARE) >= BUSY)) return false;
  FIND("The pipe for %s is busy %s of the time.", stage->pipe, as_percent(FIGURE(PIPE_SHARE)).text);
  if (strcmp(stage->pipe, "f64") == 0) {
    ADVISE("f32 wherever its precision is enough.");
  } else if (strcmp(stage->pipe, "tensor cores") == 0) {
    ADVISE("%s", FIGURE(PIPE_SHARE) >= NEAR_PEAK ? "no annotation: only narrower types would help."
                                                 : "a larger @tile, or a deeper @pipeline.");
  } else if (strcmp(stage->pipe, "integer and logic") == 0) {
    ADVISE("@vectorize(4) and a larger @tile, which share out the work on indices.");
  } else {
    ADVISE("'math fast;' if it is not there, and else less arithmetic.");
  }
  return true;
}

static bool is_bound_by_issue(const Case *trial) {
  const StageProfile *stage = trial->stage;
  if (!(FIGURE(ISSUE_SHARE) >= BUSY)) return false;
  FIND("Instructions are issued in %s of the cycles.", as_percent(FIGURE(ISSUE_SHARE)).text);
  ADVISE("fewer instructions: 'math fast;', @vectorize(4), or a 'require' that removes guards.");
  return true;
}

static bool is_bound_by_caches(const Case *trial) {
  const StageProfile *stage = trial->stage;
  double share = fmax(FIGURE(L1_SHARE), FIGURE(L2_SHARE));
  if (!(share >= BUSY + 10)) return false;
  FIND("%s runs at %s of its peak, and memory at %s.",
       share == FIGURE(L2_SHARE) ? "The L2 cache" : "L1, with shared memory,",
       as_percent(share).text, as_percent(trial->memory_share).text);
  ADVISE("a larger @tile, so that a thread uses each element more often.");
  return true;
}

static bool has_idle_tail(const Case *trial) {
  const StageProfile *stage = trial->stage;
  if (!(FIGURE(BUSY_SHARE) < 70) || FIGURE(MICROSECONDS) < 20 * (double)stage->launches)
    return false;
  FIND("Multiprocessors are idle %s of the time, while the last blocks end.",
       as_percent(100 - FIGURE(BUSY_SHARE)).text);
  advise_more_blocks(trial);
  return true;
}

static bool has_low_occupancy(const Case *trial) {
  const StageProfile *stage = trial->stage;
  if (!trial->is_measured || !(FIGURE(MOST_OCCUPANCY) <= 25) || FIGURE(WAVES) <= 1) return false;
  FIND("No unit is near its peak, and %s let a multiprocessor hold only %s of its threads.",
       stage->limit, as_percent(FIGURE(MOST_OCCUPANCY)).text);
  if (HAS(AXIS)) {
    ADVISE("a smaller @tile on " LOOP ".", NAMED(AXIS));
  } else {
    ADVISE("a smaller @tile.");
  }
  return true;
}

static bool waits(const Case *trial) {
  const StageProfile *stage = trial->stage;
  if (!trial->is_measured || trial->profile->is_simulated) return false;
  FIND("No unit is near its peak, so warps are mostly waiting for loads or for each other.");
  if (FIGURE(MICROSECONDS) < 20 * (double)stage->launches) {
    ADVISE("a larger problem: in %s the device hardly gets going.",
           as_time(FIGURE(MICROSECONDS) / (double)stage->launches).text);
    return true;
  }
  if (stage->arithmetic && strcmp(stage->arithmetic, "tensor core") == 0) {
    ADVISE("a larger @tile for the product's rows and columns, or a deeper @pipeline.");
    return true;
  }
  if (HAS(AXIS)) ADVISE("a larger @tile on " LOOP ", or ", NAMED(AXIS));
  if (HAS(WALK)) ADVISE("@pipeline(3) on " LOOP ", or ", NAMED(WALK));
  ADVISE("@vectorize(4), to have more loads in flight. --metrics stalls says what they wait for.");
  return true;
}

static bool is_unexplained(const Case *trial) {
  if (trial->profile->is_simulated) {
    FIND(
        "No access wastes enough sectors or passes to matter. The simulator knows nothing of "
        "time.");
  } else {
    FIND("Without counters, nothing stands out.");
    if (!trial->profile->device->is_host)
      ADVISE("--device sim:%s on a small problem, for each line's transactions and bank conflicts.",
             trial->profile->device->arch);
  }
  return true;
}

// clang-format off
static const struct {
  const char *kind;
  bool (*applies)(const Case *trial);
} rules[] = {
  {"too brief",           is_brief},
  {"too few blocks",      has_few_blocks},
  {"spills",              spills},
  {"uncoalesced",         is_uncoalesced},
  {"bank conflicts",      has_bank_conflicts},
  {"contended atomics",   has_contended_atomics},
  {"bound by memory",     is_bound_by_memory},
  {"bound by arithmetic", is_bound_by_arithmetic},
  {"bound by issue",      is_bound_by_issue},
  {"bound by caches",     is_bound_by_caches},
  {"idle tail",           has_idle_tail},
  {"low occupancy",       has_low_occupancy},
  {"latency",             waits},
  {"nothing found",       is_unexplained},
};
// clang-format on

void give_verdict(const Profile *profile, const PlanProfile *plan, StageProfile *stage) {
  Case trial = {profile,
                plan,
                stage,
                &stage->verdict,
                .is_measured = profile->is_simulated || stage->counted > 0,
                .memory_share = FIGURE(MEMORY_SHARE)};
  if (!trial.is_measured) trial.memory_share = share_of_copy(profile, plan);
  for (int i = 0; !stage->verdict.kind; i++) {
    if (rules[i].applies(&trial)) stage->verdict.kind = rules[i].kind;
  }
}
