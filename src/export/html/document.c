#include "export/html/document.h"

#include "export/html/packed.h"

struct error *document_check(void)
{
    if (*bundled_script.text)
        return NULL;
    return error_create("kernpath was built without the page; install esbuild and build it again");
}

static void append_allowed(struct buffer *out, const char *what, const struct bundled_file *file)
{
    buffer_printf(out, "; %s 'sha256-", what);
    base64_append(out, file->sha256, sizeof(file->sha256));
    buffer_append_byte(out, '\'');
}

void document_append_start(struct buffer *out, bool is_served)
{
    buffer_append_text(out,
                       "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                       "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                       "base-uri 'none'; form-action 'none'; img-src data: blob:");
    append_allowed(out, "script-src", &bundled_script);
    append_allowed(out, "style-src", &bundled_style);
    buffer_printf(out,
                  "%s\">\n<meta name=\"viewport\" content=\"width=device-width\">\n"
                  "<title>kernpath</title>\n<link rel=\"icon\" href=\"data:,\">\n"
                  "<style>%s</style>\n",
                  is_served ? "; connect-src 'self'" : "", bundled_style.text);
}

void document_append_end(struct buffer *out)
{
    buffer_printf(out, "</head>\n<body><script>%s</script></body>\n</html>\n", bundled_script.text);
}
