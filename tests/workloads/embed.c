/* Embeds a JVM in whatever loads it, as a program that is not Java's launcher would. */
#include <dlfcn.h>
#include <jni.h>

void collect_in_new_jvm(const char *libjvm);

void collect_in_new_jvm(const char *libjvm)
{
    static JNIEnv *java;

    if (!java) {
        jint (*create)(JavaVM **, JNIEnv **, void *) =
            dlsym(dlopen(libjvm, RTLD_NOW), "JNI_CreateJavaVM");
        JavaVM *vm;

        create(&vm, &java, &(JavaVMInitArgs){.version = JNI_VERSION_1_8});
    }
    jclass system = (*java)->FindClass(java, "java/lang/System");

    (*java)->CallStaticVoidMethod(java, system,
                                  (*java)->GetStaticMethodID(java, system, "gc", "()V"));
}
