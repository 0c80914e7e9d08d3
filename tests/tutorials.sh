#!/usr/bin/env bash
# Runs the tutorials' commands as they are printed, on small generated tables, with the `tgpipe` of the PATH. It
# needs no Python, so it also runs on a bare system. Commands that need SLURM or a download are left out.
#
#     tests/tutorials.sh FOLDER_OF_TUTORIALS
set -euo pipefail
tutorials=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# table HEADER FIRST_DAY LAST_DAY [KIND]: 100 events on each of those days of March 2024. KIND is `typed`,
# `labelled` or `unlabelled`. Sources have a few usual destinations, and one destination in ten is fraudulent.
table() {
    awk -v header="$1" -v first="$2" -v last="$3" -v kind="${4:-}" 'BEGIN {
        print header
        srand(first)
        for (day = first; day <= last; day++)
            for (i = 0; i < 100; i++) {
                source = int(40 * rand())
                destination = (source + int(4 * rand())) % 30
                type = kind == "typed" ? (rand() < 0.3 ? "purchase," : "view,") : ""
                printf "u%d,%si%d,2024-03-%02d %02d:%02d:00", source, type, destination, day, i / 5, i % 5 * 12
                if (kind ~ /labelled/)
                    printf ",%.2f,%s", 10 + source + 20 * rand(), kind == "labelled" ? destination % 10 == 0 : ""
                print ""
            }
    }'
}

# commands PAGE: a file that is followed is read once instead.
commands() {
    sed -nE 's/^    ((tail .*\| |mpirun .*)?tgpipe .*)/\1/p' "$tutorials/$1.md" | sed 's/^tail -f /tail /'
}

# Runs the commands of its standard input, and fails if there are none.
run() {
    local line count=0
    while read -r line; do
        echo "$line"
        bash -eo pipefail -c "$line" </dev/null >"$scratch/output" 2>&1 || { cat "$scratch/output" && exit 1; }
        count=$((count + 1))
    done
    ((count))
}

enter() {
    mkdir "$scratch/$1"
    cd "$scratch/$1"
}

enter links
table user,item,time 1 12 >events.csv
table user,item,time 13 13 >today.csv
printf 'u1,i2\nu3,i29\n' >pairs.csv
commands links | grep -ve --type | run
commands updating | run
commands cluster | grep -v runs/first | run

enter types
table user,type,item,time 1 12 typed >events.csv
commands links | grep -E 'import|train events.h5 -o|--type' | run

enter classes
table payer,payee,when,amount,fraud 1 13 labelled >payments.csv
table payer,payee,when,amount,fraud 14 14 unlabelled >new.csv
printf 'u1\nu2\n' >accounts.txt
commands classes | run

enter fraud
table card,shop,when,amount,fraud 1 20 labelled >cards.csv
table card,shop,when,amount,fraud 21 21 unlabelled >new.csv
table card,shop,when,amount,fraud 21 21 labelled | cut -d, -f1-3,5 >investigated.csv
commands fraud | run
