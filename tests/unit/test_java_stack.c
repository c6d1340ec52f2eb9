/* What real JVMs cannot be made to do on cue: change under a stack that has been copied. */
#include <stdio.h>

#include "model/java_frames.h"
#include "model_jvm.h"
#include "unit.h"

static struct arena arena;

static const char *decoded(struct model_jvm *model)
{
    text_list frames = model_jvm_decode(model, &arena);
    const char *line = "";

    LIST_EACH (frame, frames)
        line = arena_printf(&arena, "%s%s ", line, *frame + strlen("App."));
    model_jvm_free(model);
    return line;
}

#define AFTER(change, expected)                                                                    \
    do {                                                                                           \
        struct model_jvm *model = model_jvm_new();                                                 \
        change;                                                                                    \
        assert_string_equal(decoded(model), expected);                                             \
    } while (0)

TEST(a_sound_stack_is_whole_also_when_deoptimised)
{
    AFTER((void)0, "inner outer run main ");
    AFTER(model->stack.words[POLL_RETURN] = in_memory(AT_COMPILED + 1) + 200,
          "inner outer run main ");
    AFTER(model->memory[AT_METHODS + 5] = 1 << 12, "outer run main "); /* hidden */
}

TEST(a_frame_in_doubt_ends_the_stack)
{
    AFTER(model->memory[AT_COMPILED] = 0, "");                   /* the code was freed */
    AFTER(model->memory[AT_COMPILED + 11] = 9, "");              /* other code has no call there */
    AFTER(model->memory[AT_COMPILED + 3] = model_method(3), ""); /* or is another method's */
    AFTER(model->stack.words[RUN_FP - 3] = model_method(3), "inner outer ");
    AFTER(model->stack.words[WRAPPER] = MODEL_SP, "inner outer run "); /* a loop */
    AFTER(model->stack.bytes = 0, "");
    AFTER(model->stack.bytes = (MAIN_FP - 4) * 8, "inner outer run ");
}

TEST(the_telling_frame_is_the_programs_own)
{
    const char *frames[] = {"java.lang.Runtime.gc", "java.lang.System.gc",
                            "sun.rmi.transport.GC$Daemon.run", "javafx.Mine.run"};

    assert_string_equal(telling_frame((text_list){frames, 4}), frames[3]);
    assert_string_equal(telling_frame((text_list){frames, 3}), frames[2]);
    assert_null(telling_frame((text_list){frames, 2}));
}

RUN_TESTS(CASE(a_sound_stack_is_whole_also_when_deoptimised), CASE(a_frame_in_doubt_ends_the_stack),
          CASE(the_telling_frame_is_the_programs_own))
