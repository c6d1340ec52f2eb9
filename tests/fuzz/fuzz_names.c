/* A name in the kubelet's directories, a container engine's file, a query, and a Host header. */
#include "discover/engines.h"
#include "discover/kubelet.h"
#include "fuzz.h"
#include "model/place.h"
#include "serve/address.h"
#include "serve/query.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define UID "1f3c5a7e-1111-2222-3333-444455556666"

/* Alerts put names into commands. */
static void require_harmless(const char *name)
{
    require(!name || !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                        "0123456789_.-/")]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct place place = {.container_id = ID, .pod_uid = UID};
    struct arena arena = {0};
    struct failure failure;
    struct history_query query;

    name_by_container_log(text, &place, &arena);
    name_by_pod_directory(text, &place, &arena);
    require_harmless(place.names.k8s_namespace);
    require_harmless(place.names.k8s_pod);
    require_harmless(place.names.container_name);
    require_harmless(name_in_docker_config(as_file(data, size, 0), &arena));
    require_harmless(name_in_podman_list(as_file(data, size, 0), ID, &arena));
    if (parse_query(text, &query, &failure)) {
        require_text(query.unit);
        place_is_called(&place, query.container);
    }
    names_loopback(text);
    arena_free(&arena);
    free(text);
    return 0;
}
