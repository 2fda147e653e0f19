/* threads SAVE TICKS: steps a world on four threads, and prints its checksum. */

#include <inttypes.h>
#include <pthread.h>

#include "checks.h"

typedef struct { pthread_t thread; nca_world *world; int index; } job;

static void *work(void *own) { return nca_run_job(((job *)own)->world, ((job *)own)->index), NULL; }

static void run_jobs(void *context, nca_world *world, int count) {
    job *jobs = context;
    for (int i = 0; i < count; i++) {
        jobs[i].world = world, jobs[i].index = i;
        CHECK(!pthread_create(&jobs[i].thread, NULL, work, jobs + i));
    }
    while (count--) pthread_join(jobs[count].thread, NULL);
}

int main(int count, char **arguments) {
    const bytes save = read_file(arguments[1]);
    job jobs[4];
    nca_world *world;
    CHECK(!nca_load(save.at, save.size, &world) && !nca_set_threads(world, 4, run_jobs, jobs));
    nca_step(world, atoi(arguments[count - 1]));
    printf("%016" PRIx64 "\n", nca_checksum(world));
    return 0;
}
