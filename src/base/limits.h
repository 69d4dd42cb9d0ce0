/* What untrusted input may ask of us. Each is far above real use; docs/limits.md explains them. */
#pragma once

#include "base/macros.h"

#define LIMIT_EVENTS 65536		  /* events in a recording */
#define LIMIT_INPUTS 100000		  /* recordings that one command reads */
#define LIMIT_INPUT_LIST (32 * MIB)	  /* a list of their paths */
#define LIMIT_CPUS 65536		  /* CPUs of a machine */
#define LIMIT_DATA_FILES 8192		  /* in a recording that is a directory */
#define LIMIT_GUESTS 8192		  /* virtual machines in a recording */
#define LIMIT_MODULES 16384		  /* distinct loads of modules into one kernel */
#define LIMIT_STACK_DEPTH 8192		  /* frames of one stack, before inlines */
#define LIMIT_INLINE_DEPTH 256		  /* inlined calls at one address */
#define LIMIT_DWARF_NESTING 1024	  /* DIEs within DIEs */
#define LIMIT_BPF_LINES (64 * MIB)	  /* that one recording keeps */
#define LIMIT_LOGGED_KERNELS 256	  /* in one log */
#define LIMIT_TYPE_NESTING 64		  /* types within types */
#define LIMIT_TYPE_NAME 1024		  /* bytes shown of the name of a type or a field */
#define LIMIT_TYPED_INSTRUCTIONS 131072	  /* of a function whose types are followed */
#define LIMIT_VARIABLE_PLACES (1 * MIB)	  /* ranges of code in which its variables have a place */
#define LIMIT_FRAME_PROGRAM (256 * KIB)	  /* the call frame instructions of one function */
#define LIMIT_NAME_LENGTH (64 * KIB)	  /* a symbol, mangled or not; a line of text input */
#define LIMIT_CXX_NAME_LENGTH (16 * KIB)  /* a mangled C++ name that is demangled */
#define LIMIT_TEXT_FILE (1 * GIB)	  /* kallsyms, perf maps, source files */
#define LIMIT_DECOMPRESSED_SIZE (4 * GIB) /* one compressed file or section */
#define LIMIT_EXPANSION 256		  /* of the same, which is held in memory */
#define LIMIT_FREE_EXPANSION (64 * MIB)	  /* before that ratio or the next counts */
#define LIMIT_COMPRESSION_RATIO 4096	  /* of a compressed recording, which is read as a stream */
#define LIMIT_PIPED_FILE (2 * GIB)	  /* a recording in file format that comes through a pipe */
#define LIMIT_ARCHIVED_OBJECTS (1 * GIB)  /* the symbols, lines and code of an archive */
#define LIMIT_ZIP_DIRECTORY (64 * MIB)	  /* the central directory of a zip */
#define LIMIT_FUNCTION_SIZE (64 * MIB)	  /* code disassembled at once */
#define LIMIT_INSTRUCTIONS (2 * MIB)	  /* in one listing */
#define LIMIT_TRACEPOINTS 16384		  /* formats in a recording */
#define LIMIT_TRACEPOINT_FORMAT (256 * KIB) /* the text of one */
#define LIMIT_TRACEPOINT_FIELDS 256	    /* in one */
#define LIMIT_TRACEPOINT_NESTING 128	    /* parentheses, casts and calls within each other */
#define LIMIT_TRACEPOINT_OPERATORS 4096	    /* in all its expressions */
#define LIMIT_FILTER 4095	   /* bytes of a filter on their fields, as in the kernel */
#define LIMIT_TIME_SLICES 1000000  /* that one wait is cut into */
#define LIMIT_PROBE_SITES 256	   /* instructions that one probe is put on */
#define LIMIT_TIMED_FUNCTIONS 256  /* whose probes are paired in one recording */
#define LIMIT_PROBED_THREADS 65536 /* that a probe follows at one time */
#define LIMIT_JOBS 256		   /* threads */

/* What `stat` adds up. A count is of one event on one CPU or in one thread. */
#define LIMIT_COUNTED_EVENTS 16384
#define LIMIT_COUNTS 1048576

/* What a data set takes, and what an export holds of one recording; see dataset/shipment.h. */
#define LIMIT_LABELS 32
#define LIMIT_LABEL_LENGTH 1024
#define LIMIT_DATASET_DAYS 100
#define LIMIT_DATASET_ROWS (32 * MIB)
#define LIMIT_DATASET_STACKS 500000

/* What the store keeps of files that no session is using; see object/store.h. */
#define LIMIT_STORE_BYTES (128 * MIB)
#define LIMIT_STORE_VALUES 4096
#define LIMIT_STORE_LARGE_VALUES 4
