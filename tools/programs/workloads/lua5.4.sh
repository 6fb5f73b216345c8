# shellcheck shell=sh
# Trees, strings and coroutines
under lua5.4 - <<'END'
local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end
local function walk(node)
  coroutine.yield(#node)
  for _, child in ipairs(node) do walk(child) end
end
local kept, words = tree(13), {}
for turn = 1, 12 do
  local sum = 0
  for count in coroutine.wrap(function() walk(tree(12)) end) do sum = sum + count end
  for i = 1, 3000 do words[#words + 1] = ("%x"):format(i * turn):rep(i % 20) end
  print(sum, pcall(error, turn))
end
table.sort(words)
print(#table.concat(words), #kept)
END
