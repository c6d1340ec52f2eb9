#include "format/html/assets.h"

#include <string.h>

#include "format/html/packed.h"
#include "model/record.h"

#define EMBED(name, file)                                                                          \
    extern const char html_##name[] __attribute__((visibility("hidden")));                         \
    __asm__(".pushsection .rodata\nhtml_" #name ":\n.incbin \"user/format/html/page/" file "\"\n"  \
            ".byte 0\n.popsection");

/* clang-format off */
#define MODULES(DO)                                                                                \
    DO(address) DO(advice) DO(breakdowns) DO(detail) DO(dom) DO(events) DO(findings) DO(flame)     \
    DO(lanes) DO(losses) DO(main) DO(notices) DO(overlap) DO(pause) DO(ranking) DO(recording)      \
    DO(stretch) DO(timeline) DO(toolbar) DO(view) DO(words)
#define EMBED_MODULE(name) EMBED(name##_js, #name ".js")
#define LIST_MODULE(name) {#name ".js", html_##name##_js},

EMBED(body, "page.html")
EMBED(style, "style.css")
MODULES(EMBED_MODULE)

static const struct {
    const char *name, *text;
} modules[] = {MODULES(LIST_MODULE)};
/* clang-format on */

void put_page_start(FILE *out)
{
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<style>\n%s</style>\n%s",
            html_style, html_body);
}

static void put_tables(FILE *out)
{
    fputs("export const CAUSES = {\n", out);
    for (int cause = 0; cause < CAUSES; cause++) {
        const struct cause_traits *traits = cause_traits(cause);

        fprintf(out, "  %s: {label: \"%s\", colour: \"%s\", shape: \"%s\", isHealthy: %s},\n",
                cause_names[cause], traits->label, traits->colour, traits->shape,
                cause_is_healthy(cause) ? "true" : "false");
    }
    fputs("};\nexport const ACTIVITIES = {\n", out);
    for (int activity = 0; activity < ACTIVITIES; activity++)
        fprintf(out, "  %s: \"%s\",\n", activity_names[activity], activity_labels[activity]);
    fprintf(out, "};\nexport const NOTABLE_OPEN_NS = %lld;\n", (long long)NOTABLE_OPEN_NS);
}

static void put_module(FILE *out, const char *name, const char *text)
{
    fprintf(out, "\"%s\":\"data:text/javascript;charset=utf-8;base64,", name);
    put_base64(out, text, strlen(text));
    fputc('"', out);
}

/* An import map lets the scripts stay modules in one file, with no bundler in the build. */
void put_page_end(FILE *out)
{
    struct draft tables = {0};

    put_tables(draft_file(&tables));
    draft_bytes(&tables);
    fputs("<script type=\"importmap\">{\"imports\":{\n", out);
    put_module(out, "tables.js", tables.text);
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        fputs(",\n", out);
        put_module(out, modules[i].name, modules[i].text);
    }
    fputs("}}</script>\n<script type=\"module\">import \"main.js\";</script>\n</body>\n</html>\n",
          out);
    draft_free(&tables);
}
