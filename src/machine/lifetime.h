/*
 * A pid or a tid is a key only at some moment, since the kernel hands it out again. A lifetime is
 * one thread, one process, or one program that a process runs between two calls of execve().
 * Whatever is kept for any of them is keyed by its lifetime, which lasts as long as the machine.
 */
#pragma once

#include "base/macros.h"

struct lifetime {
	/*
	 * The number is unique in a session, and survives session_renew(). It may differ between
	 * verbs, so it must not be shown.
	 */
	uint64_t number;

	/* The sequencer changes the members below, so workers must not read them. */
	uint64_t start;	  /* by the recording's clock; 0 if it was not recorded */
	uint64_t end;	  /* 0 until it is recorded */
	const char *comm; /* its latest name; that of the main thread for a process or a program */
	int32_t parent_pid;    /* of a thread, the process that made it; 0 if not known */
	int32_t first_jit_pid; /* of a `first_program`: see jit_program's `family_pid` */
	const struct lifetime *next_forgotten; /* see machine_take_forgotten() */
};

/*
 * A thread's ids and comm at one moment. Names are interned, so equal ones are the same pointer; a
 * rename or an exec makes a new one.
 */
struct thread_name {
	int32_t pid, tid;
	const char *comm;			 /* printable; interned too */
	const struct thread_name *comm_stand_in; /* for all threads of this comm; its ids are -1 */
	const struct lifetime *life, *process, *program;
};

/*
 * The kernel gives id 0 to the idle task, and to every task outside the recorder's pid namespace.
 * Once such a task has shown itself, that id stands for many, and has this comm and no maps.
 */
#define OUTSIDERS_COMM ":0"
