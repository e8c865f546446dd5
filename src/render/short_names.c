/*
 * A name loses its namespaces and parameters first. If it is still too wide, its template arguments
 * give way to those of their words that the fewest of its instances have: in PyTorch that is the
 * functor, which lies too deep for any cut by depth or length. Names that then look the same show
 * where they differ, and if even that does not tell them apart, they are numbered.
 */
#include "render/short_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/escape.h"
#include "render/signature.h"

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define MAX_WORDS 64
#define MIN_WORD_WIDTH 10

/* All printable. */
struct short_name {
    char *whole, *compact;
    struct buffer shown;
};

struct word {
    const char *text;
    size_t size;
    /* How many instances of the same template have it. */
    size_t users;
    bool chosen;
};

struct fitter {
    const struct terminal *terminal;
    size_t width;
    struct intern words;
    ARRAY(size_t) users;
};

void short_names_deinit(struct short_names *names)
{
    for (size_t i = 0; i < names->list.count; i++) {
        free(names->list.items[i].whole);
        free(names->list.items[i].compact);
        buffer_deinit(&names->list.items[i].shown);
    }
    free(names->list.items);
    intern_deinit(&names->wholes);
}

void short_names_add(struct short_names *names, const struct terminal *terminal, const char *whole)
{
    bool added;
    intern_add(&names->wholes, whole, strlen(whole), &added);
    if (!added)
        return;
    struct buffer printable = {0}, compact = {0};
    escape_printable(&printable, whole, !terminal->unicode);
    signature_compact(&compact, buffer_text(&printable));
    ARRAY_PUSH(&names->list, (struct short_name){.whole = buffer_release(&printable),
                                                 .compact = buffer_release(&compact)});
}

size_t short_names_wanted_width(const struct short_names *names)
{
    size_t width = 0;
    for (size_t i = 0; i < names->list.count; i++)
        width = MAX_OF(width, text_width(names->list.items[i].compact));
    return width;
}

const char *short_names_get(const struct short_names *names, const char *whole)
{
    return buffer_text(
        &names->list.items[intern_find(&names->wholes, whole, strlen(whole)) - 1].shown);
}

/* The distinct words of the template arguments, in order. */
static size_t split_words(const char *compact, struct word words[MAX_WORDS])
{
    size_t count = 0;
    for (const char *text = compact + strcspn(compact, "<"); count < MAX_WORDS;) {
        text += strcspn(text, WORD_CHARACTERS);
        struct word word = {.text = text, .size = strspn(text, WORD_CHARACTERS)};
        if (!word.size)
            break;
        size_t i = 0;
        while (i < count &&
               (words[i].size != word.size || memcmp(words[i].text, text, word.size) != 0))
            i++;
        if (i == count)
            words[count++] = word;
        text += word.size;
    }
    return count;
}

/* Every instance has the empty word. */
static size_t *users_of(struct fitter *fitter, const char *compact, const struct word *word)
{
    AUTO_FREE char *key =
        xasprintf("%.*s<%.*s", (int)strcspn(compact, "<"), compact, (int)word->size, word->text);
    uint32_t id = intern_add(&fitter->words, key, strlen(key), NULL);
    ARRAY_EXTEND(&fitter->users, id);
    return &fitter->users.items[id - 1];
}

static size_t *instances_of(struct fitter *fitter, const char *compact)
{
    return users_of(fitter, compact, &(struct word){.text = ""});
}

/* Numbers, truth values and basic types are short, and say little out of their place. */
static bool is_minor(const struct word *word)
{
    return word->size <= strlen("unsigned") && !isupper((unsigned char)*word->text);
}

static bool says_more(const struct word *word, const struct word *other)
{
    if (is_minor(word) != is_minor(other))
        return is_minor(other);
    return word->users != other->users ? word->users < other->users : word->size > other->size;
}

static bool is_worth_room(const struct word *word, size_t instances)
{
    return instances > 1 ? word->users < instances : !is_minor(word);
}

/* The best word is chosen even if it must be cut. */
static void choose_words(struct word *words, size_t count, size_t instances, size_t room)
{
    for (bool is_first = true;; is_first = false) {
        struct word *best = NULL;
        for (struct word *word = words; word < words + count; word++)
            if (!word->chosen && is_worth_room(word, instances) && (!best || says_more(word, best)))
                best = word;
        size_t needed = best ? best->size + strlen(", ") : 0;
        if (!best || (needed > room && !is_first))
            return;
        best->chosen = true;
        room -= MIN_OF(room, needed);
    }
}

static void shorten_arguments(struct fitter *fitter, struct short_name *name, size_t base_size)
{
    const char *ellipsis = terminal_ellipsis(fitter->terminal);
    struct word words[MAX_WORDS];
    size_t count = split_words(name->compact, words);
    for (size_t i = 0; i < count; i++)
        words[i].users = *users_of(fitter, name->compact, &words[i]);

    struct buffer *shown = &name->shown;
    buffer_append(shown, name->compact, base_size);
    terminal_cut(fitter->terminal, shown,
                 MAX_OF(fitter->width / 2, fitter->width - MIN_OF(fitter->width, MIN_WORD_WIDTH)));
    choose_words(words, count, *instances_of(fitter, name->compact),
                 fitter->width - text_width(buffer_text(shown)) - strlen("<>") -
                     text_width(ellipsis));

    buffer_append_byte(shown, '<');
    for (size_t i = 0; i < count; i++)
        if (words[i].chosen)
            buffer_printf(shown, "%.*s, ", (int)words[i].size, words[i].text);
    buffer_append_text(shown, ellipsis);
    terminal_cut(fitter->terminal, shown, fitter->width - 1);
    buffer_append_byte(shown, '>');
}

static void shorten(struct fitter *fitter, struct short_name *name)
{
    size_t base_size = strcspn(name->compact, "<");
    if (fitter->width == SIZE_MAX) {
        buffer_append_text(&name->shown, name->whole);
    } else if (name->compact[base_size] && text_width(name->compact) > fitter->width) {
        shorten_arguments(fitter, name, base_size);
    } else {
        buffer_append_text(&name->shown, name->compact);
        terminal_cut(fitter->terminal, &name->shown, fitter->width);
    }
}

/* Where the word starts in which two texts first differ. An underscore ends a word here. */
static size_t first_difference(const char *text, const char *other)
{
    size_t size = 0;
    while (text[size] && text[size] == other[size])
        size++;
    while (size && (isalnum((unsigned char)text[size - 1]) || (unsigned char)text[size - 1] > 127))
        size--;
    return size;
}

/* `rival` looks the same as `name`. */
static void show_difference(const struct fitter *fitter, struct short_name *name,
                            const struct short_name *rival)
{
    bool differs_in_compact = strcmp(name->compact, rival->compact) != 0;
    const char *text = differs_in_compact ? name->compact : name->whole;
    size_t start = first_difference(text, differs_in_compact ? rival->compact : rival->whole);

    struct buffer *shown = &name->shown;
    shown->size = 0;
    if (text_width(text) <= fitter->width) {
        buffer_append_text(shown, text);
        return;
    }
    size_t head_width = fitter->width / 2;
    size_t head_size =
        MIN_OF(text_prefix_size(name->compact, head_width), strcspn(name->compact, "<"));
    buffer_append(shown, name->compact, head_size);
    buffer_printf(shown, "%s%s", terminal_ellipsis(fitter->terminal), text + start);
    terminal_cut(fitter->terminal, shown, fitter->width);
}

/* For each name, the index of another that looks the same, or its own. The caller frees it. */
static size_t *find_rivals(const struct short_names *names, struct intern *looks)
{
    size_t count = names->list.count;
    size_t *rivals = xcalloc(count, sizeof(*rivals));
    AUTO_FREE size_t *latest = xcalloc(count + 1, sizeof(*latest));
    for (size_t i = 0; i < count; i++) {
        const struct buffer *shown = &names->list.items[i].shown;
        bool added;
        uint32_t look = intern_add(looks, shown->data, shown->size, &added);
        rivals[i] = added ? i : latest[look];
        if (!added && rivals[latest[look]] == latest[look])
            rivals[latest[look]] = i;
        latest[look] = i;
    }
    return rivals;
}

static void number_lookalikes(const struct fitter *fitter, struct short_names *names)
{
    CLEANUP(intern_deinit) struct intern looks = {0};
    AUTO_FREE size_t *rivals = find_rivals(names, &looks);
    size_t number = 0;
    for (size_t i = 0; i < names->list.count; i++) {
        struct buffer *shown = &names->list.items[i].shown;
        for (bool is_unique = rivals[i] == i; !is_unique;) {
            AUTO_FREE char *tag = xasprintf(" #%zu", ++number);
            terminal_cut(fitter->terminal, shown, fitter->width - strlen(tag));
            buffer_append_text(shown, tag);
            intern_add(&looks, shown->data, shown->size, &is_unique);
        }
    }
}

void short_names_fit(struct short_names *names, const struct terminal *terminal, size_t width)
{
    struct fitter fitter = {.terminal = terminal, .width = width};
    struct short_name *list = names->list.items;
    for (size_t i = 0; i < names->list.count; i++) {
        struct word words[MAX_WORDS];
        for (size_t count = split_words(list[i].compact, words); count > 0; count--)
            ++*users_of(&fitter, list[i].compact, &words[count - 1]);
        ++*instances_of(&fitter, list[i].compact);
    }
    for (size_t i = 0; i < names->list.count; i++)
        shorten(&fitter, &list[i]);

    CLEANUP(intern_deinit) struct intern looks = {0};
    AUTO_FREE size_t *rivals = find_rivals(names, &looks);
    for (size_t i = 0; i < names->list.count; i++)
        if (rivals[i] != i)
            show_difference(&fitter, &list[i], &list[rivals[i]]);
    number_lookalikes(&fitter, names);
    intern_deinit(&fitter.words);
    free(fitter.users.items);
}
