// A stand-in for NVIDIA's driver, which runs kernels on the CPU and refuses what the real one does.
// A "cubin" is the path of a shared library. Each thread of a block is a fiber.
#undef _FORTIFY_SOURCE  // it would forbid jumps between stacks
#include <dlfcn.h>
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "cuda_device.hpp"

enum { SUCCESS, INVALID_VALUE, INVALID_IMAGE = 200, INVALID_CONTEXT, NOT_FOUND = 500, LAUNCH_FAILED = 719 };
enum { MOST_THREADS = 1024, STACK = 1 << 18, SHELF = 1 << 16 };

struct Function {
    void (*run)(void *);
    unsigned most_threads, most_shared;
};
struct Fiber {
    jmp_buf at;
    bool made, done;
};

Index threadIdx, blockIdx, gridDim;
unsigned shelf[SHELF];
extern "C" { int shared_bytes, floats_per_double, launches; }

static Fiber fibers[MOST_THREADS], *fiber;
static char stacks[MOST_THREADS][STACK];
static jmp_buf scheduler;
static Function *function;
static void *argument;
static int context;
static thread_local int pushed;
static std::minstd_rand chance;

void __syncthreads() {
    if (!_setjmp(fiber->at)) _longjmp(scheduler, 1);
}

static void serve() {
    for (;;) {
        function->run(argument);
        fiber->done = true;
        __syncthreads();
    }
}

static void resume(unsigned thread) {
    fiber = fibers + thread;
    if (_setjmp(scheduler)) return;
    if (fiber->made) _longjmp(fiber->at, 1);
    ucontext_t start;
    getcontext(&start);
    start.uc_stack = {stacks[thread], 0, STACK};
    makecontext(&start, serve, 0);
    fiber->made = true;
    setcontext(&start);
}

static std::vector<unsigned> shuffled(unsigned count) {
    std::vector<unsigned> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), chance);
    return order;
}

// Threads take their turns in any order, and shared memory starts as scraps, so a missing barrier
// changes the result. All must reach the same barriers, and keep within their shared memory.
static bool run_block(unsigned width, unsigned threads, unsigned words) {
    const unsigned scrap = chance() * 2654435761u;
    std::fill_n(shelf, SHELF, scrap);
    unsigned done = 0;
    for (unsigned thread = 0; thread < threads; thread++) fibers[thread].done = false;
    while (!done) {
        for (unsigned thread : shuffled(threads)) {
            threadIdx = {thread % width, thread / width, 0};
            resume(thread);
            done += fibers[thread].done;
        }
    }
    return done == threads && std::count(shelf + words, shelf + SHELF, scrap) == SHELF - words;
}

extern "C" {
int cuInit(unsigned flags) { return flags ? INVALID_VALUE : SUCCESS; }
int cuDeviceGet(int *device, int index) { return *device = 7, index ? INVALID_VALUE : SUCCESS; }
int cuGetErrorString(int error, const char **text) { return *text = error == INVALID_IMAGE ? "bad image" : 0, 0; }
int cuDevicePrimaryCtxRetain(void **found, int device) { return *found = &context, device != 7; }
int cuCtxPushCurrent_v2(void *given) { return given == &context ? pushed++, SUCCESS : INVALID_CONTEXT; }
int cuCtxPopCurrent_v2(void **old) { return pushed ? pushed--, *old = &context, SUCCESS : INVALID_CONTEXT; }

int cuDeviceGetAttribute(int *value, int which, int device) {
    *value = which == 75 ? 9 : which == 76 ? 0 : which == 87 ? floats_per_double : which == 97 ? shared_bytes : -1;
    return *value < 0 || device != 7;
}

int cuModuleLoadData(void **module, const void *image) {
    if (!pushed) return INVALID_CONTEXT;
    return (*module = dlopen((const char *)image, RTLD_NOW)) ? SUCCESS : INVALID_IMAGE;
}

int cuModuleGetFunction(Function **found, void *module, const char *name) {
    if (!dlsym(module, name)) return NOT_FOUND;
    *found = new Function{(void (*)(void *))dlsym(module, "run"), *(unsigned *)dlsym(module, "most_threads"), 48 << 10};
    return SUCCESS;
}

int cuFuncSetAttribute(Function *own, int which, int value) {
    own->most_shared = value;
    return which != 8 || value > shared_bytes;
}

int cuLaunchKernel(Function *own, unsigned across, unsigned down, unsigned deep, unsigned width,
                   unsigned height, unsigned depth, unsigned shared, void *stream, void **arguments,
                   void **extra) {
    const unsigned threads = width * height;
    if (!pushed) return INVALID_CONTEXT;
    if (!across || !down || down > 65535 || deep != 1 || depth != 1 || extra) return INVALID_VALUE;
    if (threads > std::min<unsigned>(own->most_threads, MOST_THREADS)) return INVALID_VALUE;
    if (shared > own->most_shared || stream != (void *)0x123456789abc) return INVALID_VALUE;
    function = own, argument = arguments[0], gridDim = {across, down, 1}, launches++;
    for (unsigned block : shuffled(across * down)) {
        blockIdx = {block % across, block / across, 0};
        if (!run_block(width, threads, shared / 4)) return LAUNCH_FAILED;
    }
    return SUCCESS;
}
}
