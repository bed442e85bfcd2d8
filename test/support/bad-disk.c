// Preloaded into a daemon, this makes its disk fail or hang while certain files exist in its working folder:
//
//   fail-sync     fdatasync fails
//   hang-journal  writes to the journal never return
//   fail-output   writes to stdout and stderr fail
//   hang-output   writes to stdout and stderr never return
//   hang-stat     asking for the status of stdout never returns
//
// A call that has failed or hangs makes the file "hit".
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((long (*)(long, long, long, long, long, long))dlsym(RTLD_NEXT, name))

static int is_on(const char *fault) {
  if (access(fault, F_OK) != 0) return 0;
  close(creat("hit", 0600));
  errno = EIO;
  return 1;
}

static void hang_while(const char *fault) {
  while (is_on(fault)) usleep(20000);
}

int fdatasync(int fd) {
  return is_on("fail-sync") ? -1 : (int)REAL("fdatasync")(fd, 0, 0, 0, 0, 0);
}

ssize_t pwrite64(int fd, const void *bytes, size_t count, off64_t at) {
  hang_while("hang-journal");
  return REAL("pwrite64")(fd, (long)bytes, count, at, 0, 0);
}

ssize_t pwrite(int fd, const void *bytes, size_t count, off_t at) {
  return pwrite64(fd, bytes, count, at);
}

ssize_t write(int fd, const void *bytes, size_t count) {
  if (fd != 1 && fd != 2) return syscall(SYS_write, fd, bytes, count);
  hang_while("hang-output");
  return is_on("fail-output") ? -1 : syscall(SYS_write, fd, bytes, count);
}

// Node itself asks through fstat64, or through __fxstat64 if it was built with an old C library.
int fstat64(int fd, void *status) {
  if (fd == 1) hang_while("hang-stat");
  return (int)syscall(SYS_fstat, fd, status);
}

int __fxstat64(int version, int fd, void *status) {
  return fstat64(fd, status);
}

// libuv asks through the system call statx.
long syscall(long number, ...) {
  static long (*real)(long, ...);
  if (!real) real = dlsym(RTLD_NEXT, "syscall");
  long a[6];
  va_list list;
  va_start(list, number);
  for (int i = 0; i < 6; i++) a[i] = va_arg(list, long);
  va_end(list);
  if (number == SYS_statx && (int)a[0] == 1) hang_while("hang-stat");
  return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
