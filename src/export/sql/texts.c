#include "export/sql/texts.h"

#include "base/escape.h"

void sql_texts_deinit(struct sql_texts *texts)
{
    intern_deinit(&texts->values);
    buffer_deinit(&texts->cleaned);
}

text_id sql_texts_add(struct sql_texts *texts, const char *text)
{
    if (!text || !*text)
        return 0;
    text_id known = intern_find(&texts->values, text, strlen(text));
    if (known)
        return known;
    texts->cleaned.size = 0;
    escape_utf8(&texts->cleaned, text);
    return intern_add(&texts->values, texts->cleaned.data, texts->cleaned.size, NULL);
}

const char *sql_texts_get(const struct sql_texts *texts, text_id id)
{
    return intern_get(&texts->values, id, NULL);
}
