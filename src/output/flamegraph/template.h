/* The HTML template: page/page.html with its styles and scripts, joined by scripts/embed-page. */
#pragma once

extern const char page_template[];

/* The text in the template that the profile's JSON replaces. */
#define PAGE_PLACEHOLDER "\"PROFILE\""
