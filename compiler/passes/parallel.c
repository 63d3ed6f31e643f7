#define _GNU_SOURCE
#include "compiler/passes/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { MAX_THREADS = 32, STACK_BYTES = 256 << 20 };  // only what is touched costs memory

typedef struct {
  Task *task;
  void *state;
  int count;
  atomic_int next;
} Queue;

static void *drain(void *state) {
  Queue *queue = state;
  for (int index; (index = atomic_fetch_add(&queue->next, 1)) < queue->count;)
    queue->task(queue->state, index);
  return NULL;
}

static int processor_count(void) {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void run_on_threads(Task *task, void *state, int count) {
  Queue queue = {task, state, count, 0};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  pthread_t threads[MAX_THREADS];
  int started = 0, processors = processor_count();
  while (started < count && started < processors && started < MAX_THREADS &&
         pthread_create(&threads[started], &attributes, drain, &queue) == 0)
    started++;
  pthread_attr_destroy(&attributes);
  if (!started) drain(&queue);
  for (int index = 0; index < started; index++) pthread_join(threads[index], NULL);
}
