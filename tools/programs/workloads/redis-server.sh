# shellcheck shell=sh
# Serves 20 clients, runs a script, and saves in a forked child
serve redis-server --bind 127.0.0.1 --port "$PORT" --save '' --loglevel warning
redis-benchmark -p "$PORT" -c 20 -P 8 -n 20000 -r 5000 -d 200 -q -t set,get,lpush,sadd,hset,zadd >&2
redis-cli -p "$PORT" bgsave
redis-cli -p "$PORT" llen mylist
redis-cli -p "$PORT" flushall async
records 20000 | awk '{ print "zadd", $2, $3, "member" $1; print "append text" $3 % 50, $2 }' |
    redis-cli -p "$PORT" --pipe
redis-cli -p "$PORT" eval 'local all = redis.call("keys", "word*"); table.sort(all)
    for i, key in ipairs(all) do all[i] = redis.call("zrange", key, 0, -1) end; return all' 0
redis-cli -p "$PORT" flushall
