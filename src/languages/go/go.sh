# shellcheck shell=sh
# Stands first on PATH as `go`. It has `go run` and `go test` build their temporary binaries for a debugger, and leaves
# every command that keeps a binary as it was typed.
#
# MCP_DEBUGGER_GO is the real go, where that is not the next on PATH. MCP_DEBUGGER_GO_OBSERVE is `tests` while tests are
# observed, and `counters` if their lines are too. MCP_DEBUGGER_GO_COUNTERS tells the server that the counters are ours.

here=${0%/*}
path=:$PATH:
while [ "${path#*":$here:"}" != "$path" ]; do
    path=${path%%":$here:"*}:${path#*":$here:"}
done
path=${path#:}
PATH=${path%:}
real_go=${MCP_DEBUGGER_GO:-go}
observe=${MCP_DEBUGGER_GO_OBSERVE:-}
unset MCP_DEBUGGER_GO MCP_DEBUGGER_GO_OBSERVE

# Whether this flag of `go run` or `go test` may have its value in the next word.
takes_value() {
    case ${1#-} in
    C | asmflags | buildmode | compiler | covermode | coverpkg | exec | gccgoflags | gcflags | installsuffix) ;;
    ldflags | mod | modfile | overlay | p | pgo | pkgdir | tags | timeout | toolexec) ;;
    *) return 1 ;;
    esac
}

# Reads the command up to the program's own arguments, whose number is then `theirs`. Fails for one to leave as it is.
survey() {
    verb='' folder='' files=''
    while [ $# -gt 0 ]; do
        word=$1
        case $word in --?*) word=${word#-} ;; esac
        case $verb:$word in
        *:-C) folder=${2:-} ;;
        *:-C=*) folder=${word#*=} ;;
        :run | :test) verb=$word ;;
        :*) return 1 ;;
        *:-cover*) [ -z "$observe" ] || observe=tests ;;
        test:-args | test:--) break ;;
        test:-[co] | test:-[co]=* | test:-fuzz | test:-fuzz=*) return 1 ;;
        test:-cpuprofile* | test:-memprofile* | test:-blockprofile* | test:-mutexprofile*) return 1 ;;
        *:-*) ;;
        run:*@*) return 1 ;;
        run:*.go) files=,command-line-arguments && break ;;
        test:*.go) files=,command-line-arguments ;;
        run:*) break ;;
        esac
        if takes_value "$word"; then
            [ $# -gt 1 ] || return 1
            shift
        fi
        shift
    done
    theirs=$#
    [ -n "$verb" ]
}

survey "$@" || exec "$real_go" "$@"

# A flag on the command line replaces the same one in GOFLAGS, so ours repeat what that has.
gcflags='' ldflags='' timeout='' count=-count=1
set -f
for word in $("$real_go" env GOFLAGS); do
    case $word in
    -gcflags=all=*) gcflags=${word#*=all=} ;;
    -ldflags=*) ldflags=${word#*=} ;;
    -timeout=*) timeout=${word#*=} ;;
    -count=*) count=$word ;;
    -cover*) [ -z "$observe" ] || observe=tests ;;
    esac
done
# The go tool compiles a temporary binary's main package without debug information, and strips the binary.
unoptimised='-N -l -dwarf=true'
unstripped='-s=false -w=false'

# Each word is taken off the front and put back at the end, changed where it would undo one of ours.
ours=$(($# - theirs))
has_verb=''
while [ "$ours" -gt 0 ]; do
    word=$1 typed=$1
    shift
    ours=$((ours - 1))
    case $word in --?*) word=${word#-} ;; esac
    if takes_value "$word"; then
        word=$word=$1 typed=$typed=$1
        shift
        ours=$((ours - 1))
    fi
    case $has_verb:$word in
    *:-C=* | *:-trimpath | *:-trimpath=*) ;;
    :*) has_verb=yes ;;
    *:-gcflags=*) set -- "$@" "$word $unoptimised" ;;
    *:-ldflags=*) set -- "$@" "$word $unstripped" ;;
    *:-timeout=*) timeout=${word#*=} ;;
    *) set -- "$@" "$typed" ;;
    esac
done

# The go tool kills a test that outlasts its -timeout, paused or not. So only the test gets the flag.
[ "$verb" = test ] || timeout=''
if [ -n "$timeout" ]; then
    set -- "$@" -args "-test.timeout=$timeout"
    case $theirs:$1 in [1-9]*:-args | [1-9]*:--args) shift && theirs=$((theirs - 1)) ;; esac
fi
while [ "$theirs" -gt 0 ]; do
    set -- "$@" "$1"
    shift
    theirs=$((theirs - 1))
done

if [ "$observe" = counters ] && modules=$("$real_go" ${folder:+-C "$folder"} list -m 2>/dev/null); then
    packages=''
    for module in $modules; do
        packages=$packages,$module/...
    done
    set -- -cover -covermode=atomic "-coverpkg=${packages#,}$files" "$@"
    export MCP_DEBUGGER_GO_COUNTERS=1
fi
set -- -trimpath=false "-gcflags=all=$gcflags -N -l" "-gcflags=$gcflags $unoptimised" "$@"
if [ "$verb" = test ] && [ -n "$observe" ]; then
    # Observed packages take turns, so that each process is known to belong to the one running test. That would make the
    # build take turns too, so it is done first. This run writes nothing, and its linker only prints its version.
    "$real_go" ${folder:+-C "$folder"} test -c -o /dev/null -ldflags=-V "$@" >/dev/null 2>&1
    set -- -p=1 "$@"
fi
if [ "$verb" = test ]; then
    # A cached result runs nothing.
    set -- "$count" -timeout=0 "$@"
fi
exec "$real_go" ${folder:+-C "$folder"} "$verb" "-ldflags=$ldflags $unstripped" "$@"
