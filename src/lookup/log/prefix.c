#include "lookup/log/prefix.h"

/* In a shape, 9 stands for digits, A for letters, and a space for any number of spaces. */
static bool begins_like(struct slice line, const char *shape)
{
	for (; *shape; shape++) {
		if (*shape == ' ')
			slice_take_while(&line, " ");
		else if (*shape == '9'	 ? !slice_take_while(&line, DECIMALS).size
			 : *shape == 'A' ? !slice_take_until(&line, DECIMALS " []:,").size
					 : !slice_skip(&line, (char[]){ *shape, '\0' }))
			return false;
	}
	return true;
}

bool has_log_prefix(struct slice line)
{
	static const char *const shapes[] = {
		"[ 9.9",	 /* dmesg */
		"<9>[",		 /* dmesg -r, and pstore */
		"[A A 9 9:9",	 /* dmesg -T */
		"[ +9.9",	 /* dmesg -H */
		"[A 9 9:9",	 /* dmesg -H */
		"A :A :",	 /* dmesg -x */
		"9,9,9,",	 /* /dev/kmsg and netconsole */
		"9-9-9",	 /* ISO 8601 */
		"[9-9-9",	 /* minicom */
		"9.9 A kernel:", /* journalctl -o short-unix */
		"A 9 9:9:9",	 /* syslog, and the journal */
		"A 9-9-9 9:9",	 /* journalctl -o short-full */
	};

	line = without_quoting(line);
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		if (begins_like(line, shapes[i]))
			return true;
	return false;
}
