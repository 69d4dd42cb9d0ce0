/* Preloaded into a server that has no flag for it, so that it listens on loopback alone. */
#include <arpa/inet.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind_to_loopback(int fd, const struct sockaddr *wanted, socklen_t size) __asm__("bind");

int bind_to_loopback(int fd, const struct sockaddr *wanted, socklen_t size)
{
	struct sockaddr_in four;
	struct sockaddr_in6 six;

	if (wanted->sa_family == AF_INET) {
		four = *(const struct sockaddr_in *)wanted;
		inet_pton(AF_INET, "127.0.0.1", &four.sin_addr);
		wanted = (const struct sockaddr *)&four;
	} else if (wanted->sa_family == AF_INET6) {
		six = *(const struct sockaddr_in6 *)wanted;
		inet_pton(AF_INET6, "::ffff:127.0.0.1", &six.sin6_addr);
		wanted = (const struct sockaddr *)&six;
	}
	return (int)syscall(SYS_bind, fd, wanted, size);
}
