/* A libjvm.so: its symbols and notes, and the probes that are planned from them. */
#include "fuzz.h"
#include "jvm/gc_causes.h"
#include "jvm/layout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct failure failure;
    int fd = as_file(data, size, 0);
    struct libjvm *library = libjvm_read(fd, &failure);
    struct libjvm_file file = {library, fd};

    is_native_image(as_file(data, size, 0));
    if (!library)
        return close(fd);
    struct jvm *jvm = must_alloc(sizeof(*jvm));

    *jvm = (struct jvm){
        .process.directory = -1, .library_handle = -1, .library = library, .vm = unknown_vm("", 0)};
    libjvm_add_debug_file(library, as_file(data, size, 0));
    jvm->threads = threads_new((struct thread_sources){&jvm->process, &jvm->vm, library, 0}, 1);
    jvm->gc_causes = read_gc_causes(file, &jvm->arena);
    LIST_EACH (cause, jvm->gc_causes)
        require_text(*cause);
    plan_layout(jvm, file, &(struct jvm_options){.detail = true}, &failure);
    for (size_t i = 0; i < jvm->site_count; i++)
        require(libjvm_region(library, jvm->layout.sites[i].address)->executable);
    jvm_free(jvm);
    libjvm_free(library);
    return close(fd);
}
