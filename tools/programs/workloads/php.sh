# shellcheck shell=sh
# Sorts and serialises with its own allocator off
USE_ZEND_ALLOC=0 under php <<'END'
<?php
for ($i = 0; $i < 60000; $i++) $rows["key$i"] = [$i, str_repeat("x", $i % 100)];
ksort($rows);
echo md5(serialize(json_decode(json_encode($rows)))), "\n";
END
