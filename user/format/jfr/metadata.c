#include "format/jfr/metadata.h"

#include <stdlib.h>

#include "base/utf8.h"

/* The types are a tree of elements with attributes, whose words are numbered in a table. */
struct metadata {
    jfr_bytes tree;
    GROWING(const char *) words;
    struct arena *arena;
    unsigned kinds_missing;
};

static void put_word(struct metadata *metadata, const char *word)
{
    size_t index = 0;

    while (index < metadata->words.count && !same_text(metadata->words.items[index], word))
        index++;
    if (index == metadata->words.count)
        *APPEND(metadata->words) = word;
    jfr_put_number(&metadata->tree, index);
}

/* `attributes` holds keys and values in turn, up to the first NULL value. Children follow. */
static void put_element(struct metadata *metadata, const char *name, size_t children,
                        const char *const *attributes)
{
    size_t count = 0;

    while (attributes[2 * count + 1])
        count++;
    put_word(metadata, name);
    jfr_put_number(&metadata->tree, count);
    for (size_t i = 0; i < 2 * count; i++)
        put_word(metadata, attributes[i]);
    jfr_put_number(&metadata->tree, children);
}

#define ELEMENT(metadata, name, children, ...)                                                     \
    put_element(metadata, name, children, (const char *const[]){__VA_ARGS__, NULL, NULL})

static const char *id_text(struct metadata *metadata, size_t id)
{
    return arena_printf(metadata->arena, "%zu", id);
}

static void annotate(struct metadata *metadata, enum jfr_class annotation, const char *value)
{
    ELEMENT(metadata, "annotation", 0, "class", id_text(metadata, annotation), "value", value);
}

/* How a kind of field is declared. */
struct form {
    enum jfr_class type, annotation;
    const char *unit;
    bool is_unsigned;
};

static const struct form forms[] = {
    [JFR_BOOLEAN] = {CLASS_BOOLEAN, 0, NULL, false},
    [JFR_INT] = {CLASS_INT, 0, NULL, false},
    [JFR_LONG] = {CLASS_LONG, 0, NULL, false},
    [JFR_TEXT] = {CLASS_STRING, 0, NULL, false},
    [JFR_THREAD] = {CLASS_THREAD, 0, NULL, false},
    [JFR_CALLER] = {CLASS_THREAD, CLASS_TRANSITION_FROM, NULL, false},
    [JFR_GC_ID] = {CLASS_INT, CLASS_GC_ID, NULL, true},
    [JFR_SAFEPOINT_ID] = {CLASS_LONG, CLASS_SAFEPOINT_ID, NULL, true},
    [JFR_TIMESTAMP] = {CLASS_LONG, CLASS_TIMESTAMP, "TICKS", false},
    [JFR_DURATION] = {CLASS_LONG, CLASS_TIMESPAN, "TICKS", false},
    [JFR_PAUSE_TIME] = {CLASS_LONG, CLASS_TIMESPAN, "TICKS", true},
    [JFR_CPU_TIME] = {CLASS_LONG, CLASS_TIMESPAN, "NANOSECONDS", true},
    [JFR_TIMESPAN] = {CLASS_LONG, CLASS_TIMESPAN, "NANOSECONDS", false},
    [JFR_HEAP_USED] = {CLASS_LONG, CLASS_DATA_AMOUNT, "BYTES", true},
    [JFR_SPACE_SIZE] = {CLASS_LONG, CLASS_DATA_AMOUNT, "BYTES", true},
    [JFR_SPACE] = {CLASS_SPACE, 0, NULL, false},
    [JFR_PERCENTAGE] = {CLASS_FLOAT, CLASS_PERCENTAGE, NULL, false},
    [JFR_SIZE] = {CLASS_DOUBLE, CLASS_DATA_AMOUNT, "BYTES", false},
    [JFR_COUNT] = {CLASS_DOUBLE, 0, NULL, false},
};

static void declare_field(struct metadata *metadata, const struct jfr_field *field)
{
    const struct form *form = &forms[field->kind];
    /* `jfr print` takes a missing value that is unsigned for a huge one. */
    bool is_unsigned = form->is_unsigned && !(metadata->kinds_missing & 1U << field->kind);

    ELEMENT(metadata, "field", (size_t)1 + is_unsigned + (form->annotation != 0), "name",
            field->name, "class", id_text(metadata, form->type), "constantPool",
            form->type == CLASS_THREAD ? "true" : NULL);
    annotate(metadata, CLASS_LABEL, field->label);
    if (is_unsigned)
        annotate(metadata, CLASS_UNSIGNED, NULL);
    if (form->annotation)
        annotate(metadata, form->annotation, form->unit);
}

static void declare_class(struct metadata *metadata, const char *name, size_t id,
                          const char *parent, size_t children)
{
    ELEMENT(metadata, "class", children, "name", name, "id", id_text(metadata, id), "superType",
            parent);
}

static void declare_annotations(struct metadata *metadata)
{
    static const struct {
        enum jfr_class id, sort;
        const char *name;
        bool has_value;
    } annotations[] = {
        {CLASS_LABEL, 0, "jdk.jfr.Label", true},
        {CLASS_CATEGORY, 0, "jdk.jfr.Category", true},
        {CLASS_CONTENT_TYPE, 0, "jdk.jfr.ContentType", false},
        {CLASS_RELATIONAL, 0, "jdk.jfr.Relational", false},
        {CLASS_TRANSITION_FROM, 0, "jdk.jfr.TransitionFrom", false},
        {CLASS_TIMESPAN, CLASS_CONTENT_TYPE, "jdk.jfr.Timespan", true},
        {CLASS_TIMESTAMP, CLASS_CONTENT_TYPE, "jdk.jfr.Timestamp", true},
        {CLASS_DATA_AMOUNT, CLASS_CONTENT_TYPE, "jdk.jfr.DataAmount", true},
        {CLASS_PERCENTAGE, CLASS_CONTENT_TYPE, "jdk.jfr.Percentage", false},
        {CLASS_UNSIGNED, CLASS_CONTENT_TYPE, "jdk.jfr.Unsigned", false},
        {CLASS_GC_ID, CLASS_RELATIONAL, "jdk.types.GcId", false},
        {CLASS_SAFEPOINT_ID, CLASS_RELATIONAL, "jdk.types.SafepointId", false},
    };

    _Static_assert(COUNT_OF(annotations) == END_OF_CLASSES - CLASS_LABEL, "one for each id");
    for (size_t i = 0; i < COUNT_OF(annotations); i++) {
        declare_class(metadata, annotations[i].name, annotations[i].id,
                      "java.lang.annotation.Annotation",
                      (size_t)annotations[i].has_value + (annotations[i].sort != 0));
        if (annotations[i].has_value)
            ELEMENT(metadata, "field", 0, "name", "value", "class", id_text(metadata, CLASS_STRING),
                    "dimension", annotations[i].id == CLASS_CATEGORY ? "1" : NULL);
        if (annotations[i].sort)
            annotate(metadata, annotations[i].sort, NULL);
    }
}

/* One class for each id from CLASS_BOOLEAN to CLASS_SPACE. */
static void declare_values(struct metadata *metadata)
{
    static const char *const primitives[] = {"boolean", "int",    "long",
                                             "float",   "double", "java.lang.String"};
    static const struct jfr_field thread[] = {{"osName", "OS Thread Name", JFR_TEXT},
                                              {"osThreadId", "OS Thread Id", JFR_LONG},
                                              {"javaName", "Java Thread Name", JFR_TEXT},
                                              {"javaThreadId", "Java Thread Id", JFR_LONG}};

    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        declare_class(metadata, primitives[i], CLASS_BOOLEAN + i, NULL, 0);
    declare_class(metadata, "jdk.types.ThreadGroup", CLASS_THREAD_GROUP, NULL, 1);
    declare_field(metadata, &(struct jfr_field){"name", "Name", JFR_TEXT});
    declare_class(metadata, "java.lang.Thread", CLASS_THREAD, NULL, COUNT_OF(thread) + 1);
    for (size_t i = 0; i < COUNT_OF(thread); i++)
        declare_field(metadata, &thread[i]);
    ELEMENT(metadata, "field", 0, "name", "group", "class", id_text(metadata, CLASS_THREAD_GROUP),
            "constantPool", "true");
    declare_class(metadata, "jdk.types.VirtualSpace", CLASS_SPACE, NULL, 2);
    declare_field(metadata, &(struct jfr_field){"committedSize", "Committed Size", JFR_SPACE_SIZE});
    declare_field(metadata, &(struct jfr_field){"reservedSize", "Reserved Size", JFR_SPACE_SIZE});
}

static void declare_event(struct metadata *metadata, const struct jfr_type *type, size_t id)
{
    size_t fields = 0;

    while (type->fields[fields].name)
        fields++;
    declare_class(metadata, type->name, id, "jdk.jfr.Event", fields + 3 + !type->is_instant);
    annotate(metadata, CLASS_LABEL, type->label);
    ELEMENT(metadata, "annotation", 0, "class", id_text(metadata, CLASS_CATEGORY), "value-0",
            type->category[0], "value-1", type->category[1], "value-2", type->category[2]);
    declare_field(metadata, &(struct jfr_field){"startTime", "Start Time", JFR_TIMESTAMP});
    if (!type->is_instant)
        declare_field(metadata, &(struct jfr_field){"duration", "Duration", JFR_DURATION});
    for (size_t i = 0; i < fields; i++)
        declare_field(metadata, &type->fields[i]);
}

void jfr_put_metadata(jfr_bytes *into, const struct jfr_type *types, unsigned kinds_missing,
                      int64_t time_ns, struct arena *arena)
{
    struct metadata metadata = {.arena = arena, .kinds_missing = kinds_missing};
    size_t events = 0;

    while (types[events].name)
        events++;
    ELEMENT(&metadata, "root", 2, NULL);
    ELEMENT(&metadata, "metadata", END_OF_CLASSES - CLASS_BOOLEAN + events, NULL);
    declare_annotations(&metadata);
    declare_values(&metadata);
    for (size_t i = 0; i < events; i++)
        declare_event(&metadata, &types[i], FIRST_EVENT_CLASS + i);
    ELEMENT(&metadata, "region", 0, "locale", "en", "gmtOffset", "0");
    size_t start = jfr_start_event(into, METADATA_EVENT, time_ns);

    jfr_put_number(into, 0);                 /* its duration */
    jfr_put_number(into, kinds_missing + 1); /* its version: a reader keeps the last if equal */
    jfr_put_number(into, metadata.words.count);
    LIST_EACH (word, metadata.words)
        jfr_put_text(into, *word);
    jfr_put_bytes(into, metadata.tree.items, metadata.tree.count);
    jfr_end_event(into, start);
    free(metadata.tree.items);
    free(metadata.words.items);
}
