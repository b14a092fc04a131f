# shellcheck shell=bash
# Bash completion for kprf. The report's own completion lies beside this file once it is installed.

# Completes what follows the first N words, as a command line of its own.
_kprf_hand_over() {
    local COMP_WORDS=("${COMP_WORDS[@]:$1}") COMP_CWORD=$((COMP_CWORD - $1))
    # shellcheck source=/dev/null
    declare -F _kprf_report >/dev/null || . "${BASH_SOURCE[0]%/*}/kprf-report"
    _kprf_report
}

# Sets `choices` and `files`, for the word after `before`.
_kprf_run() {
    local i takes_value='^(-o|--[a-z-]+)$' takes_none='^--(quiet|alloc|waits|no-waits|help)$'
    # Past the program's name, the words are the program's.
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} = = ]]; then
            ((i++))
        elif [[ ${COMP_WORDS[i]} != -* ]]; then
            files=-f
            return
        elif [[ ${COMP_WORDS[i]} =~ $takes_value && ! ${COMP_WORDS[i]} =~ $takes_none &&
            ${COMP_WORDS[i + 1]} != = ]]; then
            ((i++))
        fi
    done
    case $before in
    -o | --output) files=-d ;;
    --file | --exclude-file) files=-f ;;
    --mode) choices='light exact auto count off' ;;
    --start) choices='running paused' ;;
    --clock) choices='auto counter monotonic' ;;
    --patch) choices='auto never' ;;
    *)
        if [[ $before =~ $takes_value && ! $before =~ $takes_none ]]; then
            return
        elif [[ $word = -* ]]; then
            choices=$("${COMP_WORDS[0]}" run --help | grep -oE -- ' --[a-z-]+')
        else
            files=-c
        fi
        ;;
    esac
}

_kprf() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices='' files=''

    # Bash splits --option=value into three words.
    if [ "$word" = = ]; then
        word=
    elif [ "$before" = = ]; then
        before=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    case $COMP_CWORD:${COMP_WORDS[1]} in
    1:*) choices='run report cc start stop reset window --help --version' ;;
    *:report)
        _kprf_hand_over 1
        return
        ;;
    *:run) _kprf_run ;;
    2:cc) files=-c ;;
    *:cc) files=-f ;;
    2:start | 2:stop | 2:reset | 2:window) choices=$(cd /proc && echo [0-9]*) ;;
    *:window) if [[ $before = -o || $before = --output ]]; then files=-f; else choices=-o; fi ;;
    esac

    mapfile -t COMPREPLY < <(
        compgen -W "$choices" -- "$word"
        [ -z "$files" ] || compgen "$files" -- "$word"
    )
    [ -z "$files" ] || compopt -o filenames 2>/dev/null || true
}

complete -F _kprf kprf
