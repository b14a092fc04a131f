# shellcheck shell=bash
# Bash completion for kprf. The report's own completion lies beside this file once it is installed.

# Completes what follows the first N words, as a command line of its own.
_kprf_hand_over() {
    local COMP_WORDS=("${COMP_WORDS[@]:$1}") COMP_CWORD=$((COMP_CWORD - $1))
    # shellcheck source=/dev/null
    declare -F _kprf_report >/dev/null || . "${BASH_SOURCE[0]%/*}/kprf-report"
    _kprf_report
}

# Prints what the option $1 takes, as the command's `help` shows it: nothing, a name or a|b|c.
_kprf_argument_of() {
    [[ $1 != -* ]] || sed -nE "s/^  (-., )?$1(, --[a-z-]+)? ([^ ]+).*/\\3/p" <<<"$help"
}

# Sets `choices` and `files` for the word after `before`, from the command's own help.
_kprf_command() {
    local help i argument
    help=$("${COMP_WORDS[0]}" "${COMP_WORDS[1]}" --help 2>/dev/null)
    # Past the program's name, the words are the program's.
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} = = ]]; then
            ((i++))
        elif [[ ${COMP_WORDS[i]} != -* && ${COMP_WORDS[1]} = run ]]; then
            files=-f
            return
        elif [[ $(_kprf_argument_of "${COMP_WORDS[i]}") && ${COMP_WORDS[i + 1]} != = ]]; then
            ((i++))
        fi
    done
    argument=$(_kprf_argument_of "$before")
    case $argument:$word:${COMP_WORDS[1]} in
    DIRECTORY:*) files=-d ;;
    FILE:* | PATTERN:*) files=-f ;;
    :-*) choices=$(grep -oE -- ' --[a-z-]+' <<<"$help") ;;
    :*:run) files=-c ;;
    :*) choices=$(cd /proc && echo [0-9]*) ;;
    *) [[ $argument != *'|'* ]] || choices=${argument//|/ } ;;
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
    1:*) choices="--help --version $("${COMP_WORDS[0]}" --help | sed -nE '/^Examples/q; s/^  ([a-z]+) .*/\1/p')" ;;
    *:report)
        _kprf_hand_over 1
        return
        ;;
    2:cc) files=-c ;;
    *:cc) files=-f ;;
    *) _kprf_command ;;
    esac

    mapfile -t COMPREPLY < <(
        compgen -W "$choices" -- "$word"
        [ -z "$files" ] || compgen "$files" -- "$word"
    )
    [ -z "$files" ] || compopt -o filenames 2>/dev/null || true
}

complete -F _kprf kprf
