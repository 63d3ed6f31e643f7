// Checks each access: that it is inside its buffer and aligned, and that everything it conflicts
// with happened before it. Each element has a shadow that names its last write, and two of its
// reads and of its atomics: the last, and an earlier one that the last does not follow.
#include <inttypes.h>

#include "compiler/llvm/simulator/simulation.h"

#define IN_FLIGHT UINT32_MAX  // the time of an asynchronous access, which nothing follows yet

enum { PAGE_ELEMENTS = 1024, FIRST_CAPACITY = 256 };

typedef struct {
  Time time;
  uint32_t thread : 10, site : 22;
} Event;

typedef struct {
  Event last, rival;
} Events;

typedef struct {
  Events events;
  uint32_t release;
} Atomics;

// Reads and atomics get their shadows when the first comes.
typedef struct {
  uint64_t key;
  Events *reads;
  Atomics *atomics;
  Event writes[PAGE_ELEMENTS];
} Page;

typedef struct Shadow {
  Page **table;  // open addressing
  size_t count, capacity;
  Page **recent;  // for each site
} Shadow;

void create_shadow(Simulation *simulation) {
  Shadow *shadow = simulation->shadow = allocate(simulation, sizeof(Shadow));
  shadow->capacity = FIRST_CAPACITY;
  shadow->table = allocate(simulation, shadow->capacity * sizeof(Page *));
  shadow->recent = allocate(simulation, (size_t)simulation->stage->site_count * sizeof(Page *));
}

static Page **find_slot(const Shadow *shadow, uint64_t key) {
  size_t slot = key * 0x9e3779b97f4a7c15 >> 32;
  for (;; slot++) {
    Page **entry = &shadow->table[slot & (shadow->capacity - 1)];
    if (!*entry || (*entry)->key == key) return entry;
  }
}

static Page *find_page(Simulation *simulation, uint64_t key) {
  Shadow *shadow = simulation->shadow;
  Page *page = *find_slot(shadow, key);
  if (page) return page;
  if (2 * ++shadow->count > shadow->capacity) {
    Shadow old = *shadow;
    shadow->capacity *= 4;
    shadow->table = allocate(simulation, shadow->capacity * sizeof(Page *));
    for (size_t slot = 0; slot < old.capacity; slot++)
      if (old.table[slot]) *find_slot(shadow, old.table[slot]->key) = old.table[slot];
  }
  page = allocate(simulation, sizeof(Page));
  page->key = key;
  return *find_slot(shadow, key) = page;
}

// An access to one element.
typedef struct {
  Simulation *simulation;
  const CodeSite *site;
  Event event;
  int64_t index;
  Time oldest;  // earlier events were on another block's shared memory
  Action action;
  Memory memory;
} Touch;

static int64_t block_at(const Simulation *simulation, Time time) {
  size_t index = simulation->blocks.count - 1;
  while (simulation->blocks.items[index].time > time) index--;
  return simulation->blocks.items[index].number;
}

static _Noreturn void report_race(const Touch *touch, Event other) {
  static const char *const actions[] = {
      [DOES_READ] = "read", [DOES_WRITE] = "write", [DOES_ATOMIC] = "atomic update"};
  Simulation *simulation = touch->simulation;
  const CodeSite *site = touch->site, *other_site = &simulation->stage->sites[other.site];
  report_finding(simulation, (int)touch->event.site,
                 "race in %s memory on element %" PRId64
                 " of '%s': no %s orders this %s after the "
                 "%s at %s by thread %d of block %" PRId64,
                 touch->memory == IN_GLOBAL ? "global" : "shared", touch->index, site->buffer,
                 touch->memory == IN_PANELS             ? "signal"
                 : other.time < simulation->block_start ? "fence and atomic"
                                                        : "barrier",
                 actions[touch->action], actions[other_site->action], other_site->place,
                 (int)other.thread, block_at(simulation, other.time));
}

static bool is_unordered_in_block(const Touch *touch, Event event) {
  Time since = touch->memory == IN_PANELS ? touch->oldest : touch->simulation->last_barrier;
  return event.time >= since && (event.thread != touch->event.thread || event.time == IN_FLIGHT);
}

static bool is_of_earlier_block(const Touch *touch, Event event) {
  return event.time >= touch->oldest && event.time < touch->simulation->block_start;
}

static inline void require_order(const Touch *touch, Event earlier) {
  if ((is_unordered_in_block(touch, earlier) || is_of_earlier_block(touch, earlier)) &&
      !is_signalled(touch->simulation, earlier.time, (int)earlier.thread) &&
      !is_acquired(touch->simulation, earlier.time, (int)earlier.thread))
    report_race(touch, earlier);
}

static inline void require_order_of_all(const Touch *touch, const Events *events) {
  require_order(touch, events->last);
  require_order(touch, events->rival);
}

static inline void remember(const Touch *touch, Events *events) {
  if (is_of_earlier_block(touch, events->last) ||
      (is_unordered_in_block(touch, events->last) && !is_of_earlier_block(touch, events->rival)))
    events->rival = events->last;
  events->last = touch->event;
}

static void check_element(const Touch *touch, Page *page, size_t cell) {
  Simulation *simulation = touch->simulation;
  Action action = touch->action;
  bool is_delivered = simulation->stage->sites[page->writes[cell].site].action == DOES_EXCHANGE;
  if (!is_delivered) require_order(touch, page->writes[cell]);
  if (action != DOES_READ && page->reads) require_order_of_all(touch, &page->reads[cell]);
  if (action != DOES_ATOMIC && page->atomics)
    require_order_of_all(touch, &page->atomics[cell].events);
  if (action == DOES_WRITE) {
    page->writes[cell] = touch->event;
    if (page->atomics) page->atomics[cell].release = 0;
    return;
  }
  if (touch->memory != IN_GLOBAL && page->writes[cell].time < touch->oldest)
    report_finding(simulation, (int)touch->event.site,
                   "read of unwritten shared memory: element %" PRId64 " of '%s'", touch->index,
                   touch->site->buffer);
  if (action == DOES_READ) {
    if (!page->reads) page->reads = allocate(simulation, PAGE_ELEMENTS * sizeof(Events));
    remember(touch, &page->reads[cell]);
    return;
  }
  if (!page->atomics) page->atomics = allocate(simulation, PAGE_ELEMENTS * sizeof(Atomics));
  remember(touch, &page->atomics[cell].events);
  if (touch->memory == IN_GLOBAL) order_at_atomic(simulation, &page->atomics[cell].release);
}

// Elements of each size have shadows of their own. Being aligned, an access is within one page.
static Page *page_of(Simulation *simulation, int site_number, uintptr_t address, size_t *cell) {
  int size_bits = __builtin_ctz((unsigned)simulation->stage->sites[site_number].element_bytes);
  uint64_t element = address >> size_bits, key = element / PAGE_ELEMENTS * 4 + (unsigned)size_bits;
  Page **page = &simulation->shadow->recent[site_number];
  if (!*page || (*page)->key != key) *page = find_page(simulation, key);
  *cell = element % PAGE_ELEMENTS;
  return *page;
}

void note_delivery(Simulation *simulation, int site, const char *element) {
  size_t cell;
  Page *page = page_of(simulation, site, (uintptr_t)element, &cell);
  page->writes[cell] = (Event){simulation->now, 0, (uint32_t)site};
}

static Touch touch_at(Simulation *simulation, int site_number, int64_t index) {
  const CodeSite *site = &simulation->stage->sites[site_number];
  return (Touch){simulation,
                 site,
                 {simulation->now, (uint32_t)simulation->thread, (uint32_t)site_number},
                 index,
                 site->memory == IN_GLOBAL ? 1 : simulation->block_start,
                 (Action)site->action,
                 (Memory)site->memory};
}

static void check_elements(Touch touch, uintptr_t address) {
  size_t cell;
  Page *page = page_of(touch.simulation, (int)touch.event.site, address, &cell);
  for (int offset = 0; offset < touch.site->count; offset++, touch.index++)
    check_element(&touch, page, cell + (size_t)offset);
}

// Elements are counted from the start of shared memory.
static Touch touch_in_panels(Simulation *simulation, int site, const char *address, int rank) {
  Touch touch = touch_at(simulation, site, 0);
  touch.index = (address - member_shared(simulation, rank)) / touch.site->element_bytes;
  touch.oldest = member_start(simulation, rank);
  return touch;
}

void note_read(Simulation *simulation, int site, const char *address) {
  check_elements(touch_in_panels(simulation, site, address, rank_of(simulation)),
                 (uintptr_t)address);
}

void note_global_write(Simulation *simulation, int site, const char *address) {
  Touch touch = touch_at(simulation, site, 0);
  touch.oldest = 1;
  touch.action = DOES_WRITE;
  touch.memory = IN_GLOBAL;
  check_elements(touch, (uintptr_t)address);
}

void note_pending_read(Simulation *simulation, int site, const char *address, bool starts) {
  size_t cell;
  if (starts) note_read(simulation, site, address);
  Page *page = page_of(simulation, site, (uintptr_t)address, &cell);
  for (int offset = 0; offset < simulation->stage->sites[site].count; offset++)
    page->reads[cell + (size_t)offset].last.time = starts ? IN_FLIGHT : simulation->now;
}

void note_takeoff(Simulation *simulation, int site, const char *address, int rank) {
  Touch touch = touch_in_panels(simulation, site, address, rank);
  touch.event.time = IN_FLIGHT;
  check_elements(touch, (uintptr_t)address);
}

// What came before it is now before all that follows it.
void note_landing(Simulation *simulation, int site, const char *address) {
  size_t cell;
  Page *page = page_of(simulation, site, (uintptr_t)address, &cell);
  for (int offset = 0; offset < simulation->stage->sites[site].count; offset++, cell++) {
    page->writes[cell] = (Event){simulation->now, COPY_ENGINE, (uint32_t)site};
    if (page->reads) page->reads[cell] = (Events){0};
  }
}

void tile_simulate_access(Simulation *simulation, int32_t site_number, const char *buffer,
                          int64_t index, int64_t low, int64_t end, uint64_t trip) {
  const CodeSite *site = &simulation->stage->sites[site_number];
  if (index < low || index > end - site->count)
    report_finding(simulation, site_number,
                   "access outside '%s': %d element%s at index %" PRId64
                   ", where indices run from %" PRId64 " up to %" PRId64,
                   site->buffer, site->count, site->count == 1 ? "" : "s", index, low, end);
  uintptr_t address = (uintptr_t)buffer + (uintptr_t)(index * site->element_bytes);
  unsigned bytes = (unsigned)(site->count * site->element_bytes);
  if (address & (bytes - 1))
    report_finding(simulation, site_number,
                   "misaligned access to '%s': %u bytes at index %" PRId64
                   ", which is %u bytes past a multiple of that",
                   site->buffer, bytes, index, (unsigned)(address & (bytes - 1)));
  // Threads that fault race for the status word by design.
  if (site->memory == IN_UNCONTENDED || address == (uintptr_t)simulation->status) return;
  if (simulation->traffic) note_traffic(simulation, site_number, trip, address);
  if (site->memory != IN_READ_ONLY)
    check_elements(touch_at(simulation, site_number, index), address);
}
