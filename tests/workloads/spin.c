/* Native code that neither sleeps nor enters the kernel. */
#include <jni.h>
#include <time.h>

static long now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

JNIEXPORT void JNICALL Java_Stragglers_spin(JNIEnv *env, jclass class, jint milliseconds)
{
    (void)env, (void)class;
    for (long end = now_ms() + milliseconds; now_ms() < end;)
        ;
}
