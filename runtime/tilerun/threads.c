#include "runtime/tilerun/threads.h"

#include <pthread.h>
#include <sched.h>

enum { MOST_PARTS = 16 };

typedef struct {
  WorkOnPart *work;
  const void *user;
  size_t first, end;
} Part;

static void *work_on(void *user) {
  const Part *part = user;
  part->work(part->user, part->first, part->end);
  return NULL;
}

void share_out(size_t count, size_t least, WorkOnPart *work, const void *user) {
  cpu_set_t allowed;
  size_t part_count = count / least, started = 0;
  size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : (size_t)CPU_COUNT(&allowed);
  if (part_count > cores) part_count = cores;
  if (part_count > MOST_PARTS) part_count = MOST_PARTS;
  Part parts[MOST_PARTS];
  pthread_t threads[MOST_PARTS];
  size_t first = 0;
  for (; started + 1 < part_count; first = parts[started++].end) {
    parts[started] = (Part){work, user, first, first + count / part_count};
    if (pthread_create(&threads[started], NULL, work_on, &parts[started]) != 0) break;
  }
  work(user, first, count);
  while (started > 0) pthread_join(threads[--started], NULL);
}
