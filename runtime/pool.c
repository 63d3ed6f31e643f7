#include "runtime/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { WORKER_STACK_BYTES = 16 << 20, SHARES_FOR_EACH_THREAD = 4 };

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
  Job *job;  // NULL once it has no blocks to hand out
  uint64_t job_number;
  int working;
  bool closing;
  pid_t owner;  // a child of `fork` has none of the workers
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

static void *worker_main(void *argument) {
  Pool *pool = argument;
  uint64_t done = 0;
  pthread_mutex_lock(&pool->lock);
  while (!pool->closing) {
    if (!pool->job || pool->job_number == done) {
      pthread_cond_wait(&pool->posted, &pool->lock);
      continue;
    }
    Job *job = pool->job;
    done = pool->job_number;
    pool->working++;
    pthread_mutex_unlock(&pool->lock);
    work_on(job);
    pthread_mutex_lock(&pool->lock);
    if (--pool->working == 0) pthread_cond_signal(&pool->left);
  }
  pthread_mutex_unlock(&pool->lock);
  return NULL;
}

// Workers that cannot start are done without. None takes the application's signals.
static void start_workers(Pool *pool) {
  pool->owner = getpid();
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
  if (!pool) return NULL;
  pool->threads = threads;
  pthread_mutex_init(&pool->turn, NULL);
  pthread_mutex_init(&pool->lock, NULL);
  pthread_cond_init(&pool->posted, NULL);
  pthread_cond_init(&pool->left, NULL);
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
  while (pool->working > 0) pthread_cond_wait(&pool->left, &pool->lock);
  pthread_mutex_unlock(&pool->lock);
}

void tilert_run_on_pool(Pool *pool, tilert_host_stage *stage, const uint64_t *arguments,
                        int64_t first, int64_t end) {
  Job job = {stage, arguments, first, end, (int64_t)pool->threads * SHARES_FOR_EACH_THREAD};
  pthread_mutex_lock(&pool->turn);
  if (!pool->owner) start_workers(pool);
  if (pool->owner == getpid()) {
    share_job(pool, &job);
  } else {
    work_on(&job);
  }
  pthread_mutex_unlock(&pool->turn);
}
