// Takes datagrams from a loopback port and reads none of them: what the kernel alone costs a receiver.
// Usage: floor PORT. Prints the number of datagrams so far whenever the port is quiet.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BATCH = 64, DATAGRAM_BYTES = 2048, LINGER_US = 8000, QUIET_US = 200000 };

int main(int argc, char **argv) {
  if (argc != 2) errx(2, "usage: floor PORT");
  struct sockaddr_in address = {AF_INET, htons(atoi(argv[1])), {htonl(INADDR_LOOPBACK)}, {0}};
  int fd = socket(AF_INET, SOCK_DGRAM, 0);
  if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0) err(1, "bind");
  setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, QUIET_US}, sizeof(struct timeval));

  static char bytes[BATCH][DATAGRAM_BYTES];
  static struct iovec buffers[BATCH];
  static struct mmsghdr batch[BATCH];
  for (int i = 0; i < BATCH; i++) {
    buffers[i] = (struct iovec){bytes[i], DATAGRAM_BYTES};
    batch[i].msg_hdr = (struct msghdr){.msg_iov = &buffers[i], .msg_iovlen = 1};
  }

  setlinebuf(stdout);
  for (long received = 0, printed = -1;;) {
    int count = recvmmsg(fd, batch, BATCH, MSG_WAITFORONE, NULL);
    if (count > 0) received += count;
    else if (printed != received) printf("%ld\n", printed = received);
    // A wake-up costs more than a datagram, so a receiver that woke for each would be no floor.
    if (count < BATCH) usleep(LINGER_US);
  }
}
