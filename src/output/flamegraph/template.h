/* page/page.html with its styles and scripts, as scripts/embed-page joins them at build time. */
#pragma once

extern const char page_template[];

/* Where the profile goes. */
#define PAGE_PLACEHOLDER "\"PROFILE\""
