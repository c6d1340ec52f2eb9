# Bash completion for gcbpf.
# shellcheck shell=bash

_gcbpf() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} words i
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            declare -F _command_offset >/dev/null && _command_offset $((i + 1))
            return
        fi
    done
    case $before in
    -p | --pid) words=$(grep -ls '/libjvm\.so' /proc/[0-9]*/maps | cut -d/ -f3; pgrep -x java) ;;
    --hooks) words="auto usdt symbols" ;;
    --format) words="text json html perfetto jfr folded" ;;
    -o | --output | --debug-dir | --kubelet-logs) return ;;
    *)
        if [[ $word == -* ]]; then
            words=$(command "$1" --help | grep -o -- '--[a-z][a-z-]*')
        elif ((COMP_CWORD == 1)); then
            words="list doctor serve report diff"
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word" | sort -u)
}

complete -o default -F _gcbpf gcbpf
