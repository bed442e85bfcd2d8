// Preloaded into a peer, gives its sockets the receive buffer that meterd asks for. collectd has no setting for it,
// and would drop datagrams at each hiccup of the machine.
#define _GNU_SOURCE
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, const struct sockaddr *address, socklen_t length) {
  int bytes = 8 << 20;
  setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof bytes);
  return syscall(SYS_bind, fd, address, length);
}
