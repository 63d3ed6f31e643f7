#include "runtime/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/objects.h"

enum {
  WORKER_STACK_BYTES = 16 << 20,
  SHARES_FOR_EACH_THREAD = 4,
  SPIN_NANOSECONDS = 50000,  // a little more than sleeping and waking cost
};

typedef struct {
  tilert_host_stage *stage;
  const uint64_t *arguments;
  _Atomic int64_t next;
  int64_t end, shares;
} Job;

struct Pool {
  pthread_mutex_t turn;  // one job at a time
  pthread_mutex_t lock;  // guards the rest
  pthread_cond_t posted, left;
  Job *job;                              // NULL once it has no blocks to hand out
  _Atomic unsigned job_number, working;  // changed under the lock, and watched without it
  bool closing;
  // The process that has the workers, which a child of `fork` does not; negative while they start.
  _Atomic pid_t owner;
  int threads, worker_count;
  pthread_t workers[];
};

// Takes a share of what is left each time: long runs at first, and short ones to even out the end.
static void work_on(Job *job) {
  int64_t first = atomic_load(&job->next);
  while (first < job->end) {
    int64_t end = first + (job->end - first - 1) / job->shares + 1;
    if (!atomic_compare_exchange_weak(&job->next, &first, end)) continue;
    job->stage(job->arguments, first, end);
    first = atomic_load(&job->next);
  }
}

// Lets go of the lock for a moment, in case the word is about to change. Gives whether it has.
static bool changes_soon(Pool *pool, const _Atomic unsigned *word) {
  unsigned before = *word;
  pthread_mutex_unlock(&pool->lock);
  int64_t deadline = tilert_nanoseconds() + SPIN_NANOSECONDS;
  while (*word == before && tilert_nanoseconds() < deadline) continue;
  while (pthread_mutex_trylock(&pool->lock) != 0) {
    if (tilert_nanoseconds() < deadline) continue;
    pthread_mutex_lock(&pool->lock);
    break;
  }
  return *word != before;
}

static void *worker_main(void *argument) {
  Pool *pool = argument;
  unsigned done = 0;
  pthread_mutex_lock(&pool->lock);
  while (!pool->closing) {
    if (!pool->job || pool->job_number == done) {
      if (!changes_soon(pool, &pool->job_number) && !pool->closing)
        pthread_cond_wait(&pool->posted, &pool->lock);
      continue;
    }
    Job *job = pool->job;
    done = pool->job_number;
    pool->working++;
    pthread_mutex_unlock(&pool->lock);
    work_on(job);
    pthread_mutex_lock(&pool->lock);
    if (--pool->working == 0) pthread_cond_broadcast(&pool->left);
  }
  pthread_mutex_unlock(&pool->lock);
  return NULL;
}

// Workers that cannot start are done without. None takes the application's signals.
static void start_workers(Pool *pool) {
  // A `fork` may have come in the middle of a job, with the locks held.
  pthread_mutex_init(&pool->turn, NULL);
  pthread_mutex_init(&pool->lock, NULL);
  pthread_cond_init(&pool->posted, NULL);
  pthread_cond_init(&pool->left, NULL);
  pool->job = NULL;
  pool->working = 0;
  pool->worker_count = 0;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  while (pool->worker_count < pool->threads - 1 &&
         pthread_create(&pool->workers[pool->worker_count], &attributes, worker_main, pool) == 0) {
    pool->worker_count++;
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
}

Pool *tilert_create_pool(int threads) {
  Pool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof *pool->workers);
  if (pool) pool->threads = threads;
  return pool;
}

void tilert_destroy_pool(Pool *pool) {
  if (pool && pool->owner == getpid()) {
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->posted);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->worker_count; i++) pthread_join(pool->workers[i], NULL);
  }
  free(pool);
}

static void share_job(Pool *pool, Job *job) {
  pthread_mutex_lock(&pool->lock);
  pool->job = job;
  pool->job_number++;
  pthread_cond_broadcast(&pool->posted);
  pthread_mutex_unlock(&pool->lock);
  work_on(job);
  pthread_mutex_lock(&pool->lock);
  pool->job = NULL;  // workers that have not woken yet are not waited for
  while (pool->working > 0) {
    if (!changes_soon(pool, &pool->working)) pthread_cond_wait(&pool->left, &pool->lock);
  }
  pthread_mutex_unlock(&pool->lock);
}

void tilert_run_on_pool(Pool *pool, tilert_host_stage *stage, const uint64_t *arguments,
                        int64_t first, int64_t end) {
  Job job = {stage, arguments, first, end, (int64_t)pool->threads * SHARES_FOR_EACH_THREAD};
  pid_t self = getpid(), owner = pool->owner;
  if (abs(owner) != self && atomic_compare_exchange_strong(&pool->owner, &owner, -self)) {
    start_workers(pool);
    pool->owner = self;
  }
  if (pool->owner != self) {  // another thread is starting them
    work_on(&job);
    return;
  }
  pthread_mutex_lock(&pool->turn);
  share_job(pool, &job);
  pthread_mutex_unlock(&pool->turn);
}
