/* Attaches the one program of a BPF object file, and makes system calls for it to run in. */
#include <bpf/libbpf.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct bpf_object *object = argc == 2 ? bpf_object__open(argv[1]) : NULL;

	if (!object || bpf_object__load(object) ||
	    !bpf_program__attach(bpf_object__next_program(object, NULL)))
		return 1;
	for (int i = 0; i < 300000; i++)
		getppid();
	return 0;
}
