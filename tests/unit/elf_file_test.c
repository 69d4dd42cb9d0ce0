#include "format/elf/elf_file.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include "format/elf/decompress.h"
#include "format/elf/elf_layout.h"
#include "format/elf/plt.h"
#include "unit.h"

#define PLAIN_SIZE MIB

static uint8_t plain[PLAIN_SIZE], packed[PLAIN_SIZE];

static void check_format(size_t packed_size)
{
	struct contents expanded;

	assert_ok(decompress("f", (struct bytes){ packed, packed_size }, PLAIN_SIZE, &expanded));
	assert_int_equal(expanded.size, PLAIN_SIZE);
	assert_memory_equal(expanded.data, plain, PLAIN_SIZE);
	contents_free(&expanded);
	assert_fails(
		decompress("f", (struct bytes){ packed, packed_size }, PLAIN_SIZE - 1, &expanded),
		"f: expands beyond the limit");
	assert_fails(
		decompress("f", (struct bytes){ packed, packed_size - 5 }, PLAIN_SIZE, &expanded),
		"damaged or cut short");
}

TEST(each_compression_is_read_within_its_limit)
{
	struct libdeflate_compressor *deflater = libdeflate_alloc_compressor(1);
	size_t size = 0;

	for (size_t i = 0; i < PLAIN_SIZE; i++)
		plain[i] = (uint8_t)(i % 251);
	assert_int_equal(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, plain, PLAIN_SIZE,
						 packed, &size, sizeof(packed)),
			 LZMA_OK);
	check_format(size);
	check_format(ZSTD_compress(packed, sizeof(packed), plain, PLAIN_SIZE, 1));
	check_format(libdeflate_gzip_compress(deflater, plain, PLAIN_SIZE, packed, sizeof(packed)));
	libdeflate_free_compressor(deflater);
}

TEST(both_ways_to_the_build_id_agree)
{
	AUTO(elf_file_closep) struct elf_file *elf = NULL;
	AUTO(file_close) struct file file = { 0 };
	struct build_id id;

	assert_ok(file_open(NULL, "/proc/self/exe", &file));
	assert_ok(elf_file_load(&file, false, &elf));
	assert_ok(elf_read_build_id(&file, &id));
	assert_int_equal(id.size, elf->build_id.size);
	assert_memory_equal(id.bytes, elf->build_id.bytes, id.size);
	assert_int_equal(elf->arch, arch_of_this_machine());
}

TEST(an_absolute_symbol_is_in_no_section_however_many_there_are)
{
	const Elf64_Sym entries[] = { { .st_shndx = SHN_ABS }, { .st_shndx = SHN_XINDEX } };
	const uint32_t numbers[] = { 0, SHN_ABS };
	struct elf_symbols symbols = {
		.file = &(struct elf_file){ .is_64_bit = true },
		.entries = { (const uint8_t *)entries, sizeof(entries) },
		.section_numbers = { (const uint8_t *)numbers, sizeof(numbers) },
	};

	assert_int_equal(elf_symbol_at(&symbols, 0).section, ELF_NO_SECTION);
	assert_int_equal(elf_symbol_at(&symbols, 1).section, SHN_ABS);
}

static void read_everything(const struct elf_file *elf)
{
	AUTO(elf_layout_free) struct elf_layout layout = { 0 };
	AUTO(symbol_table_free) struct symbol_table stubs = { 0 };
	AUTO(arena_free) struct arena names = { 0 };
	struct elf_symbols symbols = elf_file_symbols(elf, SHT_DYNSYM);

	for (size_t i = 0; i < MIN(symbols.count, 100U); i++)
		assert_true(strlen(elf_symbol_at(&symbols, i).name) < elf->image.size);
	assert_ok(elf_layout_read(elf, &layout));
	assert_ok(plt_read(elf, &(struct symbol_table){ 0 }, &names, &stubs));
}

TEST(damaged_headers_give_an_error_or_a_usable_file)
{
	AUTO(elf_file_closep) struct elf_file *whole = NULL;
	uint64_t seed = 1;

	assert_ok(elf_file_open(NULL, "/proc/self/exe", false, &whole));
	for (int round = 0; round < 200; round++) {
		AUTO(elf_file_closep) struct elf_file *elf = NULL;
		size_t size = whole->image.size, sections = whole->header.e_shoff;
		uint8_t *copy = memcpy(malloc(size), whole->image.data, size);
		struct contents image = { copy, round % 10 ? size : next_random(&seed) % size };

		copy[next_random(&seed) % 512] = (uint8_t)next_random(&seed);
		for (int i = 0; i < 40; i++)
			copy[sections + next_random(&seed) % (size - sections)] =
				(uint8_t)next_random(&seed);

		struct error *error = elf_file_from_memory("damaged", &image, &elf);

		if (error)
			assert_fails(error, "damaged: not an ELF file");
		else
			read_everything(elf);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_compression_is_read_within_its_limit),
		cmocka_unit_test(both_ways_to_the_build_id_agree),
		cmocka_unit_test(an_absolute_symbol_is_in_no_section_however_many_there_are),
		cmocka_unit_test(damaged_headers_give_an_error_or_a_usable_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
