/* One thread keeps a mutex for long, and another waits for it. Prints the holder's tid. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

enum {
	ROUNDS = 10
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held, was_taken;

KEEP static void hold_the_lock(void)
{
	pthread_mutex_lock(&mutex);
	sem_post(&is_held);
	nanosleep(&(struct timespec){ .tv_nsec = 20000000 }, NULL);
	pthread_mutex_unlock(&mutex);
	__asm__ volatile("");
}

KEEP static void want_the_lock(void)
{
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
	__asm__ volatile("");
}

static void *holder(void *unused)
{
	pthread_setname_np(pthread_self(), "holder");
	printf("%d\n", gettid());
	for (int i = 0; i < ROUNDS; i++) {
		hold_the_lock();
		sem_wait(&was_taken);
	}
	return unused;
}

int main(void)
{
	pthread_t thread;

	sem_init(&is_held, 0, 0);
	sem_init(&was_taken, 0, 0);
	pthread_create(&thread, NULL, holder, NULL);
	for (int i = 0; i < ROUNDS; i++) {
		sem_wait(&is_held);
		want_the_lock();
		sem_post(&was_taken);
	}
	return pthread_join(thread, NULL);
}
