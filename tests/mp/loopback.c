/* Preloaded into mpirun, which would listen on every interface whatever it is told. */
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) int bind(int fd, const struct sockaddr *addr, socklen_t len) {
  struct sockaddr_in local;
  struct sockaddr_in6 local6;
  if (addr->sa_family == AF_INET6) {
    local6 = *(const struct sockaddr_in6 *)addr;
    local6.sin6_addr = in6addr_loopback;
    addr = (const struct sockaddr *)&local6;
  } else if (addr->sa_family == AF_INET) {
    local = *(const struct sockaddr_in *)addr;
    local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    addr = (const struct sockaddr *)&local;
  }
  return (int)syscall(SYS_bind, fd, addr, len);
}
