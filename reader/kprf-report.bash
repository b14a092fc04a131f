# shellcheck shell=bash
# Bash completion for kprf-report.

_kprf_report() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices='' files=''
    local views='flat tree callers threads processes modules lines source alloc stats info top suggest
        waits slow diff merge'
    local options='--format --output --pid --sort --reverse --columns --limit --depth --min-share
        --name --module --thread --metric --raw --full-names --kind --through --by-path
        --fail-above --interval --batch --iterations --idle --no-children --inline --no-inline --source --source-map
        --debug-dir --debuginfod --color --width --help --version'

    # Bash splits --option=value into three words.
    if [ "$word" = = ]; then
        word=
    elif [ "$before" = = ]; then
        before=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    case $before in
    -f | --format) choices='text csv json html folded pprof callgrind trace prometheus' ;;
    -m | --metric) choices='time calls cpu alloc_count alloc_bytes peak_bytes leaked_bytes' ;;
    -s | --sort) choices='self total calls mean min max p50 p90 p99 cpu alloc_bytes name' ;;
    -c | --columns) choices=all ;;
    -p | --pid) choices=$(cd /proc && echo [0-9]*) ;;
    --color) choices='auto always never' ;;
    --debug-dir | --source-map) files=-d ;;
    -o | --output) files=-f ;;
    callers | source | -[dntw] | --limit | --depth | --min-share | --name | --module | --thread) ;;
    --kind | --through | --fail-above | --interval | --iterations | --width) ;;
    *)
        if [[ $word = -* ]]; then
            choices=$options
        else
            files=-f
            [ "$COMP_CWORD" != 1 ] || choices=$views
        fi
        ;;
    esac

    mapfile -t COMPREPLY < <(
        compgen -W "$choices" -- "$word"
        [ -z "$files" ] || compgen "$files" -- "$word"
    )
    [ -z "$files" ] || compopt -o filenames
}

complete -F _kprf_report kprf-report
