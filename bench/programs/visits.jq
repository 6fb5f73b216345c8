# Makes a log of visits, sends it through JSON text, and groups and reshapes it.
[range(40000 * $scale | ceil)
 | {id: ., user: "user\(. * 7919 % 3001)", path: "/shop/\(. % 53)/item/\(. % 1009)",
    timing: {connect: (. % 17), reply: (. % 211)}}]
| tojson | fromjson
| map(. + {parts: (.path | split("/")), total: (.timing | add)})
| group_by(.user)
| map({key: .[0].user, value: {total: (map(.total) | add), shops: (map(.parts[2]) | unique)}})
| from_entries
| "checksum \(tojson | length) \(map(.total) | add)"
