/* Spends a second in the kernel and in the module of one hash, such as wp512. */
#include <linux/if_alg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	static char block[2048];
	struct sockaddr_alg hash = { .salg_family = AF_ALG, .salg_type = "hash" };
	int listener = socket(AF_ALG, SOCK_SEQPACKET, 0);

	snprintf((char *)hash.salg_name, sizeof(hash.salg_name), "%s", argv[argc - 1]);
	if (bind(listener, (struct sockaddr *)&hash, sizeof(hash)) != 0)
		return perror("bind"), 1;

	int session = accept(listener, NULL, NULL);

	for (double end = seconds() + 1; seconds() < end;)
		if (write(session, block, sizeof(block)) < 0)
			return perror("write"), 1;
	return 0;
}
