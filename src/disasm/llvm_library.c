#include "disasm/llvm_library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

enum {
	OLDEST_VERSION = 11,
	NEWEST_VERSION = 40,
};

/* LLVM cannot be unloaded safely, and loading it again would be slow. */
static void *load(const char *name)
{
	return dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
}

/* Distributions name the library in several ways. */
static void *load_version(unsigned version)
{
	const struct {
		const char *before, *after;
	} forms[] = {
		{ "libLLVM.so.", ".1" },
		{ "libLLVM-", ".so.1" },
		{ "libLLVM-", ".so" },
		{ "libLLVM.so.", "" },
	};
	void *handle = NULL;
	char name[32];

	for (size_t i = 0; !handle && i < ARRAY_SIZE(forms); i++) {
		snprintf(name, sizeof(name), "%s%u%s", forms[i].before, version, forms[i].after);
		handle = load(name);
	}
	return handle;
}

static void *load_any(void)
{
	const char *named = secure_getenv("PERFSYM_LLVM");
	void *handle = NULL;

	if (named && *named)
		return load(named);
	for (unsigned version = NEWEST_VERSION; !handle && version >= OLDEST_VERSION; version--)
		handle = load_version(version);
	return handle ?: load("libLLVM.so");
}

/* LLVMGetVersion() came in 16. Older versions are told apart by the functions they added. */
static unsigned version_of(void *handle)
{
	void (*get_version)(unsigned *, unsigned *, unsigned *) = dlsym(handle, "LLVMGetVersion");
	unsigned major = OLDEST_VERSION, minor, patch;

	if (get_version)
		get_version(&major, &minor, &patch);
	else if (dlsym(handle, "LLVMDeleteInstruction"))
		major = 15;
	else if (dlsym(handle, "LLVMAddAlias2"))
		major = 14;
	return major;
}

struct llvm_registration {
	void (*steps[3])(void);
};

static int run_registration(struct dl_phdr_info *info UNUSED, size_t size UNUSED, void *context)
{
	const struct llvm_registration *registration = context;

	for (size_t i = 0; i < ARRAY_SIZE(registration->steps); i++)
		registration->steps[i]();
	return 1;
}

static bool register_target(void *handle, const char *target)
{
	static const char parts[][13] = { "TargetInfo", "TargetMC", "Disassembler" };
	struct llvm_registration registration;
	char name[64];

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		snprintf(name, sizeof(name), "LLVMInitialize%s%s", target, parts[i]);
		registration.steps[i] = dlsym(handle, name);
		if (!registration.steps[i])
			return false;
	}
	/*
	 * LLVM's list of targets belongs to the whole process and has no lock. The dynamic loader
	 * holds its own during this call, which spares us a global one.
	 */
	dl_iterate_phdr(run_registration, &registration);
	return true;
}

struct error *llvm_library_open(const char *target, struct llvm_library *library)
{
	void *handle = load_any();

	if (!handle)
		return error_new(
			ERROR_UNSUPPORTED,
			"disassembling %s code needs LLVM's shared library, of any version: "
			"install the package llvm (Debian, Ubuntu) or llvm-libs (Fedora, "
			"Arch), or name the library in PERFSYM_LLVM",
			target);
	*library = (struct llvm_library){
		.handle = handle,
		.version = version_of(handle),
		.create = dlsym(handle, "LLVMCreateDisasmCPUFeatures"),
		.decode = dlsym(handle, "LLVMDisasmInstruction"),
		.dispose = dlsym(handle, "LLVMDisasmDispose"),
	};
	if (!library->create || !library->decode || !library->dispose ||
	    !register_target(handle, target))
		return error_new(ERROR_UNSUPPORTED,
				 "the LLVM library was built without a disassembler for %s",
				 target);
	return NULL;
}

void llvm_library_close(struct llvm_library *library)
{
	if (library->handle)
		dlclose(library->handle);
	*library = (struct llvm_library){ 0 };
}
