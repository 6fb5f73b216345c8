# shellcheck shell=sh
# Groups and reshapes 20,000 objects
records 20000 | awk '{ printf "{\"id\":%d,\"word\":\"%s\",\"tags\":[%d,\"\"]}\n", $1, $2, $3 }' >input
under jq -cs 'group_by(.word) | map({(.[0].word): (map(.tags[0]) | add), ids: map(.id | tostring)})' input
