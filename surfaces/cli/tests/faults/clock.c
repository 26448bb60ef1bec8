// Preloaded, it puts the wall clock 400 days ahead once /etc/jumped exists.
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME && access("/etc/jumped", F_OK) == 0) now->tv_sec += 400 * 86400;
    return result;
}
