/*
 * Thousands of addresses share a few hundred rules, so a slot of the cache is one word: an address
 * and a rule's id. Readers therefore need no lock, and a lookup touches one cache line. When a line
 * is full, an address loses its slot and is decoded again if it comes back.
 *
 * A thread looks up only code that is on its own stack, which cannot be unloaded meanwhile. So it
 * is enough that the cache is emptied between an unload and the next walk.
 */
#include "agent/stack/rules.h"

#include <pthread.h>
#include <stdatomic.h>

#include "agent/stack/modules.h"
#include "base/hash.h"
#include "base/intern.h"

enum {
    SLOT_BITS = 14,
    SLOTS_PER_LINE = MACHINE_CACHE_LINE / sizeof(uint64_t),
    ID_BITS = 64 - MACHINE_ADDRESS_BITS,
    /* rules[0] stays zero. It also stands in when memory runs out. */
    NO_MODULE_ID = 0,
};

struct rule rules[UINT16_MAX + 1];

/* Written under the lock. A slot's release store publishes its rule and its module. */
static _Alignas(MACHINE_CACHE_LINE) _Atomic uint64_t slots[1 << SLOT_BITS];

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
    uint32_t evictions;
    struct intern rule_ids, rows;
    struct cfi_interpreter interpreter;
} locked;

static void forget_addresses(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(slots); i++)
        atomic_store_explicit(&slots[i], 0, memory_order_relaxed);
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
            forget_addresses();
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

/* The slots of an address, in the order of search: all of one line, from a home in it. */
static _Atomic uint64_t *slot_of(uint64_t address, size_t probe)
{
    return &slots[(hash_mix(0, address) >> (64 - SLOT_BITS)) ^ probe];
}

static void remember(uint64_t address, uint16_t id)
{
    size_t probe = 0;
    while (probe < SLOTS_PER_LINE && *slot_of(address, probe) != 0 &&
           *slot_of(address, probe) >> ID_BITS != address)
        probe++;
    if (probe == SLOTS_PER_LINE)
        probe = locked.evictions++ % SLOTS_PER_LINE;
    atomic_store_explicit(slot_of(address, probe), address << ID_BITS | id, memory_order_release);
}

static __attribute__((noinline, cold)) uint16_t learn(uint64_t address)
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

uint16_t rules_find(uint64_t address)
{
    for (size_t probe = 0; probe < SLOTS_PER_LINE; probe++) {
        uint64_t slot = atomic_load_explicit(slot_of(address, probe), memory_order_acquire);
        if (LIKELY(slot >> ID_BITS == address))
            return (uint16_t)slot;
    }
    return learn(address);
}
