# shellcheck shell=sh
# Substitutes, sorts, undoes and runs a script
records 20000 >input
cat >work.vim <<'END'
%s/\(\d\+\) \(\w\+\)/\2 \1/
sort
g/7$/normal! yyp
let &undolevels = &undolevels
%s/word/term/
undo
let seen = {}
for line in getline(1, '$') | let seen[split(line)[0]] = split(line) | endfor
call append('$', string(len(seen)))
wq
END
under vim -Nes -u NONE -i NONE -S work.vim input
cat input
