# shellcheck shell=sh
# Runs a script of list, string and JSON commands
cat >work.cmake <<'END'
foreach(i RANGE 3000)
  string(SHA1 digest "${i}")
  string(JSON value GET "{\"a\":[\"${digest}\"]}" a 0)
  list(APPEND all "${value}")
endforeach()
list(SORT all)
file(WRITE output "${all}")
END
under cmake -P work.cmake
cat output
