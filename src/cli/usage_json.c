#include "cli/usage_json.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/escape.h"

/* An empty text stands for none. */
static void append_member(struct buffer *out, const char *key, const char *text)
{
    buffer_printf(out, "\"%s\": ", key);
    escape_json(out, text ? text : "");
    buffer_append_text(out, ", ");
}

static void append_option(struct buffer *out, const struct option_spec *option)
{
    AUTO_FREE char *variable = option->has_variable ? option_variable(option) : NULL;
    buffer_append_text(out, "\n  {");
    append_member(out, "name", option->name);
    append_member(out, "letter", (char[]){option->letter, '\0'});
    append_member(out, "value", option->value);
    append_member(out, "implied", option->implied);
    append_member(out, "variable", variable);
    append_member(out, "help", option->help);
    buffer_printf(out, "\"repeats\": %s}", option->kind == OPTION_LIST ? "true" : "false");
}

static void append_table(struct buffer *out, const struct option_spec *table)
{
    for (; table && table->name; table++) {
        append_option(out, table);
        buffer_append_byte(out, ',');
    }
}

void usage_print_json(const struct usage *usage)
{
    AUTO_BUFFER struct buffer out = {0};
    append_member(&out, "synopsis", usage->synopsis);
    append_member(&out, "description", usage->description);
    append_member(&out, "examples", usage->examples);
    buffer_printf(&out, "\"wraps_command\": %s, \"options\": [",
                  usage->wraps_command ? "true" : "false");
    append_table(&out, usage->options);
    append_table(&out, usage->more_options);
    append_option(&out, &help_option);
    printf("{%s\n]}\n", buffer_text(&out));
}
