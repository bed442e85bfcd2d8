// Replays a file of datagrams to a loopback port at a steady rate, from several sockets.
// Usage: sender FILE PORT FIRST COUNT PER_SECOND MAX_SECONDS SOCKETS
// FILE holds each datagram after its 16-bit length, and is replayed in a circle from datagram FIRST.
// Prints the datagrams sent and the seconds taken.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>

enum { MAX_SOCKETS = 64, BURST = 16, TICK_NS = 1000000 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static long read_datagrams(const char *path, struct iovec **datagrams) {
  struct stat status;
  int file = open(path, O_RDONLY);
  if (file < 0 || fstat(file, &status) < 0) err(1, "%s", path);
  unsigned char *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
  *datagrams = calloc(status.st_size / 2, sizeof **datagrams);
  if (bytes == MAP_FAILED || !*datagrams) err(1, "%s", path);
  long count = 0;
  for (off_t at = 0; at < status.st_size; count++) {
    size_t length = bytes[at] | bytes[at + 1] << 8;
    (*datagrams)[count] = (struct iovec){bytes + at + 2, length};
    at += 2 + length;
  }
  return count;
}

int main(int argc, char **argv) {
  if (argc != 8) errx(2, "usage: sender FILE PORT FIRST COUNT PER_SECOND MAX_SECONDS SOCKETS");
  struct iovec *datagrams;
  long length = read_datagrams(argv[1], &datagrams), first = atol(argv[3]), count = atol(argv[4]);
  double per_second = atof(argv[5]), max_seconds = atof(argv[6]);
  int socket_count = atoi(argv[7]);
  if (socket_count < 1 || socket_count > MAX_SOCKETS) errx(2, "SOCKETS must be from 1 to %d", MAX_SOCKETS);

  struct sockaddr_in to = {AF_INET, htons(atoi(argv[2])), {htonl(INADDR_LOOPBACK)}, {0}};
  int sockets[MAX_SOCKETS];
  for (int i = 0; i < socket_count; i++) {
    sockets[i] = socket(AF_INET, SOCK_DGRAM, 0);
    if (sockets[i] < 0 || connect(sockets[i], (struct sockaddr *)&to, sizeof to) < 0) err(1, "connect");
  }

  struct mmsghdr burst[BURST];
  long sent = 0, turn = 0;
  double start = now(), elapsed = 0;
  for (; sent < count && elapsed < max_seconds; elapsed = now() - start) {
    double due = elapsed * per_second < count ? elapsed * per_second : count;
    int size = due - sent < BURST ? due - sent : BURST;
    for (int i = 0; i < size; i++)
      burst[i].msg_hdr = (struct msghdr){.msg_iov = &datagrams[(first + sent + i) % length], .msg_iovlen = 1};
    int taken = sendmmsg(sockets[turn++ % socket_count], burst, size, 0);
    if (taken < 0) err(1, "sendmmsg");
    sent += taken;
    if (size < BURST && sent < count) nanosleep(&(struct timespec){0, TICK_NS}, NULL);
  }
  printf("%ld %f\n", sent, elapsed);
}
