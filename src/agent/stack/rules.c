/*
 * Thousands of addresses share a few hundred rules, so an entry of the cache is one word: an
 * address and a rule's id. A reader compares the address, and so needs no lock.
 *
 * Entries lie in the order in which they were first seen. Most functions have one caller that
 * matters, so the next frame's entry is usually the next word, and a stack touches few cache lines.
 * A hash table of positions serves when it is not.
 *
 * A thread looks up only code that cannot be unloaded meanwhile: it is on the thread's own stack,
 * or held (hold.h). So it is enough that the cache is emptied between an unload and the next walk.
 */
#include "agent/stack/rules.h"

#include <pthread.h>
#include <stdatomic.h>

#include "agent/stack/modules.h"
#include "base/hash.h"
#include "base/intern.h"

enum {
    /* One more, and the cache starts again. PyTorch training uses about a thousand. */
    MAX_ENTRIES = 16 * 1024,
    SLOT_COUNT = 2 * MAX_ENTRIES,
    ID_BITS = 64 - MACHINE_ADDRESS_BITS,
    /* rules[0] stays zero. It also stands in when memory runs out. */
    NO_MODULE_ID = 0,
};

struct rule rules[UINT16_MAX + 1];

/*
 * Written under the lock. An entry's release store publishes its rule and its module. Positions
 * count from 1, and a zero follows the last entry.
 */
static _Atomic uint64_t entries[MAX_ENTRIES + 2];
static _Atomic uint16_t slots[SLOT_COUNT];

/* Written under the lock. The release store of `changes` publishes an emptied cache. */
static struct {
    _Atomic uint64_t changes;
    _Atomic uint32_t generation;
} current;

/* The lock is taken after the loader's, and before the one of the definitions. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    uint64_t unloads;
    /* Whether an address is cached as in no module, which any load may make untrue. */
    bool has_strays;
    uint32_t entry_count;
    struct intern rule_ids, rows;
    struct cfi_interpreter interpreter;
} locked;

static void empty_cache(void)
{
    for (; locked.entry_count > 0; locked.entry_count--)
        atomic_store_explicit(&entries[locked.entry_count], 0, memory_order_relaxed);
    for (size_t i = 0; i < ARRAY_LENGTH(slots); i++)
        atomic_store_explicit(&slots[i], 0, memory_order_relaxed);
}

static void begin_generation(void)
{
    empty_cache();
    modules_forget();
    locked.has_strays = false;
    current.generation++;
}

uint32_t rules_refresh(void)
{
    struct loader_stamp stamp = loader_stamp();
    if (UNLIKELY(stamp.changes != atomic_load_explicit(&current.changes, memory_order_acquire))) {
        pthread_mutex_lock(&lock);
        if (stamp.changes != current.changes &&
            (stamp.unloads != locked.unloads || locked.has_strays))
            begin_generation();
        locked.unloads = stamp.unloads;
        atomic_store_explicit(&current.changes, stamp.changes, memory_order_release);
        pthread_mutex_unlock(&lock);
    }
    return atomic_load_explicit(&current.generation, memory_order_relaxed);
}

static bool shorten_cfa(const struct cfi_row *row, struct rule *rule)
{
    rule->cfa_offset = (int32_t)row->cfa_offset;
    if (row->cfa.recipe != CFI_IN_REGISTER || (uint64_t)rule->cfa_offset != row->cfa_offset)
        return false;
    if (row->cfa.operand == MACHINE_SP) {
        rule->kind = RULE_FROM_SP;
        return true;
    }
    rule->kind = RULE_FROM_PRESERVED;
    while (rule->base < MACHINE_PRESERVED_COUNT &&
           machine_preserved[rule->base] != row->cfa.operand)
        rule->base++;
    return rule->base < MACHINE_PRESERVED_COUNT;
}

static bool shorten_saved(const struct cfi_column *column, int8_t *words)
{
    *words = (int8_t)(column->operand / sizeof(uint64_t));
    return column->recipe == CFI_UNCHANGED ||
           (column->recipe == CFI_AT_OFFSET && *words != 0 &&
            (uint64_t)*words * sizeof(uint64_t) == column->operand);
}

/* False if the row needs RULE_GENERAL. */
static bool shorten(const struct cfi_row *row, struct rule *rule)
{
    const struct cfi_column *pc = &row->columns[MACHINE_PC];
    if (row->is_signal_frame || row->columns[MACHINE_SP].recipe != CFI_UNCHANGED ||
        pc->recipe != CFI_AT_OFFSET || pc->operand != (uint64_t)MACHINE_RETURN_OFFSET)
        return false;
    for (size_t i = 0; i < MACHINE_PRESERVED_COUNT; i++) {
        if (!shorten_saved(&row->columns[machine_preserved[i]], &rule->saved[i]))
            return false;
    }
    return shorten_cfa(row, rule);
}

/* Starts from the larger member of the union, so that equal rules have equal bytes. */
static struct rule rule_of(enum rule_kind kind, const struct cfi_row *row)
{
    return (struct rule){.kind = kind, .row = row};
}

static struct rule decode(const struct loaded_object *object, uint64_t address)
{
    struct frame_description description;
    const struct cfi_row *row = NULL;
    if (eh_frame_find(object, address, &description))
        row = cfi_find_row(&locked.interpreter, &description, address);
    if (!row)
        return rule_of(RULE_UNKNOWN, NULL);
    if (row->columns[MACHINE_PC].recipe == CFI_UNDEFINED)
        return rule_of(RULE_OUTERMOST, NULL);

    struct rule rule = rule_of(RULE_UNKNOWN, NULL);
    if (shorten(row, &rule))
        return rule;
    uint32_t id = intern_try_add(&locked.rows, row, sizeof(*row), NULL);
    return id ? rule_of(RULE_GENERAL, intern_get(&locked.rows, id, NULL))
              : rule_of(RULE_UNKNOWN, NULL);
}

static uint16_t id_of(struct rule rule)
{
    if (locked.rule_ids.count == UINT16_MAX)
        return (uint16_t)intern_find(&locked.rule_ids, &rule, sizeof(rule));
    bool added = false;
    uint32_t id = intern_try_add(&locked.rule_ids, &rule, sizeof(rule), &added);
    if (id && added)
        rules[id] = rule;
    return (uint16_t)id;
}

static size_t home_of(uint64_t address)
{
    return hash_mix(0, address) % SLOT_COUNT;
}

static void remember(uint64_t address, uint16_t id)
{
    if (locked.entry_count == MAX_ENTRIES)
        empty_cache();
    uint16_t position = (uint16_t)++locked.entry_count;
    atomic_store_explicit(&entries[position], address << ID_BITS | id, memory_order_release);
    size_t slot = home_of(address);
    while (slots[slot] != 0)
        slot = (slot + 1) % SLOT_COUNT;
    atomic_store_explicit(&slots[slot], position, memory_order_release);
}

static COLD uint16_t learn(uint64_t address)
{
    if (address >> MACHINE_ADDRESS_BITS)
        return NO_MODULE_ID;
    struct loaded_object object;
    bool is_loaded = loader_find(address, &object);

    pthread_mutex_lock(&lock);
    uint16_t id = is_loaded ? id_of(decode(&object, address)) : NO_MODULE_ID;
    locked.has_strays |= !is_loaded;
    if (!is_loaded || (id != NO_MODULE_ID && modules_define(&object)))
        remember(address, id);
    pthread_mutex_unlock(&lock);
    return id;
}

uint16_t rules_find(uint64_t address, uint32_t *hint)
{
    uint32_t position = *hint + 1;
    for (size_t slot = home_of(address); position != 0; slot = (slot + 1) % SLOT_COUNT) {
        uint64_t entry = atomic_load_explicit(&entries[position], memory_order_acquire);
        if (entry >> ID_BITS == address && entry != 0) {
            *hint = position;
            return (uint16_t)entry;
        }
        position = atomic_load_explicit(&slots[slot], memory_order_acquire);
    }
    *hint = 0;
    return learn(address);
}
